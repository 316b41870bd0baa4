// Package localetcd runs a real, single-member etcd inside the process, on
// loopback, for `berth dev` and for tests.
package localetcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
)

// bootstrapTime is the most that a cancelled start waits for a safe point to stop.
const bootstrapTime = 10 * time.Second

// Server is a running etcd.
type Server struct {
	etcd *embed.Etcd
	lock *flock.Flock
	rpc  chan *grpc.Server // filled once etcd begins to serve
	stop sync.Once
}

// Start runs etcd on the data in dir, which it creates if need be, and returns
// once it takes writes. Port 0 picks a free client port. ctx bounds only the
// start.
func Start(ctx context.Context, dir string, port int) (*Server, error) {
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Server{lock: lock, rpc: make(chan *grpc.Server, 1)}
	cfg := config(dir, port)
	cfg.ServiceRegister = func(rpc *grpc.Server) { s.rpc <- rpc }
	if s.etcd, err = embed.StartEtcd(cfg); err != nil {
		_ = lock.Unlock()
		if errors.Is(err, syscall.EADDRINUSE) {
			return nil, fmt.Errorf("start etcd: port %d is taken; stop what uses it or choose another: %w", port, err)
		}
		return nil, fmt.Errorf("start etcd in %s: %w", dir, err)
	}

	select {
	case <-s.etcd.Server.ReadyNotify():
		return s, nil
	case <-s.etcd.Server.StopNotify():
		err = errors.New("it stopped before it was ready")
	case err = <-s.etcd.Err():
	case <-ctx.Done():
		err = ctx.Err()
		// Stopped before it has stored its own membership, a new etcd could
		// never be elected on this directory again.
		select {
		case <-s.etcd.Server.ReadyNotify():
		case <-s.etcd.Server.StopNotify():
		case <-time.After(bootstrapTime):
		}
	}
	// Close alone would wait for the readiness that did not come.
	s.etcd.Server.Stop()
	s.Stop()
	return nil, fmt.Errorf("start etcd in %s: %w", dir, err)
}

// Addr returns the host:port for clients.
func (s *Server) Addr() string { return s.etcd.Clients[0].Addr().String() }

// Stop cuts off all clients, stops etcd and frees its directory. It is safe to
// call twice.
func (s *Server) Stop() {
	s.stop.Do(func() {
		// Close gives open watches five seconds to end, which they never do.
		select {
		case rpc := <-s.rpc:
			rpc.Stop()
		default:
		}
		s.etcd.Close()
		_ = s.lock.Unlock()
	})
}

// lockDir fails where etcd would wait for ever on its database's own lock.
func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("start etcd: %w", err)
	case !locked:
		return nil, fmt.Errorf("start etcd: %s is in use by another etcd", dir)
	}
	return lock, nil
}

func config(dir string, port int) *embed.Config {
	cfg := embed.NewConfig()
	cfg.Name = "berth"
	cfg.Dir = dir

	clients := []url.URL{{Scheme: "http", Host: net.JoinHostPort("127.0.0.1", strconv.Itoa(port))}}
	cfg.ListenClientUrls, cfg.AdvertiseClientUrls = clients, clients
	// The JSON gateway would let any web page write to this port.
	cfg.EnableGRPCGateway = false

	// A lone member needs a peer address as its identity, but no listener.
	cfg.ListenPeerUrls = nil
	cfg.AdvertisePeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	cfg.InitialCluster = cfg.InitialClusterFromName(cfg.Name)

	// It cannot lose an election either, so the timeout only delays the start.
	cfg.TickMs, cfg.ElectionMs = 10, 50

	cfg.AutoCompactionMode = embed.CompactorModePeriodic
	cfg.AutoCompactionRetention = "10m"

	// etcd exits through its logger, so a silent one would hide the reason.
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewCore(
		zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), os.Stderr, zapcore.PanicLevel)))
	return cfg
}
