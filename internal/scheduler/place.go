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

// place finds hosts for the claims in Init.
func (s *Scheduler) place(lots []*lot) {
	if len(lots) == 0 || len(s.demand.unplaced)+len(s.away) == 0 {
		return
	}
	residents := map[string]map[string]int{}
	for _, l := range lots {
		if residents[l.Name] == nil {
			residents[l.Name] = s.countResidents(l.Name)
		}
		l.Residents = residents[l.Name]
		for _, n := range l.Residents {
			l.claims += n
		}
		s.earmark(l)
	}
	for _, name := range slices.Sorted(maps.Keys(s.away)) {
		s.replaceOverdue(s.state.Service(name), lots)
	}
	for _, name := range slices.Sorted(maps.Keys(s.demand.unplaced)) {
		s.placeService(s.state.Service(name), slices.Clone(lots))
	}
}

func (s *Scheduler) countResidents(host string) map[string]int {
	counts := map[string]int{}
	for _, c := range s.state.OnHost(host) {
		if !c.Released && !c.EndedBy(statemachine.Replaced) {
			counts[c.Service]++
		}
	}
	return counts
}

// earmark takes out of the lot what is free in Mesos but spoken for in the store.
func (s *Scheduler) earmark(l *lot) {
	for _, c := range s.state.OnHost(l.Name) {
		if c.Released {
			continue
		}
		whole := c.Placement.Whole().Plain()
		// A claim whose reservation may be missing is bound to this host, and needs the room.
		doubt := c.Placement.Holds != statemachine.HoldsAll || c.Placement.Agent != l.Agent
		if doubt && mayRunAgain(c) && !s.watch(c).reserving {
			l.Free = l.Free.Minus(whole.Minus(l.inHand[c.ID].Resources.Plain()))
		}
		// A MOUNT disk keeps its files even if its reservation is lost.
		for _, r := range whole {
			if r.Source.Type == reservations.MountDisk {
				l.Free = slices.DeleteFunc(l.Free, func(free reservations.Resource) bool { return free.Source == r.Source })
			}
		}
	}
}

// renewed returns the claim to place in c's stead. One that was loaded may have
// been placed already, by a leader whose later records were lost, and one ID
// must never name data on two hosts. Under the old ID that is a mere orphan.
func (s *Scheduler) renewed(c *claim) *claim {
	if s.minted[c.ID] {
		return c
	}
	next := *c
	next.ID = claimID(s.newID())
	return &next
}

// placeService deals a service's claims over the lots, always to one of the
// hosts that have fewest of them, and among those first to the emptiest.
func (s *Scheduler) placeService(service *state.Service, lots []*lot) {
	waiting := state.Sorted(s.demand.unplaced[service.Name])
	if s.demand.refusals[service.Name] == nil {
		s.demand.refusals[service.Name] = placement.Refusals{}
	}
	refused := s.demand.refusals[service.Name]
	slices.SortStableFunc(lots, func(a, b *lot) int { return cmp.Compare(a.claims, b.claims) })
	fewestFirst := func(a, b *lot) int { return cmp.Compare(a.Residents[service.Name], b.Residents[service.Name]) }
	for len(waiting) > 0 && len(lots) > 0 {
		fewest := slices.MinFunc(lots, fewestFirst).Residents[service.Name]
		lots = slices.DeleteFunc(lots, func(l *lot) bool {
			if len(waiting) == 0 || l.Residents[service.Name] > fewest {
				return false
			}
			c := s.renewed(waiting[0])
			p, refusals := placement.Evaluate(&service.Service, c.Label(s.config.Name), &l.Host)
			if len(refusals) > 0 {
				refused[l.Name] = refusals
				return true
			}
			delete(refused, l.Name)
			if c != waiting[0] {
				s.tell(c, "takes the place of claim %s, which an earlier leader made", waiting[0].ID)
				s.prune(waiting[0])
			}
			waiting = waiting[1:]
			delete(s.minted, c.ID)
			if s.moved(c, c.Place(p, s.now)) {
				l.Residents[service.Name]++
				l.claims++
				s.relaunch(l, c, reservations.Reservation{Owner: s.owner(c)})
			}
			return false
		})
	}
}
