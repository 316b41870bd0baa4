package store

import (
	"math"
	"testing"
)

func TestKeyLayout(t *testing.T) {
	for key, want := range map[Key]Subject{
		"format":                      {Kind: KindFormat},
		"framework":                   {Kind: KindFramework},
		"leader/694d":                 {Kind: KindLeader},
		"services/ledger":             {Kind: KindService, Service: "ledger"},
		"instances/ledger/12/c1":      {Kind: KindClaim, Service: "ledger", Index: 12, Claim: "c1"},
		"endpoints/ledger/0":          {Kind: KindEndpoint, Service: "ledger"},
		"events/00000000000000000007": {Kind: KindEvents, Sequence: 7},

		"": {}, "formats": {}, "leader": {}, "services": {}, "services/": {}, "services/a/b": {},
		"instances/a/0": {}, "instances/a/0/": {}, "instances/a/-1/c": {}, "instances/a/0/c/d": {},
		"endpoints/a/01": {}, "endpoints/a/x": {}, "events/7": {}, "services/%61": {},
	} {
		if got := key.Subject(); got != want {
			t.Errorf("%q: got %+v, want %+v", key, got, want)
		}
	}
}

func FuzzKeyRoundTrip(f *testing.F) {
	f.Add("ledger", 0, "c1", uint64(9))
	f.Add("a/0", math.MaxInt, "%2F\xff/", uint64(math.MaxUint64))
	f.Fuzz(func(t *testing.T, service string, index int, claim string, sequence uint64) {
		if service == "" || claim == "" || index < 0 {
			t.Skip()
		}
		for key, want := range map[Key]Subject{
			ServiceKey(service):             {Kind: KindService, Service: service},
			ClaimKey(service, index, claim): {Kind: KindClaim, Service: service, Index: index, Claim: claim},
			EndpointKey(service, index):     {Kind: KindEndpoint, Service: service, Index: index},
			EventsKey(sequence):             {Kind: KindEvents, Sequence: sequence},
		} {
			if got := key.Subject(); got != want {
				t.Errorf("%q: got %+v, want %+v", key, got, want)
			}
		}
		if sequence > 0 && EventsKey(sequence-1) >= EventsKey(sequence) {
			t.Errorf("events %d sorts before its predecessor", sequence)
		}
	})
}

func FuzzOneSpellingPerSubject(f *testing.F) {
	for _, key := range []string{"services/a", "instances/a/+1/c", "endpoints/a%2Fb/1", "events/1"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		s := Key(key).Subject()
		spelt, ok := map[Kind]Key{
			KindService:  ServiceKey(s.Service),
			KindClaim:    ClaimKey(s.Service, s.Index, s.Claim),
			KindEndpoint: EndpointKey(s.Service, s.Index),
			KindEvents:   EventsKey(s.Sequence),
		}[s.Kind]
		if ok && spelt != Key(key) {
			t.Errorf("%q passes for %q", key, spelt)
		}
	})
}
