package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/statemachine"
)

// Replace moves an instance to a new, empty claim. The old one keeps its data.
type Replace struct{ Target string }

func (r Replace) plan(s *Scheduler) (plan, *Refusal) {
	t, refusal := s.findAdopted(r.Target)
	if refusal != nil {
		return plan{}, refusal
	}
	if t.whole() {
		return plan{}, refuse(Invalid, "%s is a service; replace one instance at a time, such as %[1]s-0", r.Target)
	}
	c := s.state.Newest(t.instance())
	if c == nil || c.Placement == nil || (!s.wanted(c) && !c.Completed()) {
		return plan{}, refuse(Conflict, "%s has no placed claim to leave; `berth status %s` says what it waits for", t, t.service.Name)
	}
	var risks []string
	if c.MayHoldData() && !c.Released {
		kept := "until it is purged"
		if t.service.Retain != nil {
			kept = fmt.Sprintf("for %s, and then destroyed", t.service.Retain)
		}
		what := "Its data"
		if len(s.lostVolumes(c)) > 0 {
			what = "A volume is gone, and only what Mesos still has"
		}
		risks = append(risks, fmt.Sprintf("%s will start empty. %s on %s is kept %s.", t, what, c.Placement.Host, kept))
	}
	return plan{risks: risks, run: func() []string {
		done := s.did(c.Service, "replacing %s, which leaves claim %s on %s", t, c.ID, c.Placement.Host)
		s.leave(c)
		s.newClaim(c.Instance, t.service)
		return []string{done}
	}}, nil
}

// leave finishes a claim for good, to make way for another of its instance.
func (s *Scheduler) leave(c *claim) {
	if c.Active() {
		s.end(c, statemachine.Replaced)
	} else {
		c.Supersede(s.now)
		s.save(c)
	}
}

// noteAway keeps the time since which a wanted claim has waited for its host.
// A new leader knows nothing of hosts before its first audit, which proves no return.
func (s *Scheduler) noteAway(c *claim, waitsFor statemachine.Obstacle) {
	away := s.wanted(c) && waitsFor == statemachine.ForHost
	switch {
	case away && c.AwaySince.IsZero():
		c.AwaySince = s.now
		s.noteClaim(c)
	case !away && !c.AwaySince.IsZero() && (s.audit.answered || c.Task.Live() || !s.wanted(c)):
		c.AwaySince = time.Time{}
		s.noteClaim(c)
	}
	if away {
		if s.away[c.Service] == nil {
			s.away[c.Service] = claimSet{}
		}
		s.away[c.Service][c.ID] = c
	} else if delete(s.away[c.Service], c.ID); len(s.away[c.Service]) == 0 {
		delete(s.away, c.Service)
	}
}

// nextToReplace returns the claim that replaceAfter is counting down for, if
// any, and says so or says why none is. Many lost hosts look like a partition,
// after which the data is all still there, so it never acts on those.
func (s *Scheduler) nextToReplace(service *state.Service) (*claim, string) {
	if service.ReplaceAfter == 0 || len(s.away[service.Name]) == 0 {
		return nil, ""
	}
	away := state.Sorted(s.away[service.Name])
	if len(away) > 1 && 2*len(away) >= service.Instances {
		return nil, fmt.Sprintf("replaceAfter does not act while half of the instances or more are out of touch (%s)", names(away))
	}
	for _, c := range s.state.Standing(service.Name) {
		if c.Active() && !c.Ready() && s.away[service.Name][c.ID] == nil {
			return nil, fmt.Sprintf("replaceAfter does not act until %s is ready", c.Instance)
		}
	}
	away = slices.DeleteFunc(away, func(c *claim) bool { return service.Pauses(c.Index) })
	if len(away) == 0 {
		return nil, ""
	}
	c := slices.MinFunc(away, func(a, b *claim) int { return a.AwaySince.Compare(b.AwaySince) })
	return c, fmt.Sprintf("%s starts empty elsewhere from %s on, once there is room, unless its host is back", c.Instance, s.replaceAt(c, service).Format(time.RFC3339))
}

// replaceAt counts from when the other instances were last in trouble, or the
// last host to return from a partition would pass for one that was lost alone.
func (s *Scheduler) replaceAt(c *claim, service *state.Service) time.Time {
	since := []time.Time{c.AwaySince}
	for _, other := range s.state.Standing(service.Name) {
		if other.Ready() {
			since = append(since, other.Task.ReadySince)
		} else if other.Completed() {
			since = append(since, other.Finish.At)
		}
	}
	return slices.MaxFunc(since, time.Time.Compare).Add(time.Duration(service.ReplaceAfter))
}

// overdue returns the claim whose time is up, or nil.
func (s *Scheduler) overdue(service *state.Service) *claim {
	c, _ := s.nextToReplace(service)
	// A stored "unreachable" may be an earlier leader's old news.
	if c == nil || !s.mayPlace() || !s.mayDestroy() || (c.Task.Live() && !s.watch(c).heard) || !s.reached(c.Instance, s.replaceAt(c, service)) {
		return nil
	}
	return c
}

// seekRoom revives offers once when a claim becomes overdue. They go on flowing while it waits for its host.
func (s *Scheduler) seekRoom(service *state.Service) {
	if c := s.overdue(service); c != nil && !s.watch(c).overdue {
		s.watch(c).overdue, s.demand.grew = true, true
	}
}

// replaceOverdue leaves a claim only with an offer for the next in hand. With
// nowhere to go, its data is still the best that the instance has.
func (s *Scheduler) replaceOverdue(service *state.Service, lots []*lot) {
	c := s.overdue(service)
	back := func(l *lot) bool { return l.Name == c.Placement.Host }
	fits := func(l *lot) bool {
		_, refusals := placement.Evaluate(&service.Service, c.Label(s.config.Name), &l.Host)
		return len(refusals) == 0
	}
	if c == nil || slices.ContainsFunc(lots, back) || !slices.ContainsFunc(lots, fits) {
		return
	}
	s.announce(service.Name, "replacing %s: %s has been out of touch for %s", c.Instance, c.Placement.Host, service.ReplaceAfter)
	s.leave(c)
	s.settle()
	s.placeService(service, slices.Clone(lots))
	s.settle()
}
