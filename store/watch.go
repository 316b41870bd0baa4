package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// ErrCompacted means that etcd no longer has the history that a watch needs.
var ErrCompacted = errors.New("etcd no longer has the history since the last load")

// Watch calls apply, in order, with each transaction committed after the given
// revision, so a follower never sees half of a [Change]. It always returns an
// error: ctx's, [ErrCompacted], or etcd's, as when the connection breaks or the
// member has no leader. After any of them, load again and watch from there.
//
// It does not resume by itself, as the etcd client's watch would: an etcd that
// comes back emptied or restored uses the same revisions for other writes.
func (s *Store) Watch(ctx context.Context, after int64, apply func(revision int64, changed []Record)) error {
	err := s.watch(ctx, after, apply)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("watch %s in etcd: %w", s.prefix, clientv3.ContextError(ctx, err))
}

func (s *Store) watch(ctx context.Context, after int64, apply func(int64, []Record)) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	stream, err := etcdserverpb.NewWatchClient(s.client.ActiveConnection()).Watch(ctx, grpc.MaxCallRecvMsgSize(math.MaxInt32))
	if err != nil {
		return err
	}
	// If this fails, Recv says why.
	_ = stream.Send(&etcdserverpb.WatchRequest{RequestUnion: &etcdserverpb.WatchRequest_CreateRequest{CreateRequest: &etcdserverpb.WatchCreateRequest{
		Key: []byte(s.prefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(s.prefix)), StartRevision: after + 1}}})
	for {
		switch resp, err := stream.Recv(); {
		case err != nil:
			return err
		case resp.CompactRevision != 0:
			return ErrCompacted
		case resp.Canceled:
			return errors.New(resp.CancelReason)
		case resp.Created && resp.Header.Revision < after:
			// etcd was restored since the load, or this member lags.
			return ErrCompacted
		default:
			s.deliver(resp.Events, apply)
		}
	}
}

// deliver splits a response by revision. etcd never splits a revision.
func (s *Store) deliver(events []*mvccpb.Event, apply func(int64, []Record)) {
	var changed []Record
	for i, event := range events {
		r := s.record(event.Kv)
		if event.Type == mvccpb.Event_DELETE {
			r.Value = nil
		}
		// A commit only counts itself in the election key.
		if event.Kv.Version <= 1 || r.Key.Subject().Kind != KindLeader {
			changed = append(changed, r)
		}
		if len(changed) > 0 && (i+1 == len(events) || events[i+1].Kv.ModRevision != event.Kv.ModRevision) {
			apply(event.Kv.ModRevision, changed)
			changed = nil
		}
	}
}
