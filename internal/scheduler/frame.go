package scheduler

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/statemachine"
)

// Frame is the result of a step. The caller owes this order: store Delta under
// the term's guard, then send the rest, and only then step again. If the
// commit fails, the term is over and the Scheduler must be dropped.
type Frame struct {
	Delta state.Delta
	// Confirm asks for a guarded transaction even if Delta is empty.
	Confirm bool
	// Calls go to the current subscription, in order. If one may not have
	// arrived, the caller subscribes again, which voids the offers it named.
	Calls []*mesosapi.Call
	// Acks may go in any order, and beside the Calls.
	Acks []*mesosapi.Call
	// Audit, unless 0, asks for one, to be answered by an Audited with this ID.
	Audit   AuditID
	Replies []Reply
	// Wake, unless zero, is when to step again even with no input.
	Wake time.Time
}

// Input is something that happened outside: Subscribed, Disconnected, Event, Audited or Request.
type Input interface{ absorb(*Scheduler) }

// Subscribed starts a subscription.
type Subscribed struct{ FrameworkID string }

// Disconnected ends a subscription, or reports a failed attempt at one.
type Disconnected struct{ Why string }

// Event is one from the subscription's stream.
type Event struct{ *mesosapi.Event }

// AuditID numbers the audits of a term.
type AuditID uint64

// Audited is what the operator API showed.
type Audited struct {
	ID     AuditID
	Agents []Agent
	// Recovering is set while a new master still waits for some agents.
	Recovering bool
	// Blind, unless empty, is why the audit proves nothing: it failed, or the
	// principal may not see the role's reservations.
	Blind string
}

// Agent is one that is connected to the master, with all that it has.
type Agent struct {
	ID        statemachine.AgentID
	Host      string
	Address   string
	Resources []mesos.Resource
}

func (e Event) absorb(s *Scheduler) {
	switch e.Type {
	case mesosapi.Event_OFFERS:
		s.offers = append(s.offers, e.GetOffers().GetOffers()...)
	case mesosapi.Event_RESCIND:
		s.rescind(e.GetRescind().GetOfferID())
	case mesosapi.Event_UPDATE:
		s.hearTask(e.GetUpdate().GetStatus())
	case mesosapi.Event_UPDATE_OPERATION_STATUS:
		s.hearOperation(e.GetUpdateOperationStatus().GetStatus())
	}
}
