package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// The election uses the keys and order of etcd's concurrency package but not
// its code, whose Campaign does not notice that its own lease is gone and, when
// cancelled, blocks for as long as etcd is unreachable.

// ErrNoLeader means that no replica holds a term or is waiting for one.
var ErrNoLeader = errors.New("no scheduler leads")

// retryPause keeps a refusing member from being asked in a tight loop.
const retryPause = 100 * time.Millisecond

// candidate is the value of an election key.
type candidate struct {
	URL string `json:"url"`
}

// Leader returns the URL that the leader advertised, or [ErrNoLeader].
func (s *Store) Leader(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := s.client.Get(ctx, s.Path(leaderPrefix), clientv3.WithFirstCreate()...)
	if err != nil {
		return "", fmt.Errorf("ask etcd for the leader: %w", err)
	}
	if len(resp.Kvs) == 0 {
		return "", ErrNoLeader
	}
	var leader candidate
	if err := json.Unmarshal(resp.Kvs[0].Value, &leader); err != nil {
		return "", fmt.Errorf("election key %s is unreadable: %w", resp.Kvs[0].Key, err)
	}
	return leader.URL, nil
}

// Candidates counts the replicas that lead or stand in line.
func (s *Store) Candidates(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := s.client.Get(ctx, s.Path(leaderPrefix), clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err != nil {
		return 0, fmt.Errorf("ask etcd for the candidates: %w", err)
	}
	return int(resp.Count), nil
}

// Campaign blocks until this replica leads. Candidates are elected in the order
// they arrive, and one that dies is passed over after its lease, which etcd
// counts in whole seconds.
//
// It fails if ctx ends, if the lease is lost while waiting ([ErrTermLost]), or
// if the store's format is unusable, and withdraws its key before it returns.
// ctx bounds only the wait: end the term with [Term.Resign].
//
// Load the store after Campaign returns. From then on no earlier term's write
// can land.
func (s *Store) Campaign(ctx context.Context, advertise string, lease time.Duration) (*Term, error) {
	if lease <= 0 {
		return nil, fmt.Errorf("the lease must be positive, not %s", lease)
	}
	// A replica that cannot serve must not get in line at all.
	if _, err := s.hasFormat(ctx); err != nil {
		return nil, err
	}
	t, err := s.grant(ctx, lease)
	if err != nil {
		return nil, fmt.Errorf("campaign: get a lease from etcd: %w", err)
	}
	if err := t.win(ctx, advertise); err != nil {
		if lost := t.Err(); lost != nil && ctx.Err() == nil {
			err = lost
		}
		// If etcd cannot be reached, the key expires by itself.
		_ = t.Resign(context.WithoutCancel(ctx))
		return nil, fmt.Errorf("campaign: %w", err)
	}
	return t, nil
}

func (t *Term) win(ctx context.Context, advertise string) error {
	ctx, cancel := t.bind(ctx)
	defer cancel()
	if err := t.enter(ctx, advertise); err != nil {
		return err
	}
	go func() {
		if t.awaitDeletion(t.life, t.key, t.created) == nil {
			t.end(errKeyGone)
		}
	}()
	if err := t.awaitTurn(ctx); err != nil {
		return err
	}
	// A predecessor may have upgraded the format in the meantime.
	switch stored, err := t.store.hasFormat(ctx); {
	case err != nil:
		return err
	case stored:
		return t.Confirm(ctx)
	}
	return t.Commit(ctx, []Change{{{Key: FormatKey, Value: []byte(strconv.Itoa(Format))}}})
}

// enter writes the election key, whose create revision is the place in line.
func (t *Term) enter(ctx context.Context, advertise string) error {
	value, err := json.Marshal(candidate{URL: advertise})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := t.store.client.Put(ctx, t.key, string(value), clientv3.WithLease(t.lease))
	if err != nil {
		return err
	}
	t.created = resp.Header.Revision
	return nil
}

// awaitTurn returns once no older election key is left. None can come back,
// since a key written later has a later create revision.
func (t *Term) awaitTurn(ctx context.Context) error {
	older := append(clientv3.WithLastCreate(), clientv3.WithMaxCreateRev(t.created-1))
	for {
		getCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		resp, err := t.store.client.Get(getCtx, t.store.Path(leaderPrefix), older...)
		cancel()
		if err != nil || len(resp.Kvs) == 0 {
			return err
		}
		if err := t.awaitDeletion(ctx, string(resp.Kvs[0].Key), resp.Kvs[0].CreateRevision); err != nil {
			return err
		}
	}
}

// awaitDeletion returns nil once the key created at that revision is gone, and
// otherwise only when ctx ends.
func (t *Term) awaitDeletion(ctx context.Context, key string, created int64) error {
	for !t.sawDeletion(ctx, key, created) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
	return nil
}

// sawDeletion reads the key and watches it for one lease. Starting afresh that
// often gets past compactions and frozen members alike.
func (t *Term) sawDeletion(ctx context.Context, key string, created int64) bool {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), t.ttl)
	defer cancel()
	now, err := t.store.client.Get(ctx, key)
	if err != nil {
		return false
	}
	if len(now.Kvs) == 0 || now.Kvs[0].CreateRevision != created {
		return true
	}
	for resp := range t.store.client.Watch(ctx, key, clientv3.WithRev(now.Header.Revision+1), clientv3.WithFilterPut()) {
		if len(resp.Events) > 0 {
			return true
		}
	}
	return false
}
