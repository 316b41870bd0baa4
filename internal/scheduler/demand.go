package scheduler

import (
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/statemachine"
)

// demand is the claims that an offer could help now.
type demand struct {
	claims map[claimID]bool
	// unplaced are those of them that are in Init, by service.
	unplaced map[string]claimSet
	// refusals are why a service's unplaced claims did not fit.
	refusals map[string]placement.Refusals
	// grew is set if a claim joined, so that earlier refusals of offers no longer hold.
	grew bool
	// flowing is set unless offers are suppressed, as they are when a subscription starts.
	flowing bool
}

func newDemand() demand {
	return demand{claims: map[claimID]bool{}, unplaced: map[string]claimSet{}, refusals: map[string]placement.Refusals{}}
}

func (d *demand) set(c *claim, wantsOffer bool) {
	if wantsOffer {
		d.grew = d.grew || !d.claims[c.ID]
		d.claims[c.ID] = true
	} else {
		delete(d.claims, c.ID)
	}
	if wantsOffer && c.Phase == statemachine.Init {
		if d.unplaced[c.Service] == nil {
			d.unplaced[c.Service] = claimSet{}
		}
		d.unplaced[c.Service][c.ID] = c
	} else if delete(d.unplaced[c.Service], c.ID); len(d.unplaced[c.Service]) == 0 {
		delete(d.unplaced, c.Service)
		delete(d.refusals, c.Service)
	}
}

// steerOffers suppresses offers when nothing wants one, and revives them when something new does.
func (s *Scheduler) steerOffers() {
	d := &s.demand
	switch wanted := len(d.claims) > 0; {
	case !s.link.up():
		return
	case wanted && (d.grew || !d.flowing):
		// Last, so that it clears the filters that this frame's answers set.
		s.send(calls.Revive())
		d.flowing = true
	case !wanted && d.flowing:
		// Last too: launches should not queue behind it, and an offer that slips in is declined.
		s.send(calls.Suppress())
		d.flowing = false
	}
	d.grew = false
}
