package cli

import (
	"context"
	"crypto/tls"
	"errors"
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
	// secure is set by check.
	secure *tls.Config
}

func etcdFlags(cmd *cobra.Command) *etcdSettings {
	e := &etcdSettings{tls: tlsFlags(cmd, "etcd", "etcd")}
	cmd.Flags().StringVar(&e.endpoints, "etcd", "", "etcd's members, as `host:port` or URLs, with commas")
	cmd.Flags().StringVar(&e.name, "name", "berth", "the installation's name, in its etcd keys and on its reservations")
	cmd.Flags().StringVar(&e.user, "etcd-user", "", "the user for etcd")
	cmd.Flags().StringVar(&e.password, "etcd-password", "", "that user's password; BERTH_ETCD_PASSWORD keeps it off the command line")
	return e
}

func (e *etcdSettings) check() (err error) {
	e.secure, err = e.tls.config(list(e.endpoints))
	switch _, badName := store.New(nil, e.name); {
	case err != nil:
		return err
	case badName != nil:
		return usageError{badName}
	case len(list(e.endpoints)) == 0:
		return missing("etcd")
	case (e.user == "") != (e.password == ""):
		return badUsage("--etcd-user and --etcd-password go together")
	}
	return nil
}

// open follows check. It waits for etcd only if it has to log in. The caller closes the client.
func (e *etcdSettings) open(ctx context.Context) (*store.Store, *clientv3.Client, error) {
	st, client, err := e.dial(ctx, e.user, e.password)
	switch {
	case err == nil:
		return st, client, nil
	case store.Refused(err):
		return nil, nil, fmt.Errorf("etcd at %s refuses user %s: %w", e.endpoints, e.user, err)
	}
	// A login that times out does not say why, and a client that needs none can ask.
	st, client, dialErr := e.dial(ctx, "", "")
	if dialErr != nil {
		return nil, nil, fmt.Errorf("etcd at %s: %w", e.endpoints, dialErr)
	}
	defer func() { _ = client.Close() }()
	if why := health(ctx, st); errors.Is(why, store.ErrUnavailable) {
		return nil, nil, why
	}
	return nil, nil, fmt.Errorf("%w: logging in at %s: %w", store.ErrUnavailable, e.endpoints, err)
}

func (e *etcdSettings) dial(ctx context.Context, user, password string) (*store.Store, *clientv3.Client, error) {
	// By default gRPC takes up to two minutes to notice that etcd is back.
	redial := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
		MinConnectTimeout: 5 * time.Second}
	client, err := clientv3.New(clientv3.Config{Context: context.WithoutCancel(ctx), Endpoints: list(e.endpoints), TLS: e.secure,
		Username: user, Password: password, Logger: zap.NewNop(), DialTimeout: 3 * time.Second,
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(redial), grpc.WithNoProxy()}})
	if err != nil {
		return nil, nil, err
	}
	st, err := store.New(client, e.name)
	return st, client, err
}

// health puts a silence of etcd into words.
func health(ctx context.Context, st *store.Store) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return st.Health(ctx)
}
