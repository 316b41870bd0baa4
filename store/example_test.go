package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/internal/localetcd"
	"github.com/berth/berth/store"
)

func Example() {
	ctx := context.Background()
	client, stop := etcdForExample(ctx) // any *clientv3.Client
	defer stop()

	s, err := store.New(client, "berth")
	check(err)
	term, err := s.Campaign(ctx, "http://10.0.0.1:7070", 10*time.Second)
	check(err)
	check(term.Commit(ctx, []store.Change{{
		{Key: store.ServiceKey("ledger"), Value: []byte(`{"instances":3}`)},
	}}))
	check(term.Resign(ctx))

	err = term.Commit(ctx, []store.Change{{{Key: store.ServiceKey("ledger")}}})
	fmt.Println("too late to delete it:", errors.Is(err, store.ErrTermLost))

	snapshot, err := s.Load(ctx)
	check(err)
	for _, r := range snapshot.Records {
		fmt.Println(s.Path(r.Key), string(r.Value))
	}
	// Output:
	// too late to delete it: true
	// /berth/format 1
	// /berth/services/ledger {"instances":3}
}

func etcdForExample(ctx context.Context) (client *clientv3.Client, stop func()) {
	dir, err := os.MkdirTemp("", "berth-example")
	check(err)
	server, err := localetcd.Start(ctx, dir, 0)
	check(err)
	client, err = clientv3.New(clientv3.Config{Endpoints: []string{server.Addr()}})
	check(err)
	return client, func() {
		_ = client.Close()
		server.Stop()
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
