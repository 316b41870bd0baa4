package reservations

import (
	"maps"
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"pgregory.net/rapid"
)

var ledger = Label{Installation: "berth", Service: "ledger", Index: 0, Generation: 1, Claim: "c1"}

func labelsOf(values map[string]string) *mesos.Labels {
	labels := &mesos.Labels{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		labels.Labels = append(labels.Labels, mesos.Label{Key: key, Value: new(values[key])})
	}
	return labels
}

// These spellings are on users' agents, so they can never change.
func ledgerValues() map[string]string {
	return map[string]string{"berth.name": "berth", "berth.service": "ledger", "berth.index": "0", "berth.generation": "1", "berth.claim": "c1"}
}

func TestLabelSpelling(t *testing.T) {
	got := map[string]string{}
	for _, label := range ledger.Mesos().Labels {
		got[label.Key] = label.GetValue()
	}
	same(t, "labels", ledgerValues(), got)
}

func TestLabelRoundTripsInAnyOrder(t *testing.T) {
	text := rapid.StringN(1, 20, -1)
	rapid.Check(t, func(t *rapid.T) {
		want := Label{text.Draw(t, "name"), text.Draw(t, "service"), rapid.IntMin(0).Draw(t, "index"),
			rapid.IntMin(1).Draw(t, "generation"), ClaimID(text.Draw(t, "claim"))}
		shuffled := rapid.Permutation(append(want.Mesos().Labels, mesos.Label{Key: "team"})).Draw(t, "order")
		got, sound := ParseLabel(&mesos.Labels{Labels: shuffled})
		same(t, "sound", true, sound)
		same(t, "label", want, got)
	})
}

func TestUnsoundLabelsAreNobodys(t *testing.T) {
	refuse := func(labels *mesos.Labels) {
		t.Helper()
		if got, sound := ParseLabel(labels); sound {
			t.Errorf("%v passes for %+v", labels, got)
		}
	}
	refuse(nil)
	for key := range ledgerValues() {
		values := ledgerValues()
		values[key] = ""
		refuse(labelsOf(values))
		delete(values, key)
		refuse(labelsOf(values))
	}
	for key, bad := range map[string][]string{IndexKey: {"-1", "x", "1.0", " 1", "99999999999999999999"}, GenerationKey: {"0", "-1", "x"}} {
		for _, value := range bad {
			values := ledgerValues()
			values[key] = value
			refuse(labelsOf(values))
		}
	}
}

// Mesos tells reservations apart by the text of their labels, so what is read
// must be spelt as it would be written.
func FuzzParseLabel(f *testing.F) {
	f.Add("berth", "ledger", "0", "1", "c1")
	f.Add("berth", "ledger", "00", "1", "c1")
	f.Add("berth", "ledger", "0", "+1", "c1")
	f.Add("", "\xff", "-0", "1e3", "")
	f.Fuzz(func(t *testing.T, name, service, index, generation, claim string) {
		labels := labelsOf(map[string]string{NameKey: name, ServiceKey: service, IndexKey: index, GenerationKey: generation, ClaimKey: claim})
		if label, sound := ParseLabel(labels); sound && !label.Mesos().Equivalent(labels) {
			t.Fatalf("%v passes for %v", labels, label.Mesos())
		}
	})
}
