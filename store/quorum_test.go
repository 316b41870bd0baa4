package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// startCluster runs an etcd of several members. It returns the first one's
// address, and a function that stops the last.
func startCluster(t *testing.T, size int, options ...func(*embed.Config)) (addr string, stopLast func()) {
	t.Helper()
	peers, reserved, initial := make([]url.URL, size), make([]net.Listener, size), make([]string, size)
	for i := range peers {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		reserved[i], peers[i] = l, url.URL{Scheme: "http", Host: l.Addr().String()}
		initial[i] = fmt.Sprintf("%d=%s", i, &peers[i])
	}
	members := make([]*embed.Etcd, size)
	for i := range members {
		cfg := embed.NewConfig()
		cfg.Name, cfg.Dir = fmt.Sprint(i), t.TempDir()
		cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = peers[i:i+1], peers[i:i+1]
		cfg.ListenClientUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
		cfg.AdvertiseClientUrls = cfg.ListenClientUrls
		cfg.InitialCluster = strings.Join(initial, ",")
		cfg.TickMs, cfg.ElectionMs = 50, 500
		cfg.EnableGRPCGateway = false
		cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
		for _, option := range options {
			option(cfg)
		}
		must(t, reserved[i].Close())
		member, err := embed.StartEtcd(cfg)
		must(t, err)
		members[i], stopLast = member, sync.OnceFunc(member.Close)
		t.Cleanup(stopLast)
	}
	for _, member := range members {
		receive(t, member.Server.ReadyNotify(), "etcd to start")
	}
	return members[0].Clients[0].Addr().String(), stopLast
}

func TestMemberWithoutALeaderIsNotBelieved(t *testing.T) {
	addr, loseQuorum := startCluster(t, 2)
	s := open(t, addr, "berth")
	term := lead(t, s, "a")
	watching := make(chan int64, 10)
	watch := inBackground(func() error {
		return s.Watch(t.Context(), 0, func(revision int64, _ []Record) { watching <- revision })
	})
	receive(t, watching, "the watch to start")

	loseQuorum()
	if err := receive(t, watch, "Watch to notice"); !errors.Is(err, rpctypes.ErrNoLeader) {
		t.Errorf("Watch: %v", err)
	}
	// The member still has the election key, and would vouch for it if it could.
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if err := term.Confirm(ctx); err == nil || errors.Is(err, ErrTermLost) || term.Err() != nil {
		t.Errorf("Confirm: %v; term: %v", err, term.Err())
	}

	// Nor is its copy loaded, and a write could land once the quorum is back.
	ctx, cancel = context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	load := inBackground(func() error { _, err := s.Load(ctx); return err })
	wantUnknown(t, term, term.Commit(ctx, []Change{{put("k", "v")}}))
	if receive(t, load, "Load") == nil {
		t.Error("Load succeeded")
	}
}
