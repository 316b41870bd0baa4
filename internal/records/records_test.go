package records

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/statemachine"
	"github.com/berth/berth/store"
)

const (
	running   = "9f2c41d07be3a856"
	tombstone = "5d0b7a3c91e8f246"
)

var ledger0 = statemachine.Instance{Service: "ledger"}

type contents map[store.Key]string

// fixture is a store of format 1. Stores like it exist, so its lines never
// change: a new field is added in a new line.
func fixture(t *testing.T) contents {
	t.Helper()
	text, err := os.ReadFile("testdata/format-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	stored := contents{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		stored[store.Key(key)] = value
	}
	return stored
}

func (c contents) snapshot() (snapshot store.Snapshot) {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		snapshot.Records = append(snapshot.Records, store.Record{Key: key, Value: []byte(c[key])})
	}
	return snapshot
}

func (c contents) write(change store.Change) {
	for _, r := range change {
		if c[r.Key] = string(r.Value); r.Value == nil {
			delete(c, r.Key)
		}
	}
}

func (c contents) load(t *testing.T) *state.State {
	t.Helper()
	st, err := Decode(c.snapshot())
	if err != nil {
		t.Fatal(err)
	}
	if len(st.Unreadable) > 0 {
		t.Fatalf("set aside: %+v", st.Unreadable)
	}
	return st
}

// everything is the delta that writes a whole state.
func everything(st *state.State) state.Delta {
	delta := state.Delta{Framework: &st.Framework, Pages: []state.Page{st.Events.After(0)}}
	for _, name := range st.ServiceNames() {
		delta.Services = append(delta.Services, st.Service(name))
		for _, i := range st.Instances(name) {
			delta.Instances = append(delta.Instances, state.InstanceDelta{Instance: i, Claims: st.ClaimsOf(i), Endpoint: state.EndpointOf(st.ClaimsOf(i))})
		}
	}
	return delta
}

