package scheduler

import (
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
	"github.com/berth/berth/volumes"
)

// free destroys and unreserves all that is in hand of a released claim. This
// is the only place that sends DESTROY.
func (s *Scheduler) free(l *lot, c *claim, r reservations.Reservation) {
	if !c.Released || !s.mayDestroy() || len(r.Resources) == 0 || len(c.Pending) > 0 {
		return
	}
	expected, known := s.audited(c)
	if !known {
		expected = c.Placement.Whole()
	}
	c.Retry.Why = ""
	if len(r.Resources.Volumes()) > 0 {
		s.operate(l, c, statemachine.OpDestroy, false, volumes.Destroy(r.Owner, r.Resources))
	}
	s.operate(l, c, statemachine.OpUnreserve, r.Resources.Plain().Contains(expected.Plain()), r.Owner.Unreserve(r.Resources))
}

// trim unreserves what is in hand beyond the claim's placement, as a repeated RESERVE leaves.
func (s *Scheduler) trim(l *lot, c *claim, r reservations.Reservation) {
	if !s.mayDestroy() || c.Held || len(c.Pending) > 0 {
		return
	}
	extra := surplus(c, r.Resources)
	// While a task uses the reservation, only an audit can tell that what is offered is more.
	if known := s.knownSurplus(c); c.Task.Live() && r.Resources.Contains(known) {
		extra = known
	}
	if len(extra) > 0 {
		s.tell(c, "unreserving a surplus of %s", extra)
		s.operate(l, c, statemachine.OpUnreserve, false, r.Owner.Unreserve(extra))
	}
}

// knownSurplus is what an audit found beyond the placement of a claim that is kept.
func (s *Scheduler) knownSurplus(c *claim) reservations.Resources {
	held, known := s.audited(c)
	if !known || c.Released || c.Held || !s.mayDestroy() {
		return nil
	}
	return surplus(c, held)
}

// surplus never includes a volume, nor the disk for one that is yet to be made.
func surplus(c *claim, held reservations.Resources) reservations.Resources {
	made := held.Volumes()
	return held.Minus(made).Minus(c.Placement.Whole().Minus(made).Plain())
}
