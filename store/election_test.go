package store

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
)

type outcome struct {
	term *Term
	err  error
}

// queue starts a campaign and returns once the candidate is in line.
func queue(ctx context.Context, t *testing.T, s *Store, url string) <-chan outcome {
	t.Helper()
	before := candidates(t, s)
	done := make(chan outcome, 1)
	go func() {
		term, err := s.Campaign(ctx, url, longLease)
		done <- outcome{term, err}
	}()
	eventually(t, url+" to get in line", func() bool { return candidates(t, s) > before })
	return done
}

func wantLeader(t *testing.T, s *Store, want string) {
	t.Helper()
	if got, err := s.Leader(t.Context()); got != want || err != nil {
		t.Errorf("Leader() = %q, %v; want %q", got, err, want)
	}
}

func TestFirstTermWritesPlainJSON(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	if _, err := s.Leader(t.Context()); !errors.Is(err, ErrNoLeader) {
		t.Errorf("Leader() of an empty store: %v", err)
	}
	term := lead(t, s, "http://a:7070")
	snapshot, err := s.Load(t.Context())
	must(t, err)
	want := []Record{put("format", "1"), put(Key(fmt.Sprintf("leader/%x", int64(term.lease))), `{"url":"http://a:7070"}`)}
	if diff := cmp.Diff(want, snapshot.Records); diff != "" {
		t.Error(diff)
	}
}

func TestCandidatesLeadInTurn(t *testing.T) {
	addr := startEtcd(t)
	s := open(t, addr, "berth")
	a := lead(t, s, "a")
	ctx, withdraw := context.WithCancel(t.Context())
	b := queue(ctx, t, open(t, addr, "berth"), "b")
	c := queue(t.Context(), t, open(t, addr, "berth"), "c")

	// c waits on b's key, and must not take its going for a win.
	withdraw()
	if got := receive(t, b, "b to withdraw"); !errors.Is(got.err, context.Canceled) {
		t.Fatalf("a cancelled campaign: %v", got.err)
	}
	if n := candidates(t, s); n != 2 {
		t.Errorf("%d candidates after one of three withdrew", n)
	}
	must(t, a.Commit(t.Context(), []Change{{put("k", "a")}}))
	wantLeader(t, s, "a")
	if len(c) > 0 {
		t.Fatal("c was elected while a led")
	}

	must(t, a.Resign(t.Context()))
	must(t, a.Resign(t.Context()))
	receive(t, a.Done(), "a's term to end")
	next := receive(t, c, "c to be elected")
	must(t, next.err)
	wantLeader(t, s, "c")
	must(t, next.term.Resign(t.Context()))
}

func TestTermOutlivesItsCampaignAndItsLease(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	ctx, cancel := context.WithCancel(t.Context())
	term, err := s.Campaign(ctx, "a", 3*time.Second)
	must(t, err)
	cancel()

	// A lease that is granted later and never renewed serves as the clock.
	clock, err := s.client.Grant(t.Context(), 4)
	must(t, err)
	eventually(t, "the other lease to expire", func() bool {
		left, err := s.client.TimeToLive(t.Context(), clock.ID)
		return err == nil && left.TTL < 0
	})
	must(t, term.Confirm(t.Context()))
	must(t, term.Resign(t.Context()))
}

func TestPartitionedLeaderIsSucceeded(t *testing.T) {
	addr := startEtcd(t)
	network := startProxy(t, addr)
	old, err := open(t, network.addr, "berth").Campaign(t.Context(), "a", 2*time.Second)
	must(t, err)
	network.hold(t)

	s := open(t, addr, "berth")
	lead(t, s, "b")
	wantLeader(t, s, "b")
	receive(t, old.Done(), "the old term to end without word from etcd")
	if !errors.Is(old.Err(), ErrTermLost) {
		t.Errorf("Err() = %v", old.Err())
	}
}

func TestCampaignFailsWhenItsLeaseIsLost(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	lead(t, s, "a")
	b := queue(t.Context(), t, s, "b")
	newest, err := s.client.Get(t.Context(), s.Path(leaderPrefix), clientv3.WithLastCreate()...)
	must(t, err)
	_, err = s.client.Revoke(t.Context(), clientv3.LeaseID(newest.Kvs[0].Lease))
	must(t, err)
	if got := receive(t, b, "the campaign to fail"); !errors.Is(got.err, ErrTermLost) {
		t.Errorf("Campaign: %v", got.err)
	}
	wantLeader(t, s, "a")
}

func TestCampaignRefusesANewerFormat(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	a := lead(t, s, "a")
	waiting := queue(t.Context(), t, s, "b")
	must(t, a.Commit(t.Context(), []Change{{put(FormatKey, "2")}}))

	if _, err := s.Campaign(t.Context(), "c", longLease); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("a campaign begun after the upgrade: %v", err)
	}
	must(t, a.Resign(t.Context()))
	if got := receive(t, waiting, "the campaign to fail"); !errors.Is(got.err, ErrNewerFormat) {
		t.Errorf("a campaign begun before the upgrade: %v", got.err)
	}
	snapshot, err := s.Load(t.Context())
	must(t, err)
	if diff := cmp.Diff([]Record{put(FormatKey, "2")}, snapshot.Records); diff != "" {
		t.Error(diff)
	}
}
