package localmesos

import (
	"context"
	"net/http"
	"sync"

	"github.com/mesos/mesos-go/api/v1/lib/recordio"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/localmesos/wire"
)

// stream queues one subscription's events without limit, as Mesos does, so
// that a frozen framework holds up nobody else.
type stream struct {
	changed chan struct{}

	mu     sync.Mutex
	queue  []*scheduler.Event
	closed bool
}

func newStream() *stream { return &stream{changed: make(chan struct{}, 1)} }

func (s *stream) push(event *scheduler.Event) {
	s.change(func() { s.queue = append(s.queue, event) })
}

func (s *stream) close() { s.change(func() { s.closed = true }) }

func (s *stream) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *stream) take() (events []*scheduler.Event, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.queue = s.queue, nil
	return events, s.closed
}

// serve writes events until either side ends the subscription.
func (s *stream) serve(ctx context.Context, w http.ResponseWriter, encoding wire.Encoding) error {
	records := recordio.NewWriter(w)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.changed:
		}
		events, closed := s.take()
		for _, event := range events {
			record, err := encoding.Marshal(event)
			if err != nil {
				return err
			}
			if err := records.WriteFrame(record); err != nil {
				return err
			}
		}
		if err := http.NewResponseController(w).Flush(); err != nil || closed {
			return err
		}
	}
}
