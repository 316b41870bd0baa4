package statemachine

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestForeignTaskIDsDoNotParse(t *testing.T) {
	for _, id := range []TaskID{"", "..", "ledger-0", "ledger-0.c1", "ledger.c1.1", "ledger-0..1", "ledger-0.c1.0",
		"ledger-0.c1.-1", "ledger-0.c1.01", "ledger-0.c1.1.1", "web.3f2b6c1e-0d5a-11ee-be56-0242ac120002"} {
		if _, _, _, ok := id.Parse(); ok {
			t.Errorf("%q parses", id)
		}
	}
}

func FuzzTaskIDHasOneSpelling(f *testing.F) {
	for _, id := range []string{"ledger-0.c1.2", "a--1.b.+1", "a-00.b.1", ".."} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		instance, claim, launch, ok := TaskID(id).Parse()
		if ok && (NewTaskID(instance, claim, launch) != TaskID(id) || instance.Service == "" || instance.Index < 0 || claim == "" || launch < 1) {
			t.Fatalf("%q passes for launch %d of claim %q of %+v", id, launch, claim, instance)
		}
	})
}

func FuzzIDsRoundTrip(f *testing.F) {
	f.Add("ledger", 0, "9f2c41d07be3a856", 1)
	f.Add("db-1", 99999, "-", 1<<30)
	f.Fuzz(func(t *testing.T, service string, index int, claim string, launch int) {
		if service == "" || claim == "" || strings.Contains(service+claim, ".") || index < 0 || launch < 1 {
			t.Skip()
		}
		c := Claim{ID: ClaimID(claim), Instance: Instance{service, index}, Placement: &Placement{}, Operations: launch - 1}
		id := NewTaskID(c.Instance, c.ID, launch)
		if instance, owner, number, ok := id.Parse(); !ok || instance != c.Instance || owner != c.ID || number != launch {
			t.Errorf("%q parses as %+v, %q, %d, %t", id, instance, owner, number, ok)
		}
		if id := c.Send(OpCreate, false); id.Claim() != c.ID {
			t.Errorf("%q is of claim %q", id, id.Claim())
		}
	})
}

var (
	starting = News{State: Starting, Started: true}
	running  = News{State: Running, Started: true}
	passing  = News{State: Running, Started: true, Ready: new(true)}
	failing  = News{State: Running, Started: true, Ready: new(false)}
	killing  = News{State: Killing, Started: true}
	lost     = News{Report: "lost"}
	exited   = News{State: Ended, Outcome: Failed, Started: true, Report: "exited"}
	dropped  = News{State: Ended, Outcome: Refused, Report: "dropped"}
)

func TestHear(t *testing.T) {
	for name, test := range map[string]struct {
		checked bool
		news    []News
		state   TaskState
		ready   bool
		changed bool // by the last news
	}{
		"ready once running":        {false, []News{starting, running}, Running, true, true},
		"not before its check":      {true, []News{running}, Running, false, true},
		"its check passes":          {true, []News{running, passing}, Running, true, true},
		"its check fails again":     {true, []News{passing, failing}, Running, false, true},
		"no result keeps the last":  {true, []News{passing, running}, Running, true, false},
		"out of touch":              {false, []News{running, lost}, Running, false, true},
		"back in touch":             {true, []News{passing, lost, running}, Running, true, true},
		"being killed":              {false, []News{running, killing}, Killing, false, true},
		"a late STARTING":           {false, []News{running, starting}, Running, true, false},
		"a late RUNNING":            {false, []News{killing, running}, Killing, false, false},
		"nothing follows the end":   {false, []News{exited, running}, Ended, false, false},
		"the first end is the true": {false, []News{exited, dropped}, Ended, false, false},
	} {
		c := after(t, "place", "launch")
		c.Task.Checked = test.checked
		var changed bool
		for i, news := range test.news {
			changed = c.Hear(news, noon.Add(time.Duration(i)*time.Second))
		}
		if c.Task.State != test.state || c.Ready() != test.ready || changed != test.changed {
			t.Errorf("%s: %s, ready %t, changed %t", name, c.Task.State, c.Ready(), changed)
		}
	}
}

func TestAFinishedClaimIsNotReady(t *testing.T) {
	if after(t, "place", "launch", "running", "delete").Ready() {
		t.Error("clients are sent to a task that is to be killed")
	}
}

func TestUpdatesMayComeTwiceAndInAnyOrder(t *testing.T) {
	updates := rapid.SampledFrom([]News{{State: Staging}, starting, running, passing, failing, killing, lost, exited, dropped})
	rapid.Check(t, func(t *rapid.T) {
		c := after(t, "place", "launch")
		c.Task.Checked = rapid.Bool().Draw(t, "checked")
		started := false
		for _, news := range rapid.SliceOf(updates).Draw(t, "updates") {
			was, hadRun := *c.Task, c.HasRun
			changed := c.Hear(news, noon)
			started = started || news.Started
			switch {
			case changed != (was != *c.Task || hadRun != c.HasRun):
				t.Fatalf("changed is %t from %+v to %+v", changed, was, c.Task)
			case c.Hear(news, noon.Add(time.Hour)):
				t.Fatalf("%+v changed something the second time", news)
			case taskOrder[c.Task.State] < taskOrder[was.State], was.State == Ended && was != *c.Task:
				t.Fatalf("it went back from %+v to %+v", was, c.Task)
			case c.HasRun != started, c.Refusals > 1:
				t.Fatalf("hasRun is %t, with %d refusals", c.HasRun, c.Refusals)
			case c.Task.Ready == c.Task.ReadySince.IsZero(), c.Task.Unreachable == c.Task.UnreachableSince.IsZero():
				t.Fatalf("the times do not match the flags in %+v", c.Task)
			}
		}
	})
}
