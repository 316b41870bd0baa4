package scheduler

import (
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/berth/berth/internal/launch"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
	"github.com/berth/berth/volumes"
)

// relaunch launches a Reserved claim if its whole reservation is in hand, or
// will be after the operations that it puts first. A first placement is the
// case in which all of it is missing.
func (s *Scheduler) relaunch(l *lot, c *claim, r reservations.Reservation) {
	reserve, create, possible := s.completion(l, c, r.Resources)
	if !possible {
		return
	}
	service := s.state.Service(c.Service)
	s.trim(l, c, r)
	c.Retry.Why = ""
	if len(reserve) > 0 {
		s.operate(l, c, statemachine.OpReserve, c.Placement.Holds == statemachine.HoldsNothing, r.Owner.Reserve(reserve))
		l.Free = l.Free.Minus(reserve)
		s.watch(c).reserving = true
	}
	if len(create) > 0 {
		s.operate(l, c, statemachine.OpCreate, false, volumes.Create(r.Owner, create))
	}
	if s.moved(c, c.Launch(service.Revision, service.Ready != nil, s.now)) {
		l.operations = append(l.operations, calls.OpLaunch(launch.TaskInfo(&service.Service, c, r.Owner)))
		w := s.watch(c)
		w.heard, w.asks, w.kills = false, pace{at: s.now.Add(patience)}, pace{}
	}
}

// completion returns what must be reserved and created before a launch.
func (s *Scheduler) completion(l *lot, c *claim, inHand reservations.Resources) (reserve, create reservations.Resources, possible bool) {
	whole := c.Placement.Whole()
	if inHand.Contains(whole) {
		return nil, nil, true
	}
	if len(c.Pending) > 0 {
		return nil, nil, false
	}
	// Disk that is in hand without its volume shows by itself that CREATE did not
	// happen. That a reservation is missing takes proof, or it would be doubled.
	held, known := s.held(c)
	if !known {
		held = inHand
	}
	create = whole.Volumes().Minus(held)
	needed := whole.Minus(create).Plus(create.Plain())
	reserve = needed.Minus(held)
	return reserve, create, (known || len(reserve) == 0) &&
		(len(create) == 0 || !c.HasRun) && len(reserve.Volumes()) == 0 &&
		l.Free.Contains(reserve) && inHand.Plus(reserve).Contains(needed)
}

// held returns all that Mesos holds of a placed claim, if a failed operation or an audit has proved it.
func (s *Scheduler) held(c *claim) (reservations.Resources, bool) {
	if c.Placement.Holds == statemachine.HoldsNothing {
		return nil, true
	}
	return s.audited(c)
}