func changesOf(t *testing.T, delta state.Delta) []store.Change {
	t.Helper()
	changes, err := Encode(delta)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func TestFormat1LoadsAndIsWrittenAsItWas(t *testing.T) {
	stored, written := fixture(t), contents{store.FormatKey: "1"}
	for _, change := range changesOf(t, everything(stored.load(t))) {
		written.write(change)
	}
	for key, value := range stored {
		if written[key] != value {
			t.Errorf("%s was\n%s\nand is written as\n%s", key, value, written[key])
		}
	}
}

func TestTheFixtureUsesEveryField(t *testing.T) {
	used := map[string]bool{}
	var visit func(reflect.Value)
	visit = func(v reflect.Value) {
		switch v = reflect.Indirect(v); {
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
			for field, value := range v.Fields() {
				name := v.Type().String() + "." + field.Name
				used[name] = used[name] || !value.IsZero()
				visit(value)
			}
		}
	}
	st := fixture(t).load(t)
	delta := everything(st)
	for _, part := range []any{delta.Framework, delta.Services, delta.Pages, st.AllClaims()} {
		visit(reflect.ValueOf(part))
	}
	// A claim keeps its volumes, and so all but the root disk, apart from its resources.
	unstored := []string{"reservations.Resource.Source", "reservations.Resource.Volume", "reservations.Resource.Path"}
	for name, isUsed := range used {
		if !isUsed && !slices.Contains(unstored, name) {
			t.Errorf("no record of the fixture uses %s", name)
		}
	}
}

func TestEveryPrefixOfAStepLoads(t *testing.T) {
	stored := fixture(t)
	st := stored.load(t)
	waiting := statemachine.New("1111111111111111", statemachine.Instance{Service: "ledger", Index: 2}, 1, time.Time{}, "wanted")
	renewed := *waiting
	renewed.ID = "2222222222222222"
	stored.write(changesOf(t, state.Delta{Instances: []state.InstanceDelta{{Instance: waiting.Instance, Claims: []*statemachine.Claim{waiting}}}})[0])

	// One step recovers a claim, lifts the mark of an outdated store, makes a service and its claim, and renews another.
	delete(stored, store.ClaimKey("ledger", 0, running))
	archive := *st.Service("ledger")
	archive.Name, st.Framework.Outdated = "archive", ""
	first := statemachine.New("3333333333333333", statemachine.Instance{Service: "archive"}, 1, time.Time{}, "wanted")
	pages, _ := st.Events.Append(make([]state.Event, 1))
	delta := state.Delta{Framework: &st.Framework, Services: []*state.Service{&archive}, Removed: []string{"report"}, Pages: pages, Expired: []uint64{7},
		Instances: []state.InstanceDelta{
			{Instance: first.Instance, Claims: []*statemachine.Claim{first}},
			{Instance: ledger0, Claims: []*statemachine.Claim{st.Claim(running)}},
			{Instance: st.Claim(tombstone).Instance, Pruned: []statemachine.ClaimID{tombstone}},
			{Instance: waiting.Instance, Claims: []*statemachine.Claim{&renewed}, Pruned: []statemachine.ClaimID{waiting.ID}},
		}}
	for n, change := range changesOf(t, delta) {
		stored.write(change)
		switch now := stored.load(t); {
		case now.Framework.Outdated == "" && now.Claim(running) == nil:
			t.Errorf("after change %d work may go on, and the held claim is not there", n)
		case now.Claim(first.ID) != nil && now.Service("archive") == nil:
			t.Errorf("after change %d a claim is there before its service", n)
		case len(now.ClaimsOf(waiting.Instance)) > 1:
			t.Errorf("after change %d a renewed claim is there twice", n)
		}
	}
	end := stored.load(t)
	if end.Claim(renewed.ID) == nil || end.Claim(tombstone) != nil || end.Service("report") != nil || len(end.Events.After(0)) != 1 {
		t.Errorf("not all of the step landed: %v", slices.Sorted(maps.Keys(stored)))
	}
}

func TestADamagedRecordIsSetAsideUntilItIsMended(t *testing.T) {
	claim, service := store.ClaimKey("ledger", 0, running), store.ServiceKey("ledger")
	for _, damage := range []struct {
		key      store.Key
		from, to string
	}{
		{claim, `"history"`, `"history`},
		{claim, `"phase":"Launched"`, `"phase":"Landed"`},
		{claim, `"index":0`, `"index":1`},
		{claim, `"held":true`, `"released":true`},
		{service, `"instances":3,`, ``},
		{service, `"name":"ledger"`, `"name":"other"`},
		{store.FrameworkKey, `"role":"db",`, ``},
		{store.EventsKey(7), `"sequence":7`, `"sequence":6`},
	} {
		stored := fixture(t)
		sound := stored[damage.key]
		stored[damage.key] = strings.Replace(sound, damage.from, damage.to, 1)
		st, err := Decode(stored.snapshot())
		if err != nil || len(st.Unreadable) != 1 || st.Unreadable[0].Key != string(damage.key) || st.Claim(tombstone) == nil {
			t.Fatalf("with %s as %s: %v, and %+v is set aside", damage.from, damage.to, err, st.Unreadable)
		}
		if Apply(st, []store.Record{{Key: damage.key, Value: []byte(sound)}}); !reflect.DeepEqual(everything(st), everything(fixture(t).load(t))) || len(st.Unreadable) > 0 {
			t.Errorf("mending %s leaves another state", damage.key)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	stored := fixture(t)
	stored[store.FormatKey] = "2"
	if _, err := Decode(stored.snapshot()); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("loading format 2 gave %v", err)
	}
}

func TestAnInstanceMayHaveMoreClaimsThanATransactionTakes(t *testing.T) {
	d := state.InstanceDelta{Instance: statemachine.Instance{Service: "db"}}
	for n := range 2 * store.MaxRecords {
		c := statemachine.New(statemachine.ClaimID(fmt.Sprint("c", n)), d.Instance, n+1, time.Time{}, "wanted")
		if d.Claims = append(d.Claims, c); n > 0 && c.End(statemachine.Replaced, time.Time{}) != nil {
			t.Fatal("it cannot end")
		}
	}
	changes := changesOf(t, state.Delta{Instances: []state.InstanceDelta{d}})
	for _, change := range changes {
		if len(change) > store.MaxRecords {
			t.Fatalf("a change has %d records", len(change))
		}
	}
	if last := changes[len(changes)-1]; len(changes) != len(d.Claims) || last[0].Key != store.ClaimKey("db", 0, "c0") {
		t.Errorf("of %d changes, the last is not the active claim's: %s", len(changes), last[0].Key)
	}
}
