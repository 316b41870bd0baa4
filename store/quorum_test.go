package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// startPair runs a two-member etcd. It returns one member's address, and a
// function that stops the other and with it the quorum.
func startPair(t *testing.T) (addr string, loseQuorum func()) {
	t.Helper()
	var peers [2]url.URL
	var reserved [2]net.Listener
	for i := range peers {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		reserved[i], peers[i] = l, url.URL{Scheme: "http", Host: l.Addr().String()}
	}
	var members [2]*embed.Etcd
	var stop func()
	for i := range members {
		cfg := embed.NewConfig()
		cfg.Name, cfg.Dir = fmt.Sprint(i), t.TempDir()
		cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = peers[i:i+1], peers[i:i+1]
		cfg.ListenClientUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
		cfg.AdvertiseClientUrls = cfg.ListenClientUrls
		cfg.InitialCluster = fmt.Sprintf("0=%s,1=%s", &peers[0], &peers[1])
		cfg.TickMs, cfg.ElectionMs = 50, 500
		cfg.EnableGRPCGateway = false
		cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
		must(t, reserved[i].Close())
		member, err := embed.StartEtcd(cfg)
		must(t, err)
		members[i], stop = member, sync.OnceFunc(member.Close)
		t.Cleanup(stop)
	}
	for _, member := range members {
		receive(t, member.Server.ReadyNotify(), "etcd to start")
	}
	return members[0].Clients[0].Addr().String(), stop
}

func TestMemberWithoutALeaderIsNotBelieved(t *testing.T) {
	addr, loseQuorum := startPair(t)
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
}
