package replica

import (
	"context"
	"fmt"

	"github.com/berth/berth/internal/scheduler"
)

// Result is the scheduler's reply to a command.
type Result struct {
	scheduler.Reply
	// After is the last event before those that the command caused.
	After uint64
}

// Do has the leader carry out a request, to which it gives an ID, and returns once its changes are stored.
func (r *Replica) Do(ctx context.Context, request scheduler.Request) (Result, error) {
	t := r.leading.Load()
	if t == nil {
		return Result{}, ErrNotLeading
	}
	c := &caller{gone: ctx.Err, request: request, done: make(chan struct{})}
	t.post(message{caller: c})
	select {
	case <-c.done:
		return c.result, c.err
	case <-ctx.Done():
		return Result{}, fmt.Errorf("%w: %w", ErrOutcomeUnknown, ctx.Err())
	case <-t.over:
	}
	select {
	case <-c.done:
		return c.result, c.err
	default:
		return Result{}, ErrNotLeading
	}
}

// caller waits for the reply to one request.
type caller struct {
	gone    func() error
	request scheduler.Request
	done    chan struct{}
	result  Result
	err     error
}

// requests are those that a step has taken and not yet answered.
type requests struct {
	last    scheduler.RequestID
	waiting map[scheduler.RequestID]*caller
}

// admit reports false for a request whose caller has given up.
func (r *requests) admit(c *caller, lastEvent uint64) (scheduler.Request, bool) {
	if c.gone() != nil {
		return scheduler.Request{}, false
	}
	if r.waiting == nil {
		r.waiting = map[scheduler.RequestID]*caller{}
	}
	r.last++
	c.request.ID, c.result.After, r.waiting[r.last] = r.last, lastEvent, c
	return c.request, true
}

func (r *requests) answer(replies []scheduler.Reply) {
	for _, reply := range replies {
		c := r.waiting[reply.ID]
		delete(r.waiting, reply.ID)
		c.result.Reply = reply
		close(c.done)
	}
}

// abandon answers the requests of a step whose commit failed. A refusal changed
// nothing, but rests on a state that may never be stored, so it is not given.
func (r *requests) abandon(replies []scheduler.Reply, cause error) {
	for _, reply := range replies {
		if c := r.waiting[reply.ID]; reply.Refusal == nil {
			c.err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause)
			close(c.done)
		}
	}
}
