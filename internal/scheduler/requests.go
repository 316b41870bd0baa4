package scheduler

import (
	"fmt"
	"strings"

	"github.com/berth/berth/internal/state"
)

// RequestID pairs a Reply with its Request.
type RequestID uint64

// Request is an operator's command.
type Request struct {
	ID      RequestID
	Command Command
	// Confirmed is set if the operator has agreed to what puts data at risk.
	Confirmed bool
}

// Command is one of Apply, Scale, Delete, Undelete and Purge.
type Command interface {
	// plan checks the command and changes nothing, so that one that is refused leaves no trace.
	plan(*Scheduler) (plan, *Refusal)
}

type plan struct {
	// risks are what the operator must agree to first.
	risks []string
	// run carries the command out, and says what it did.
	run func() []string
}

// Reply answers a Request. It leaves only once the command's changes are stored.
type Reply struct {
	ID      RequestID
	Done    []string
	Refusal *Refusal
}

// Refusal is why a command changed nothing.
type Refusal struct {
	Code    RefusalCode
	Message string
}

// RefusalCode is the kind of a Refusal.
type RefusalCode string

// The kinds of refusal.
const (
	NotFound    RefusalCode = "not_found"
	Invalid     RefusalCode = "invalid"
	Conflict    RefusalCode = "conflict"
	Unconfirmed RefusalCode = "unconfirmed"
)

func refuse(code RefusalCode, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// maxListed bounds a list of things in a message.
const maxListed = 10

func (r Request) absorb(s *Scheduler) {
	// A command is judged on the moves that earlier inputs have earned.
	s.settle()
	reply := Reply{ID: r.ID}
	switch p, refusal := r.Command.plan(s); {
	case refusal != nil:
		reply.Refusal = refusal
	case len(p.risks) > 0 && !r.Confirmed:
		reply.Refusal = refuse(Unconfirmed, "%s", abridge(p.risks, "\n"))
	default:
		reply.Done = p.run()
	}
	s.frame.Replies = append(s.frame.Replies, reply)
}

func abridge(items []string, separator string) string {
	if len(items) <= maxListed {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:maxListed], separator), separator, len(items)-maxListed)
}

func names(claims []*claim) string {
	list := make([]string, len(claims))
	for i, c := range claims {
		list[i] = c.Instance.String()
	}
	return abridge(list, ", ")
}

func (s *Scheduler) findService(name string) (*state.Service, *Refusal) {
	if service := s.state.Service(name); service != nil {
		return service, nil
	}
	return nil, refuse(NotFound, "there is no service %q; `berth status` lists them", name)
}

// did logs what a command did to a service, and returns it as a line for the operator.
func (s *Scheduler) did(service, format string, args ...any) string {
	s.announce(service, format, args...)
	return service + ": " + fmt.Sprintf(format, args...)
}
