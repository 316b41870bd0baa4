package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

var (
	// ErrTermLost means that the term is over, and that the transaction which
	// found this out wrote nothing.
	ErrTermLost = errors.New("the term as leader is over")
	// ErrOutcomeUnknown means that a transaction may have landed, or may yet
	// land at any time before the next term begins.
	ErrOutcomeUnknown = errors.New("the outcome of a write to etcd is unknown")

	errKeyGone  = fmt.Errorf("%w: its election key is gone", ErrTermLost)
	errRestored = fmt.Errorf("%w: etcd lacks some of its writes, as after a restore from a backup", ErrTermLost)
)

// requestTimeout bounds each request, whatever the caller's context: the etcd
// client would wait for ever for a connection. It is longer than etcd's own
// timeout, whose error says more.
const requestTimeout = 10 * time.Second

// Term is one replica's time as leader, and the only way to write. It is safe
// for concurrent use.
type Term struct {
	store   *Store
	lease   clientv3.LeaseID
	ttl     time.Duration
	key     string // the election key's full path
	created int64  // its create revision
	// writes counts the transactions that landed. Each raises the key's version,
	// so a backup that holds the key cannot pass for the present.
	writes atomic.Int64

	life    context.Context // ends with the term; the cause wraps ErrTermLost
	cancel  context.CancelCauseFunc
	revoked atomic.Bool
}

// Commit writes the changes in order, in as few guarded transactions as etcd's
// default limits allow, cutting only between changes. With nothing to write it
// makes no request and returns nil.
//
// Any error ends the term, and the changes up to some point may have landed.
// The error wraps [ErrTermLost], [ErrOutcomeUnknown] or, before anything is
// sent, [ErrInvalidChange]. Carrying on after an unknown outcome is not an
// option, since the write could land after any reload. It cannot outlive the
// election key, and no successor is elected until that key is gone.
func (t *Term) Commit(ctx context.Context, changes []Change) error {
	err := t.commit(ctx, changes)
	if err != nil {
		// Not wrapped: later calls have a known outcome.
		t.end(fmt.Errorf("%w: %s", ErrTermLost, err.Error()))
	}
	return err
}

func (t *Term) commit(ctx context.Context, changes []Change) error {
	transactions, err := pack(changes)
	if err != nil {
		return err
	}
	for _, records := range transactions {
		ops := make([]clientv3.Op, len(records))
		for i, r := range records {
			if r.Value == nil {
				ops[i] = clientv3.OpDelete(t.store.Path(r.Key))
			} else {
				ops[i] = clientv3.OpPut(t.store.Path(r.Key), string(r.Value))
			}
		}
		ops = append(ops, clientv3.OpPut(t.key, "", clientv3.WithIgnoreValue(), clientv3.WithIgnoreLease()))
		// Even a refusal is unknown: etcd can apply a write and then report
		// that it is out of space.
		switch err := t.guarded(ctx, ops...); {
		case errors.Is(err, ErrTermLost):
			return err
		case err != nil:
			return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
		t.writes.Add(1)
	}
	return nil
}

// Confirm checks with a quorum of etcd that the term still holds, and writes
// nothing. [ErrTermLost] says that it does not. Any other error leaves the
// question open and the term running.
func (t *Term) Confirm(ctx context.Context) error {
	// The read is what makes this linearizable. A transaction with only a guard
	// is answered by one member from its own, possibly stale, copy.
	err := t.guarded(ctx, clientv3.OpGet(t.key, clientv3.WithCountOnly()))
	switch {
	case err == nil:
		return nil
	case t.Err() != nil:
		return t.Err()
	}
	return fmt.Errorf("confirm the term with etcd: %w", err)
}

// guarded runs ops if the term's election key and all its writes still exist.
// The etcd client repeats a transaction only when it knows that none ran: there
// was no connection, or the member refused the token or is a learner.
func (t *Term) guarded(ctx context.Context, ops ...clientv3.Op) error {
	if err := t.Err(); err != nil {
		return err
	}
	ctx, unbind := t.bind(ctx)
	defer unbind()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := t.store.client.Txn(ctx).
		If(clientv3.Compare(clientv3.CreateRevision(t.key), "=", t.created),
			clientv3.Compare(clientv3.Version(t.key), ">", t.writes.Load())).
		Then(ops...).
		Else(clientv3.OpGet(t.key, clientv3.WithKeysOnly())).
		Commit()
	if err != nil {
		if ended := t.Err(); ended != nil {
			// Not wrapped: this transaction was already on its way.
			return fmt.Errorf("no answer came, and %s", ended.Error())
		}
		return err
	}
	if resp.Succeeded {
		return nil
	}
	err = errKeyGone
	if kvs := resp.Responses[0].GetResponseRange().GetKvs(); len(kvs) > 0 && kvs[0].CreateRevision == t.created {
		err = errRestored
	}
	t.end(err)
	return err
}

// Done is closed when the term is over: its lease was lost, its election key
// was deleted, etcd was restored, a commit failed, or it resigned.
func (t *Term) Done() <-chan struct{} { return t.life.Done() }

// Err is nil until Done is closed. Then it wraps [ErrTermLost] and says why.
func (t *Term) Err() error { return context.Cause(t.life) }

// Resign ends the term and revokes its lease, so that a successor starts at
// once. If that fails the term is over all the same, and the successor waits
// for the lease. It is safe to call twice, and after the term has ended.
func (t *Term) Resign(ctx context.Context) error {
	t.cancel(fmt.Errorf("%w: it resigned", ErrTermLost))
	return t.revoke(ctx)
}

// end closes the term and makes way for a successor, without waiting for an
// etcd that may be the cause.
func (t *Term) end(cause error) {
	if t.Err() != nil {
		return
	}
	t.cancel(cause)
	go func() { _ = t.revoke(context.Background()) }()
}

// bind returns a context that also ends with the term.
func (t *Term) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(t.life, cancel)
	return ctx, func() { stop(); cancel() }
}
