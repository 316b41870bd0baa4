package store

import (
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/berth/berth/internal/localetcd"
)

const (
	// longLease cannot expire during a test, so whatever follows the end of such
	// a term was not brought about by waiting.
	longLease = time.Hour
	// patience only turns a hang into a failure.
	patience = time.Minute
)

func startEtcd(t *testing.T) string {
	t.Helper()
	server, err := localetcd.Start(t.Context(), t.TempDir(), 0)
	must(t, err)
	t.Cleanup(server.Stop)
	return server.Addr()
}

// open returns a store with a connection of its own, like a replica's.
func open(t *testing.T, addr, name string, options ...grpc.DialOption) *Store {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{addr}, Logger: zap.NewNop(), DialOptions: options})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	s, err := New(client, name)
	must(t, err)
	return s
}

func lead(t *testing.T, s *Store, url string) *Term {
	t.Helper()
	term, err := s.Campaign(t.Context(), url, longLease)
	must(t, err)
	t.Cleanup(func() { term.cancel(ErrTermLost) })
	return term
}

func put(key Key, value string) Record { return Record{Key: key, Value: []byte(value)} }

// contents returns what the callers of Commit wrote.
func contents(t *testing.T, s *Store) map[Key]string {
	t.Helper()
	snapshot, err := s.Load(t.Context())
	must(t, err)
	all := map[Key]string{}
	for _, r := range snapshot.Records {
		if kind := r.Key.Subject().Kind; kind != KindLeader && kind != KindFormat {
			all[r.Key] = string(r.Value)
		}
	}
	return all
}

func revision(t *testing.T, s *Store) int64 {
	t.Helper()
	resp, err := s.client.Get(t.Context(), "any")
	must(t, err)
	return resp.Header.Revision
}

func candidates(t *testing.T, s *Store) int64 {
	t.Helper()
	resp, err := s.client.Get(t.Context(), s.Path(leaderPrefix), clientv3.WithPrefix(), clientv3.WithCountOnly())
	must(t, err)
	return resp.Count
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, c <-chan T, what string) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func inBackground(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}
