package store

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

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
