package store

import (
	"errors"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
)

func TestAFullEtcdEndsTheTermAndLosesNothing(t *testing.T) {
	addr, _ := startCluster(t, 1, func(cfg *embed.Config) { cfg.QuotaBackendBytes = 1 << 20 })
	s := open(t, addr, "berth")
	term := lead(t, s, "a")
	must(t, term.Commit(t.Context(), []Change{{put("kept", "1")}}))

	var err error
	for i := 0; err == nil && i < 1000; i++ {
		err = term.Commit(t.Context(), []Change{{{Key: "filler", Value: make([]byte, 256<<10)}}})
	}
	if wantUnknown(t, term, err); !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatalf("Commit: %v", err)
	}
	alarmed := func() bool {
		alarms, err := s.client.AlarmList(t.Context())
		return err == nil && len(alarms.Alarms) > 0
	}
	eventually(t, "etcd's alarm", alarmed)
	eventually(t, "the ended term to make way", func() bool { return candidates(t, s) == 0 })
	if _, err := s.Campaign(t.Context(), "b", longLease); !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Errorf("Campaign: %v", err)
	}
	if got := contents(t, s)["kept"]; got != "1" {
		t.Errorf("a full store loads %q", got)
	}

	// What an operator does about it is all that it takes.
	_, err = s.client.Delete(t.Context(), s.Path("filler"))
	must(t, err)
	_, err = s.client.Compact(t.Context(), revision(t, s), clientv3.WithCompactPhysical())
	must(t, err)
	_, err = s.client.Defragment(t.Context(), addr)
	must(t, err)
	_, err = s.client.AlarmDisarm(t.Context(), &clientv3.AlarmMember{})
	must(t, err)
	must(t, lead(t, s, "b").Commit(t.Context(), []Change{{put("new", "2")}}))
	if got := contents(t, s); len(got) != 2 || got["kept"] != "1" || got["new"] != "2" {
		t.Errorf("the store holds %v", got)
	}
}
