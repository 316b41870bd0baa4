package store

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrCompacted means that etcd no longer has the history that a watch needs.
// Load again, and watch from the new revision.
var ErrCompacted = errors.New("etcd no longer has the history since the last load")

// pageSize bounds the records in one response, and so etcd's memory.
const pageSize = 1000

// Snapshot is the whole store at one revision, in key order.
type Snapshot struct {
	Revision int64
	Records  []Record
}

// Load reads everything under the prefix, election keys included, as of one
// revision that is no older than the call. It does not judge the format, so a
// dump always works; see [Snapshot.CheckFormat].
func (s *Store) Load(ctx context.Context) (Snapshot, error) {
	for {
		snapshot, err := s.load(ctx)
		switch {
		case err == nil:
			return snapshot, nil
		case !errors.Is(err, rpctypes.ErrCompacted):
			return Snapshot{}, fmt.Errorf("load %s from etcd: %w", s.prefix, err)
		}
		// A compaction fell between two pages.
	}
}

func (s *Store) load(ctx context.Context) (Snapshot, error) {
	var snapshot Snapshot
	from, end := s.prefix, clientv3.GetPrefixRangeEnd(s.prefix)
	for {
		pageCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := s.client.Get(pageCtx, from, clientv3.WithRange(end),
			clientv3.WithLimit(pageSize), clientv3.WithRev(snapshot.Revision))
		cancel()
		if err != nil {
			return Snapshot{}, err
		}
		if snapshot.Revision == 0 {
			snapshot.Revision = page.Header.Revision
		}
		for _, kv := range page.Kvs {
			snapshot.Records = append(snapshot.Records, s.record(kv))
		}
		if !page.More {
			return snapshot, nil
		}
		from = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"
	}
}

// Watch calls apply, in order, with each transaction committed after the given
// revision, so a follower never sees half of a [Change]. It always returns an
// error: ctx's, [ErrCompacted], or etcd's, as when the member it asked has no
// leader and so might fall behind unnoticed. After one of etcd's, watch again
// from the last revision applied.
//
// While no member can be reached at all, the etcd client redials and Watch
// waits.
func (s *Store) Watch(ctx context.Context, after int64, apply func(revision int64, changed []Record)) error {
	watchCtx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for resp := range s.client.Watch(watchCtx, s.prefix, clientv3.WithPrefix(),
		clientv3.WithRev(after+1), clientv3.WithCreatedNotify()) {
		switch err := resp.Err(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, rpctypes.ErrCompacted):
			return ErrCompacted
		case err != nil:
			return fmt.Errorf("watch %s in etcd: %w", s.prefix, err)
		case resp.Created && resp.Header.Revision < after:
			// etcd was restored from a backup or this member lags. In the first
			// case it would wait silently for revisions that mean something else.
			return ErrCompacted
		}
		s.deliver(resp.Events, apply)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("watch %s in etcd: the client was closed", s.prefix)
}

// deliver splits a response by revision. etcd never splits a revision.
func (s *Store) deliver(events []*clientv3.Event, apply func(int64, []Record)) {
	var changed []Record
	for i, event := range events {
		r := s.record(event.Kv)
		if event.Type == mvccpb.Event_DELETE {
			r.Value = nil
		}
		changed = append(changed, r)
		if i+1 == len(events) || events[i+1].Kv.ModRevision != event.Kv.ModRevision {
			apply(event.Kv.ModRevision, changed)
			changed = nil
		}
	}
}
