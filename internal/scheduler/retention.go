package scheduler

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/statemachine"
)

// retentionRisks names the data that a change would put on a timer, or on a shorter one.
func (s *Scheduler) retentionRisks(old, next *state.Service) (risks []string) {
	var timed, overdue []*claim
	for _, c := range s.state.Standing(next.Name) {
		keep := retention(c, next)
		if keep == nil || !c.MayHoldData() || c.Released || (next.Wants(c.Index) && (c.Active() || c.Returnable())) {
			continue
		}
		switch kept := retention(c, old); {
		case c.Active() || (c.Held && *keep > 0):
			timed = append(timed, c)
		case !c.Held && kept != nil && *kept <= *keep:
		case s.now.Before(c.Finish.At.Add(time.Duration(*keep))):
			timed = append(timed, c)
		default:
			overdue = append(overdue, c)
		}
	}
	if len(timed) > 0 {
		risks = append(risks, fmt.Sprintf("The data of %s will be destroyed %s after the instance stopped, as `retain` says.", names(timed), next.Retain))
	}
	if len(overdue) > 0 {
		risks = append(risks, fmt.Sprintf("The data of %s will be destroyed now, since no `retain` keeps it any longer.", names(overdue)))
	}
	return risks
}

// retention is how long the service keeps the claim once it is Finished, or nil for until purged.
func retention(c *claim, service *state.Service) *spec.Duration {
	switch {
	case service == nil:
		return nil
	case service.Retain == nil && c.EndedBy(statemachine.JobSucceeded):
		return new(spec.Duration(0))
	}
	return service.Retain
}
