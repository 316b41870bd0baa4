package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// renewals is how many times per lease it is renewed.
const renewals = 4

// grant returns a term that has a lease, kept alive, but no election key yet.
func (s *Store) grant(ctx context.Context, lease time.Duration) (*Term, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := s.client.Grant(ctx, int64(math.Ceil(lease.Seconds())))
	if err != nil {
		return nil, err
	}
	t := &Term{
		store: s,
		lease: resp.ID,
		ttl:   time.Duration(resp.TTL) * time.Second,
		key:   fmt.Sprintf("%s%x", s.Path(leaderPrefix), int64(resp.ID)),
	}
	t.life, t.cancel = context.WithCancelCause(context.Background())
	go t.keepAlive()
	return t, nil
}

// keepAlive renews the lease until the term ends, and ends it when a whole
// lease passes without an answer. That is only a courtesy to the caller: safety
// rests on the guard, not on any clock.
//
// Each renewal is a request of its own and none waits for the one before. The
// client spreads them over the members, so one frozen member costs no term, as
// it would if it held the client's single keep-alive stream.
func (t *Term) keepAlive() {
	tick := time.NewTicker(t.ttl / renewals)
	defer tick.Stop()
	expiry := time.NewTimer(t.ttl)
	defer expiry.Stop()
	renewed := make(chan struct{})
	for {
		select {
		case <-tick.C:
			go t.renew(renewed)
		case <-renewed:
			expiry.Reset(t.ttl)
		case <-expiry.C:
			t.end(fmt.Errorf("%w: etcd did not renew its lease within %s", ErrTermLost, t.ttl))
			return
		case <-t.life.Done():
			return
		}
	}
}

func (t *Term) renew(renewed chan<- struct{}) {
	ctx, cancel := context.WithTimeout(t.life, t.ttl)
	defer cancel()
	switch _, err := t.store.client.KeepAliveOnce(ctx, t.lease); {
	case err == nil:
		select {
		case renewed <- struct{}{}:
		case <-ctx.Done():
		}
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		t.end(fmt.Errorf("%w: its lease expired", ErrTermLost))
	}
}

// revoke deletes the lease and with it the election key. It gives up after one
// lease, by when expiry does the same.
func (t *Term) revoke(ctx context.Context) error {
	if t.revoked.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, t.ttl)
	defer cancel()
	if _, err := t.store.client.Revoke(ctx, t.lease); err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return fmt.Errorf("revoke the lease in etcd: %w", err)
	}
	t.revoked.Store(true)
	return nil
}
