package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestCommitUsesFewTransactions(t *testing.T) {
	// The longest name leaves the least room.
	s := open(t, startEtcd(t), strings.Repeat("n", 63))
	term := lead(t, s, "a")
	singly := func(c Change) []Change { return slices.Collect(slices.Chunk(c, 1)) }
	for name, test := range map[string]struct {
		changes      []Change
		transactions int64
	}{
		"nothing":             {[]Change{{}, nil}, 0},
		"as many as fit":      {singly(numbered(MaxRecords, 0)), 1},
		"one more":            {singly(numbered(MaxRecords+1, 0)), 2},
		"both limits at once": {[]Change{numbered(MaxRecords, MaxBytes/MaxRecords)}, 1},
		"the largest record":  {[]Change{numbered(1, MaxBytes)}, 1},
		"large records":       {singly(numbered(5, MaxBytes/2)), 3},
	} {
		before := revision(t, s)
		if err := term.Commit(t.Context(), test.changes); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := revision(t, s) - before; got != test.transactions {
			t.Errorf("%s: %d transactions, want %d", name, got, test.transactions)
		}
	}
}

func TestLastWriteToAKeyWins(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	must(t, lead(t, s, "a").Commit(t.Context(), []Change{
		{put("twice", "1"), put("deleted", "1"), {Key: "restored"}},
		{put("twice", "2"), {Key: "deleted"}, put("restored", "2"), put("empty", "1"), put("empty", "")},
	}))
	if diff := cmp.Diff(map[Key]string{"twice": "2", "restored": "2", "empty": ""}, contents(t, s)); diff != "" {
		t.Error(diff)
	}
}

func TestInvalidChangeWritesNothingAndEndsTheTerm(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	term := lead(t, s, "a")
	err := term.Commit(t.Context(), []Change{numbered(MaxRecords, 0), {put("k", "v")}, numbered(MaxRecords+1, 0)})
	if !errors.Is(err, ErrInvalidChange) || term.Err() == nil || len(contents(t, s)) > 0 {
		t.Errorf("Commit: %v; term: %v; %d records", err, term.Err(), len(contents(t, s)))
	}
}

func TestConfirmWritesNothing(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	term := lead(t, s, "a")
	before := revision(t, s)
	must(t, term.Confirm(t.Context()))
	if after := revision(t, s); after != before {
		t.Errorf("the revision went from %d to %d", before, after)
	}
}

func TestDeletingTheElectionKeyEndsTheTerm(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	term := lead(t, s, "a")
	_, err := s.client.Delete(t.Context(), term.key)
	must(t, err)
	receive(t, term.Done(), "the term to end")
	must(t, term.Resign(t.Context()))
}

// unaware returns a copy of the term that hears nothing of its end, like a
// process that was frozen.
func unaware(t *Term) *Term {
	frozen := &Term{store: t.store, lease: t.lease, ttl: t.ttl, key: t.key, created: t.created}
	frozen.life, frozen.cancel = context.WithCancelCause(context.Background())
	return frozen
}

func TestDeposedTermWritesNothing(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	old := lead(t, s, "a")
	must(t, old.Resign(t.Context()))
	must(t, lead(t, s, "b").Commit(t.Context(), []Change{{put("k", "b")}}))
	// Not even a key of the same name revives it.
	_, err := s.client.Put(t.Context(), old.key, "{}")
	must(t, err)

	for name, act := range map[string]func(*Term) error{
		"Commit":  func(term *Term) error { return term.Commit(t.Context(), []Change{{{Key: "k"}, put("new", "a")}}) },
		"Confirm": func(term *Term) error { return term.Confirm(t.Context()) },
	} {
		for _, term := range []*Term{old, unaware(old)} {
			if err := act(term); !errors.Is(err, ErrTermLost) || errors.Is(err, ErrOutcomeUnknown) || term.Err() == nil {
				t.Errorf("%s: %v; term: %v", name, err, term.Err())
			}
		}
	}
	if diff := cmp.Diff(map[Key]string{"k": "b"}, contents(t, s)); diff != "" {
		t.Error(diff)
	}
}

func wantUnknown(t *testing.T, term *Term, err error) {
	t.Helper()
	if !errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrTermLost) {
		t.Fatalf("Commit: %v", err)
	}
	if err := term.Commit(t.Context(), []Change{{put("after", "")}}); !errors.Is(err, ErrTermLost) || errors.Is(err, ErrOutcomeUnknown) {
		t.Fatalf("the next Commit: %v", err)
	}
}

func TestLostReplyEndsTheTermAndIsNotRetried(t *testing.T) {
	addr := startEtcd(t)
	network := startProxy(t, addr)
	s := open(t, addr, "berth")
	term := lead(t, open(t, network.addr, "berth"), "a")

	network.dropReplies.Store(true)
	done := inBackground(func() error { return term.Commit(t.Context(), []Change{{put("k", marker)}}) })
	eventually(t, "the commit to land", func() bool { return contents(t, s)["k"] == marker })
	network.disconnect()
	network.dropReplies.Store(false)
	wantUnknown(t, term, receive(t, done, "Commit"))

	// The failed term made way by itself, over a new connection.
	lead(t, s, "b")
	if n := network.markers.Load(); n != 1 {
		t.Errorf("the commit was sent %d times", n)
	}
}

func TestHeldCommitCannotLandUnderASuccessor(t *testing.T) {
	addr := startEtcd(t)
	network := startProxy(t, addr)
	s := open(t, addr, "berth")

	// The caller gives up on the commit but the request travels on, as when the
	// cancellation is lost. This shows what etcd finally makes of it.
	late := make(chan *pb.TxnResponse, 1)
	travelOn := grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if txn, ok := req.(*pb.TxnRequest); !ok || string(txn.Success[0].GetRequestPut().GetValue()) != marker {
				return invoke(ctx, method, req, reply, cc, opts...)
			}
			go func() {
				resp := &pb.TxnResponse{}
				if invoke(context.WithoutCancel(ctx), method, req, resp, cc) != nil {
					resp = nil
				}
				late <- resp
			}()
			<-ctx.Done()
			return status.Error(codes.Canceled, "gave up")
		})
	term := lead(t, open(t, network.addr, "berth", travelOn), "a")

	release := network.hold(t)
	ctx, giveUp := context.WithCancel(t.Context())
	done := inBackground(func() error { return term.Commit(ctx, []Change{{put("k", marker)}}) })
	eventually(t, "the commit to be held", func() bool { return network.markers.Load() > 0 })
	giveUp()
	wantUnknown(t, term, receive(t, done, "Commit"))

	// While the commit can still land, nobody else is elected.
	next := queue(t.Context(), t, s, "b")
	wantLeader(t, s, "a")
	_, err := s.client.Revoke(t.Context(), term.lease) // in place of its expiry
	must(t, err)
	elected := receive(t, next, "a successor")
	must(t, elected.err)

	release()
	if resp := receive(t, late, "etcd's answer to the held commit"); resp == nil || resp.Succeeded {
		t.Errorf("etcd answered %v, want a failed guard", resp)
	}
	if got := contents(t, s); len(got) > 0 {
		t.Errorf("the store holds %v", got)
	}
	must(t, elected.term.Resign(t.Context()))
}
