package scheduler

import (
	"cmp"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/berth/berth/internal/census"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

// refuseFor is how long Mesos keeps back what berth had no use for. Anything
// newly freed comes sooner, and new demand revives.
const refuseFor = 5 * time.Second

// lot is all that one agent has on offer, and what will be done with it.
type lot struct {
	placement.Host
	// claims is the sum of Residents.
	claims   int
	offers   []mesos.OfferID
	reserved []reservations.Reservation
	// inHand has the reservations of the claims that live here.
	inHand     map[claimID]reservations.Reservation
	operations []mesos.Offer_Operation
}

func (s *Scheduler) rescind(id mesos.OfferID) {
	s.offers = slices.DeleteFunc(s.offers, func(o mesos.Offer) bool { return o.ID == id })
}

// answerOffers answers every offer of the batch; none is held. Claims that are
// already placed come before new ones.
func (s *Scheduler) answerOffers() {
	lots := s.gatherLots()
	for _, l := range lots {
		s.serveResidents(l)
	}
	// Orphans, and proof of an outdated store, must count before anything is placed.
	s.settle()
	s.place(lots)

	var declined []mesos.OfferID
	refuse := calls.RefuseSeconds(refuseFor)
	for _, l := range lots {
		if len(l.operations) == 0 {
			declined = append(declined, l.offers...)
		} else {
			s.send(calls.Accept(calls.OfferOperations(l.operations).WithOffers(l.offers...)).With(refuse))
		}
	}
	if len(declined) > 0 {
		s.send(calls.Decline(declined...).With(refuse))
	}
}

func (s *Scheduler) gatherLots() []*lot {
	var lots []*lot
	byAgent, resources := map[mesos.AgentID]*lot{}, map[*lot][]mesos.Resource{}
	for _, offer := range s.offers {
		l := byAgent[offer.AgentID]
		if l == nil {
			address := offer.GetURL().GetAddress()
			l = &lot{Host: placement.Host{Name: offer.Hostname, Agent: statemachine.AgentID(offer.AgentID.Value),
				Address: cmp.Or(address.GetIP(), offer.Hostname)}}
			byAgent[offer.AgentID], lots = l, append(lots, l)
		}
		l.offers, resources[l] = append(l.offers, offer.ID), append(resources[l], offer.Resources...)
	}
	s.offers = nil
	for _, l := range lots {
		l.Free, l.reserved = reservations.Sort(resources[l], s.config.Name)
	}
	slices.SortStableFunc(lots, func(a, b *lot) int { return cmp.Compare(a.Name, b.Name) })
	return lots
}

// serveResidents uses the lot for the claims that live on its host.
func (s *Scheduler) serveResidents(l *lot) {
	l.inHand = map[claimID]reservations.Reservation{}
	var residents []*claim
	for _, r := range l.reserved {
		if c := s.sight(r, census.Agent{ID: l.Agent, Host: l.Name, Address: l.Address}); c != nil {
			l.inHand[c.ID], residents = r, append(residents, c)
		}
	}
	for _, c := range s.state.OnHost(l.Name) {
		if _, offered := l.inHand[c.ID]; !offered && s.demand.claims[c.ID] {
			s.hostSeen(c)
			if c.Placement.Agent == l.Agent {
				l.inHand[c.ID], residents = reservations.Reservation{Owner: s.owner(c)}, append(residents, c)
			}
		}
	}
	s.settle()
	for _, c := range residents {
		if s.demand.claims[c.ID] {
			s.serve(l, c, l.inHand[c.ID])
		}
	}
}

// hostSeen follows up an offer from the host of a claim that waits for that host.
func (s *Scheduler) hostSeen(c *claim) {
	if w := s.watch(c); c.Waiting.For == statemachine.ForHost && s.audit.blind == "" && (w.finding == nil || w.finding.hostAway) {
		s.audit.hurry()
	}
}

func (s *Scheduler) serve(l *lot, c *claim, r reservations.Reservation) {
	switch {
	case c.Task.Live() && c.Task.Unreachable:
		// The agent is back under its old ID, so Mesos can now say what became of the task.
		s.watch(c).asks = pace{}
		s.revisit(c.Instance)
	case c.Released && !c.Task.Live():
		s.free(l, c, r)
	case c.Phase == statemachine.Reserved && (c.Waiting.For == statemachine.ForOffer || c.Waiting.For == statemachine.ForHost || c.Waiting.For == statemachine.ForMesos):
		s.relaunch(l, c, r)
	default:
		s.trim(l, c, r)
	}
}

func (s *Scheduler) owner(c *claim) reservations.Owner {
	return reservations.NewOwner(c.Label(s.config.Name), s.config.Role, s.config.Principal)
}

// operate records an operation and adds it to the lot's ACCEPT, asking for feedback.
func (s *Scheduler) operate(l *lot, c *claim, kind statemachine.OperationKind, whole bool, op mesos.Offer_Operation) {
	op.ID = &mesos.OperationID{Value: string(c.Send(kind, whole))}
	l.operations = append(l.operations, op)
	s.watch(c).asks = pace{at: s.now.Add(patience)}
	s.unsettle(c)
	s.save(c)
}
