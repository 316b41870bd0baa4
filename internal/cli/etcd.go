package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/berth/berth/store"
)

// etcdSettings is how to reach one installation's store.
type etcdSettings struct {
	endpoints, name, user, password string
	tls                             *tlsSettings
}

func etcdFlags(cmd *cobra.Command) *etcdSettings {
	e := &etcdSettings{tls: tlsFlags(cmd, "etcd", "etcd")}
	cmd.Flags().StringVar(&e.endpoints, "etcd", "", "etcd's members, as `host:port` or URLs, with commas")
	cmd.Flags().StringVar(&e.name, "name", "berth", "the installation's name, in its etcd keys and on its reservations")
	cmd.Flags().StringVar(&e.user, "etcd-user", "", "the user for etcd")
	cmd.Flags().StringVar(&e.password, "etcd-password", "", "that user's password; BERTH_ETCD_PASSWORD keeps it off the command line")
	return e
}

// open waits for etcd only if it has to log in. The caller closes the client.
func (e *etcdSettings) open(ctx context.Context) (*store.Store, *clientv3.Client, error) {
	endpoints := list(e.endpoints)
	secure, err := e.tls.config(endpoints)
	switch _, badName := store.New(nil, e.name); {
	case err != nil:
		return nil, nil, err
	case badName != nil:
		return nil, nil, usageError{badName}
	case len(endpoints) == 0:
		return nil, nil, missing("etcd")
	case (e.user == "") != (e.password == ""):
		return nil, nil, badUsage("--etcd-user and --etcd-password go together")
	}
	// By default gRPC takes up to two minutes to notice that etcd is back.
	redial := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
		MinConnectTimeout: 5 * time.Second}
	client, err := clientv3.New(clientv3.Config{Context: context.WithoutCancel(ctx), Endpoints: endpoints, TLS: secure,
		Username: e.user, Password: e.password, Logger: zap.NewNop(), DialTimeout: 3 * time.Second,
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(redial), grpc.WithNoProxy()}})
	if err != nil {
		return nil, nil, fmt.Errorf("etcd at %s: %w", e.endpoints, err)
	}
	st, err := store.New(client, e.name)
	return st, client, err
}
