package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Health returns nil if a quorum of etcd answers and no alarm stops writes. It writes nothing.
func (s *Store) Health(ctx context.Context) error {
	if _, err := s.client.Get(ctx, s.Path(FormatKey), clientv3.WithCountOnly()); err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("etcd at %s is unreachable or has no quorum", strings.Join(s.client.Endpoints(), ","))
		}
		return fmt.Errorf("etcd refuses to answer: %w", err)
	}
	// An error here may only mean that the user lacks the right to ask.
	status, _ := etcdserverpb.NewMaintenanceClient(s.client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	for _, alarm := range status.GetErrors() {
		if strings.Contains(alarm, etcdserverpb.AlarmType_NOSPACE.String()) {
			return errors.New("etcd is out of space; compact and defragment it, then run `etcdctl alarm disarm`")
		}
	}
	return nil
}
