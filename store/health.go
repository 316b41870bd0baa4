package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"
)

// ErrUnavailable means that etcd cannot be reached, or has no quorum.
var ErrUnavailable = errors.New("etcd is unavailable")

// Refused reports whether etcd turned the user down, which no waiting mends.
func Refused(err error) bool {
	e, ok := errors.AsType[rpctypes.EtcdError](err)
	return ok && (e.Code() == codes.InvalidArgument || e.Code() == codes.PermissionDenied)
}

// Health returns nil if a quorum of etcd answers and no alarm stops writes. It writes nothing.
func (s *Store) Health(ctx context.Context) error {
	if _, err := s.client.Get(ctx, s.Path(FormatKey), clientv3.WithCountOnly()); Refused(err) {
		return fmt.Errorf("etcd refuses to show %s: %w", s.prefix, err)
	} else if err != nil {
		return fmt.Errorf("%w: %s", ErrUnavailable, s.silence(ctx))
	}
	// An error here may only mean that the user lacks the right to ask.
	member, _ := s.memberStatus(ctx)
	for _, alarm := range member.GetErrors() {
		if strings.Contains(alarm, etcdserverpb.AlarmType_NOSPACE.String()) {
			return errors.New("etcd is out of space; compact and defragment it, then run `etcdctl alarm disarm`")
		}
	}
	return nil
}

// silence tells a lost quorum from a failure to connect, such as a bad certificate.
func (s *Store) silence(ctx context.Context) string {
	where := strings.Join(s.client.Endpoints(), ",")
	if s.client.ActiveConnection().GetState() == connectivity.Ready {
		return where + " has no quorum, or is stalled"
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 500*time.Millisecond)
	defer cancel()
	if _, err := s.memberStatus(ctx); status.Code(err) == codes.Unavailable {
		// Only the innermost of gRPC's nested messages says anything.
		why := status.Convert(err).Message()
		if _, inner, found := strings.Cut(why, `desc = "`); found {
			why = strings.TrimPrefix(strings.TrimSuffix(inner, `"`), "transport: ")
		}
		return fmt.Sprintf("%s is unreachable (%s)", where, why)
	}
	return where + " is unreachable"
}

// memberStatus, unlike the etcd client's calls, fails at once with the reason if there is no connection.
func (s *Store) memberStatus(ctx context.Context) (*etcdserverpb.StatusResponse, error) {
	return etcdserverpb.NewMaintenanceClient(s.client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
}
