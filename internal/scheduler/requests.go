package scheduler

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/berth/berth/internal/census"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/statemachine"
)

// RequestID pairs a Reply with its Request.
type RequestID uint64

// Request is an operator's command.
type Request struct {
	ID      RequestID
	Command Command
	// Confirmed is set if the operator has agreed to what puts data at risk.
	Confirmed bool
	// Agreed confirms only the risks whose Refusal had this Question, since
	// they can grow while a person reads them.
	Agreed string
}

// Command is something that an operator asks for, such as Apply or Delete.
type Command interface {
	// plan checks the command and changes nothing, so that one that is refused leaves no trace.
	plan(*Scheduler) (plan, *Refusal)
}

type plan struct {
	// risks are what the operator must agree to first.
	risks []string
	// run carries the command out, and says what it did.
	run func() []string
	// audited, if set, stands for the other two: it makes the plan once an audit is in.
	audited func(census.Census) (plan, *Refusal)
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
	// Question identifies the risks of an Unconfirmed command.
	Question string
}

// RefusalCode is the kind of a Refusal.
type RefusalCode string

// The kinds of refusal.
const (
	NotFound    RefusalCode = "not_found"
	Invalid     RefusalCode = "invalid"
	Conflict    RefusalCode = "conflict"
	Unconfirmed RefusalCode = "unconfirmed"
	Unavailable RefusalCode = "unavailable"
)

func refuse(code RefusalCode, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// maxListed bounds a list of things in a message.
const maxListed = 10

func (r Request) absorb(s *Scheduler) {
	// A command is judged on the moves that earlier inputs have earned.
	s.settle()
	p, refusal := r.Command.plan(s)
	if refusal == nil && p.audited != nil {
		s.deferred = append(s.deferred, deferred{request: r, plan: p.audited, after: s.audit.id})
		s.audit.due = s.now
		return
	}
	s.conduct(r, p, refusal)
}

// deferred is a request that waits for an audit which starts after it.
type deferred struct {
	request Request
	plan    func(census.Census) (plan, *Refusal)
	after   AuditID
}

// afterAudit is the plan of a command that rests on what Mesos holds right now.
func (s *Scheduler) afterAudit(then func(census.Census) (plan, *Refusal)) (plan, *Refusal) {
	if !s.link.up() {
		return plan{}, refuse(Unavailable, "this needs Mesos, and berth is not connected: %s", s.link.down)
	}
	return plan{audited: then}, nil
}

func (s *Scheduler) resumeDeferred(in Audited) {
	if in.Blind != "" {
		s.refuseDeferred("berth cannot see what Mesos holds: " + in.Blind)
	}
	// One for each audit, since the first changes what the next would be planned on.
	if len(s.deferred) > 0 && s.deferred[0].after < in.ID {
		d := s.deferred[0]
		s.deferred = s.deferred[1:]
		s.settle()
		p, refusal := d.plan(s.withAbsentOrphans(in.Census))
		s.conduct(d.request, p, refusal)
	}
	if len(s.deferred) > 0 {
		s.audit.due = s.now
	}
}

func (s *Scheduler) refuseDeferred(why string) {
	for _, d := range s.deferred {
		s.conduct(d.request, plan{}, refuse(Unavailable, "%s", why))
	}
	s.deferred = nil
}

func (s *Scheduler) conduct(r Request, p plan, refusal *Refusal) {
	reply := Reply{ID: r.ID}
	switch question := fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(p.risks, "\n")))); {
	case refusal != nil:
		reply.Refusal = refusal
	case len(p.risks) > 0 && !r.Confirmed && r.Agreed != question:
		reply.Refusal = &Refusal{Code: Unconfirmed, Message: abridge(p.risks, "\n"), Question: question}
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

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func names(claims []*claim) string {
	list := make([]string, len(claims))
	for i, c := range claims {
		if list[i] = c.Instance.String(); c.EndedBy(statemachine.Replaced) {
			list[i] += " (replaced claim " + string(c.ID) + ")"
		}
	}
	return abridge(list, ", ")
}

func (s *Scheduler) findService(name string) (*state.Service, *Refusal) {
	if service := s.state.Service(name); service != nil {
		return service, nil
	}
	if s.state.HasStanding(name) {
		return nil, refuse(Conflict, "%s has claims and no service record; apply its file, or give up the data with `berth delete %[1]s --purge`", name)
	}
	return nil, refuse(NotFound, "there is no service %q; `berth status` lists them", name)
}

// did logs what a command did to a service, and returns it as a line for the operator.
func (s *Scheduler) did(service, format string, args ...any) string {
	s.announce(service, format, args...)
	return service + ": " + fmt.Sprintf(format, args...)
}
