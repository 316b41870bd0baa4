package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

// Orphan is a claim that Mesos has and the store does not. berth leaves it as it is.
type Orphan struct {
	Instance statemachine.Instance
	Claim    statemachine.ClaimID
	// Generation is 0, and Host and Resources are empty, while only its task has been seen.
	Generation int
	Host       string
	Resources  reservations.Resources
	Task       statemachine.TaskID
}

// sight takes in a reservation with this installation's label, from an offer
// or an audit. It returns the claim, if that lives on this agent.
func (s *Scheduler) sight(r reservations.Reservation, host placement.Host) *claim {
	label := r.Owner.Label
	c := s.state.Claim(label.Claim)
	switch {
	case c == nil:
		if o := s.orphan(instance{Service: label.Service, Index: label.Index}, label.Claim); o != nil {
			if o.Generation != label.Generation {
				s.revisit(o.Instance)
			}
			o.Generation, o.Host, o.Resources = label.Generation, host.Name, r.Resources
		}
		return nil
	case c.Placement == nil:
		s.markOutdated("%s holds a reservation for claim %s of %s, which the store has as never placed", host.Name, c.ID, c.Instance)
		return nil
	case c.Placement.Agent != host.Agent && !s.follow(c, host):
		return nil
	}
	if held, known := s.held(c); known && !held.Contains(r.Resources) {
		// A lost DESTROY or UNRESERVE has brought it back, or a late RESERVE has arrived.
		s.watch(c).finding = nil
		c.Placement.Holds = statemachine.HoldsUnknown
		s.save(c)
	}
	return c
}

// follow moves a claim to its host's new agent ID. The old ID never returns, so
// its task and operations will not be heard of again. The process may run on,
// and then the lock on the volumes keeps the next task off them.
func (s *Scheduler) follow(c *claim, host placement.Host) bool {
	if c.Task.Live() && !c.Task.Unreachable {
		return false
	}
	p := c.Placement
	p.Host, p.Agent, p.Address = host.Name, host.Agent, host.Address
	s.tell(c, "%s is back as agent %s", host.Name, host.Agent)
	if c.Task.Live() {
		c.Hear(statemachine.News{State: statemachine.Ended, Outcome: statemachine.Interrupted, Report: "its host came back under a new agent ID"}, s.now)
		s.taskEnded(c)
	}
	for len(c.Pending) > 0 {
		c.Settle(c.Pending[0].ID, statemachine.ResultUnknown)
	}
	s.watch(c).reserving = false
	s.unsettle(c)
	s.save(c)
	return true
}

// orphan returns the entry for a claim that the store lacks, or nil if its record is only unreadable.
func (s *Scheduler) orphan(i instance, id claimID) *Orphan {
	if slices.ContainsFunc(s.state.Unreadable, func(u state.Unreadable) bool { return u.Claim == id }) {
		return nil
	}
	if s.orphans[id] == nil {
		s.orphans[id] = &Orphan{Instance: i, Claim: id}
		s.revisit(i)
	}
	return s.orphans[id]
}

func (s *Scheduler) noteOrphanTask(i instance, id claimID, task statemachine.TaskID, news statemachine.News) {
	if news.State == "" || (news.State == statemachine.Ended && s.orphans[id] == nil) {
		return
	}
	if o := s.orphan(i, id); o != nil && news.State != statemachine.Ended {
		o.Task = task
	} else if o != nil && o.Task == task {
		o.Task = ""
	}
}

func (s *Scheduler) forgetOrphans(gone func(*Orphan) bool) {
	for id, o := range s.orphans {
		if gone(o) {
			delete(s.orphans, id)
			s.revisit(o.Instance)
		}
	}
}

// rival returns an orphan that may be the instance's true claim: any, if c has
// nothing yet, and otherwise one that is not known to be older.
func (s *Scheduler) rival(c *claim) (rival *Orphan) {
	for _, o := range s.orphans {
		older := c.Placement != nil && o.Generation != 0 && o.Generation < c.Generation
		if o.Instance == c.Instance && !older && (rival == nil || o.Claim < rival.Claim) {
			rival = o
		}
	}
	return rival
}

// Orphans lists the orphans seen in this term.
func (s *Scheduler) Orphans() []*Orphan {
	return slices.SortedFunc(maps.Values(s.orphans), func(a, b *Orphan) int {
		return cmp.Or(state.CompareInstances(a.Instance, b.Instance), cmp.Compare(a.Claim, b.Claim))
	})
}
