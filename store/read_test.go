package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

func TestNames(t *testing.T) {
	for name, valid := range map[string]bool{
		"berth": true, "Prod-2.eu_west": true, strings.Repeat("a", 63): true,
		"": false, "a/b": false, "/berth": false, "..": false, "a b": false, "a\n": false, strings.Repeat("a", 64): false,
	} {
		if _, err := New(nil, name); (err == nil) != valid {
			t.Errorf("New(%q): %v", name, err)
		}
	}
}

func TestCheckFormat(t *testing.T) {
	must(t, Snapshot{}.CheckFormat())
	check := func(value string) error { return Snapshot{Records: []Record{put(FormatKey, value)}}.CheckFormat() }
	must(t, check("1"))
	if err := check("7"); !errors.Is(err, ErrNewerFormat) || !strings.Contains(err.Error(), "format 7 and this build reads format 1") {
		t.Errorf("a newer format: %v", err)
	}
	for _, value := range []string{"", "null", "0", "-1", "1.5", "{}", "one"} {
		if err := check(value); err == nil || errors.Is(err, ErrNewerFormat) {
			t.Errorf("format %q: %v", value, err)
		}
	}
}

func TestLoadReadsAllPagesAtOneRevision(t *testing.T) {
	for name, compact := range map[string]bool{"a write between pages": false, "a compaction between pages": true} {
		t.Run(name, func(t *testing.T) {
			addr := startEtcd(t)
			writer := open(t, addr, "berth")
			term := lead(t, writer, "a")
			const n = 2*pageSize + 1
			must(t, term.Commit(t.Context(), slices.Collect(slices.Chunk(numbered(n, 0), 1))))
			first, last := EventsKey(0), EventsKey(n-1)

			interfere := sync.OnceFunc(func() {
				must(t, term.Commit(t.Context(), []Change{{put(first, "new"), put(last, "new")}}))
				if compact {
					_, err := writer.client.Compact(t.Context(), revision(t, writer))
					must(t, err)
				}
			})
			reader := open(t, addr, "berth", grpc.WithChainUnaryInterceptor(
				func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
					if _, ok := req.(*pb.RangeRequest); ok {
						defer interfere()
					}
					return invoke(ctx, method, req, reply, cc, opts...)
				}))

			got, want := contents(t, reader), ""
			if compact {
				want = "new"
			}
			if len(got) != n || got[first] != want || got[last] != want {
				t.Errorf("%d records from %q to %q, want %d with %q at both ends", len(got), got[first], got[last], n, want)
			}
		})
	}
}

func TestWatchDeliversWholeTransactions(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	term := lead(t, s, "a")
	after := revision(t, s)
	want := []Change{
		{put("a", "1"), put("b", "")},
		{{Key: "a"}, put("c", "3")},
		{put("d", "4")},
	}
	// The first two reach the watch in one response, and the third live.
	must(t, term.Commit(t.Context(), want[:1]))
	must(t, term.Commit(t.Context(), want[1:2]))

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var got []Change
	err := s.Watch(ctx, after, func(revision int64, changed []Record) {
		got = append(got, changed)
		if revision != after+int64(len(got)) {
			t.Errorf("transaction %d after revision %d has revision %d", len(got), after, revision)
		}
		switch len(got) {
		case 2:
			must(t, term.Commit(t.Context(), want[2:]))
		case 3:
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("Watch returned %v", err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWatchAsksForAReload(t *testing.T) {
	s := open(t, startEtcd(t), "berth")
	lead(t, s, "a")
	now := revision(t, s)
	_, err := s.client.Compact(t.Context(), now)
	must(t, err)
	for name, after := range map[string]int64{"compacted": 1, "restored from a backup": now + 100} {
		done := inBackground(func() error { return s.Watch(t.Context(), after, func(int64, []Record) {}) })
		if err := receive(t, done, "Watch"); !errors.Is(err, ErrCompacted) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFollowerCatchesUpAcrossACompaction(t *testing.T) {
	addr := startEtcd(t)
	network := startProxy(t, addr)
	writer, follower := open(t, addr, "berth"), open(t, network.addr, "berth")
	term := lead(t, writer, "a")
	seen := make(chan []Record, 10)
	follow := func() (Snapshot, <-chan error) {
		snapshot, err := follower.Load(t.Context())
		must(t, err)
		return snapshot, inBackground(func() error {
			return follower.Watch(t.Context(), snapshot.Revision, func(_ int64, changed []Record) { seen <- changed })
		})
	}
	write := func(r Record) { must(t, term.Commit(t.Context(), []Change{{r}})) }
	compact := func() {
		_, err := writer.client.Compact(t.Context(), revision(t, writer))
		must(t, err)
	}
	wantNext := func(r Record) {
		t.Helper()
		write(r)
		if diff := cmp.Diff([]Record{r}, receive(t, seen, "the watch")); diff != "" {
			t.Error(diff)
		}
	}

	// A watch that keeps up does not notice a compaction.
	_, watch := follow()
	wantNext(put("k", "1"))
	compact()
	wantNext(put("k", "2"))

	// One that was away must not skip what it missed.
	release := network.hold(t)
	network.disconnect()
	write(put("other", "3"))
	write(Record{Key: "k"})
	compact()
	release()
	if err := receive(t, watch, "Watch to end"); err == nil || len(seen) > 0 {
		t.Fatalf("Watch: %v, after %d more transactions", err, len(seen))
	}
	if snapshot, _ := follow(); slices.ContainsFunc(snapshot.Records, func(r Record) bool { return r.Key == "k" }) {
		t.Error("the deleted key was loaded")
	}
	wantNext(put("k", "4"))
}

func TestInstallationsDoNotSeeEachOther(t *testing.T) {
	addr := startEtcd(t)
	stores := map[string]*Store{"berth": open(t, addr, "berth"), "berth2": open(t, addr, "berth2")}
	terms := map[string]*Term{}
	for name, s := range stores {
		terms[name] = lead(t, s, name)
	}
	after := revision(t, stores["berth"])
	for _, name := range []string{"berth2", "berth"} {
		must(t, terms[name].Commit(t.Context(), []Change{{put(ServiceKey(name), name)}}))
	}
	for name, s := range stores {
		if diff := cmp.Diff(map[Key]string{ServiceKey(name): name}, contents(t, s)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		wantLeader(t, s, name)

		ctx, cancel := context.WithTimeout(t.Context(), patience)
		var seen []Record
		_ = s.Watch(ctx, after, func(_ int64, changed []Record) { seen = append(seen, changed...); cancel() })
		cancel()
		if diff := cmp.Diff([]Record{put(ServiceKey(name), name)}, seen); diff != "" {
			t.Errorf("%s watched: %s", name, diff)
		}
	}
}
