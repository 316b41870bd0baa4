package statemachine

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Users' stores hold this form, so whatever is added, it must load as it does here.
func TestStoredForm(t *testing.T) {
	const record = `{"id":"c1","service":"ledger","index":0,"generation":1,"phase":"Finished",
	"placement":{"host":"host","agent":"S0","address":"127.0.0.1","resources":[{"name":"cpus","amount":0.5}],
		"volumes":[{"name":"data","id":"ledger-0.c1.data","sizeMiB":64}],"holds":"unknown"},
	"task":{"id":"ledger-0.c1.1","state":"ended","revision":1,"launchedAt":"2030-01-02T12:00:00Z",
		"ready":false,"outcome":"failed","report":"exited"},
	"launches":1,"hasRun":true,"pending":[{"id":"c1.1.unreserve","kind":"unreserve","whole":true}],"operations":1,
	"finish":{"cause":"deleted","at":"2030-01-02T12:00:00Z"},"released":true,
	"history":[{"to":"Init","at":"2030-01-02T12:00:00Z","why":"wanted"},
		{"from":"Init","to":"Reserved","at":"2030-01-02T12:00:00Z","why":"an offer from host fits"},
		{"from":"Reserved","to":"Launched","at":"2030-01-02T12:00:00Z","why":"task ledger-0.c1.1"},
		{"from":"Launched","to":"Finished","at":"2030-01-02T12:00:00Z","why":"deleted"}]}`
	var got *Claim
	if err := json.Unmarshal([]byte(record), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(after(t, "place", "launch", "exits", "delete", "release", "UNRESERVE"), got); diff != "" {
		t.Error(diff)
	}
}

func TestValidateRefusesADamagedRecord(t *testing.T) {
	for name, damage := range map[string]func(*Claim){
		"no ID":                       func(c *Claim) { c.ID = "" },
		"no service":                  func(c *Claim) { c.Service = "" },
		"a negative index":            func(c *Claim) { c.Index = -1 },
		"no generation":               func(c *Claim) { c.Generation = 0 },
		"no history":                  func(c *Claim) { c.History = nil },
		"an unknown phase":            func(c *Claim) { c.Phase = "launched" },
		"no placement":                func(c *Claim) { c.Placement = nil },
		"no task":                     func(c *Claim) { c.Task = nil },
		"placed, and Init":            func(c *Claim) { c.Phase = Init },
		"Finished for no cause":       func(c *Claim) { c.Phase = Finished },
		"a finish while active":       func(c *Claim) { c.Finish = &Finish{Cause: Deleted} },
		"released while active":       func(c *Claim) { c.Released = true },
		"Unreserved, unreleased":      func(c *Claim) { c.Phase, c.Finish = Unreserved, &Finish{Cause: Deleted} },
		"Reserved with a live task":   func(c *Claim) { c.Phase = Reserved },
		"a task that is not counted":  func(c *Claim) { c.Launches = 0 },
		"a live task that is refused": func(c *Claim) { c.Refusals = 1 },
		"more refusals than launches": func(c *Claim) { c.Task.State, c.Refusals = Ended, 2 },
	} {
		c := after(t, "place", "launch")
		if damage(c); c.Validate() == nil {
			t.Errorf("%s: it passes", name)
		}
	}
}

func TestMayHoldData(t *testing.T) {
	for _, test := range []struct {
		steps []string
		want  bool
	}{
		{nil, false},
		{[]string{"place"}, false},
		{[]string{"place", "launch", "dropped"}, false},
		{[]string{"place", "launch"}, true},
		{[]string{"place", "launch", "gone"}, true},
		{[]string{"place", "launch", "running", "dropped"}, true},
		{[]string{"place", "launch", "gone", "vacate", "launch", "dropped", "dropped"}, true},
	} {
		if got := after(t, test.steps...).MayHoldData(); got != test.want {
			t.Errorf("%q: got %t", test.steps, got)
		}
	}
	c := after(t, "place", "launch", "running")
	if c.Placement.Volumes = nil; c.MayHoldData() {
		t.Error("a claim with no volume may hold data")
	}
}

func TestParseInstance(t *testing.T) {
	for name, want := range map[string]Instance{
		"ledger-0": {"ledger", 0}, "my-db-2-10": {"my-db-2", 10},
		"": {}, "ledger": {}, "7": {}, "-7": {}, "ledger-": {}, "ledger-01": {}, "ledger-+1": {}, "ledger-1x": {},
	} {
		if got, ok := ParseInstance(name); ok != (want != Instance{}) || (ok && got != want) {
			t.Errorf("%q: got %+v, %t", name, got, ok)
		}
	}
}
