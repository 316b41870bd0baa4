package scheduler

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/statemachine"
)

// Apply creates or changes services. If any is refused, none is applied.
type Apply struct{ Services []spec.Service }

// Scale changes a service's count of instances.
type Scale struct {
	Service   string
	Instances int
}

func (a Apply) plan(s *Scheduler) (plan, *Refusal) {
	var risks []string
	for _, wanted := range a.Services {
		old := s.state.Service(wanted.Name)
		if refusal := s.checkChange(old, &wanted); refusal != nil {
			return plan{}, refusal
		}
		next := &state.Service{Service: wanted}
		more, refusal := s.checkAdoption(next)
		if refusal != nil {
			return plan{}, refusal
		}
		risks = slices.Concat(risks, more, s.retentionRisks(old, next))
	}
	return plan{risks: risks, run: func() (done []string) {
		for _, wanted := range a.Services {
			held := s.heldClaims(wanted.Name)
			done = append(done, s.applyService(wanted))
			done = append(done, s.adoptHeld(s.state.Service(wanted.Name), held)...)
			done = append(done, s.spentRuns(s.state.Service(wanted.Name))...)
		}
		return done
	}}, nil
}

func (c Scale) plan(s *Scheduler) (plan, *Refusal) {
	old, refusal := s.findService(c.Service)
	switch {
	case refusal != nil:
		return plan{}, refusal
	case old.Deleted:
		return plan{}, refuse(Conflict, "%s is deleted; `berth undelete %[1]s` brings it back", c.Service)
	case c.Instances < 0 || c.Instances > spec.MaxInstances:
		return plan{}, refuse(Invalid, "%d is not a count of instances; give one from 0 to %d", c.Instances, spec.MaxInstances)
	}
	if refusal := s.checkNotHeld(c.Service); refusal != nil {
		return plan{}, refusal
	}
	wanted := old.Service
	wanted.Instances = c.Instances
	return Apply{[]spec.Service{wanted}}.plan(s)
}

// checkChange refuses what the claims that exist could not follow.
func (s *Scheduler) checkChange(old *state.Service, wanted *spec.Service) *Refusal {
	if old == nil {
		return nil
	}
	var changed string
	switch {
	case old.Kind != wanted.Kind:
		changed = "kind"
	case !reflect.DeepEqual(old.Resources, wanted.Resources):
		changed = "resources"
	case !sameElements(old.Volumes, wanted.Volumes):
		changed = "volumes"
	case !sameElements(old.Ports, wanted.Ports):
		changed = "ports"
	default:
		return nil
	}
	for _, c := range s.state.Standing(old.Name) {
		if c.Placement != nil && !c.Released && !c.Held {
			return refuse(Conflict, "%s: its %s cannot change while %s holds a reservation; keep the old %[2]s, "+
				"use another name, or give up the data with `berth delete %[1]s --purge`", old.Name, changed, c.Instance)
		}
	}
	return nil
}

// sameElements compares lists whose order means nothing, and which have no repeats.
func sameElements[T comparable](a, b []T) bool {
	in := map[T]bool{}
	for _, element := range a {
		in[element] = true
	}
	for _, element := range b {
		if !in[element] {
			return false
		}
	}
	return len(a) == len(b)
}

// spentRuns tells whoever applies a job again which instances that does not reach.
func (s *Scheduler) spentRuns(service *state.Service) []string {
	var spent []*claim
	for index := 0; service.Kind == spec.KindJob && service.Wants(index); index++ {
		if c := s.state.Newest(instance{Service: service.Name, Index: index}); c != nil && ranJob(c, service) {
			spent = append(spent, c)
		}
	}
	if len(spent) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: %s ran already; `berth replace INSTANCE` runs one again", service.Name, names(spent))}
}

func (s *Scheduler) applyService(wanted spec.Service) string {
	old := s.state.Service(wanted.Name)
	if old != nil && !old.Deleted && reflect.DeepEqual(old.Service, wanted) {
		return fmt.Sprintf("%s: unchanged at revision %d", wanted.Name, old.Revision)
	}
	next, what := &state.Service{Service: wanted, Revision: 1, TaskRevision: 1}, "created"
	if old != nil {
		next.ID, next.Revision, next.TaskRevision, what = old.ID, old.Revision+1, old.TaskRevision, "updated"
		if !sameTask(old.Service, wanted) {
			next.TaskRevision = next.Revision
			s.forgiveFailures(wanted.Name)
		}
	} else {
		// Tasks can outlive their service's record, and the next change must still count as later.
		for _, c := range s.state.Standing(wanted.Name) {
			if c.Task != nil {
				next.Revision = max(next.Revision, c.Task.Revision)
			}
		}
	}
	if old == nil || old.Deleted || old.Kind != wanted.Kind {
		next.ID = s.newID()
	} else {
		next.Paused, next.PausedInstances = old.Paused, old.PausedInstances
	}
	if old != nil && old.Deleted {
		what = "applied again after its delete, with any data that was kept"
	}
	// What did not fit the old revision may fit this one.
	delete(s.demand.refusals, wanted.Name)
	s.demand.grew = true
	s.saveService(next)
	return s.did(next.Name, "%s: revision %d, instances %d", what, next.Revision, next.Instances)
}

// sameTask reports whether tasks of one revision serve for the other.
func sameTask(a, b spec.Service) bool {
	return a.Command == b.Command && a.KillGrace == b.KillGrace && reflect.DeepEqual(a.Env, b.Env) &&
		reflect.DeepEqual(a.Ready, b.Ready) && reflect.DeepEqual(a.Health, b.Health)
}

// forgiveFailures lets a corrected service start without waiting out its backoff.
func (s *Scheduler) forgiveFailures(service string) {
	for _, c := range s.state.Standing(service) {
		if c.Active() && c.Retry.Failures > 0 {
			c.Retry = statemachine.Retry{}
			s.save(c)
		}
	}
}
