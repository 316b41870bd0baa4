package scheduler

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// rolling is a service on its way to a new revision.
type rolling struct{ waitsFor instance }

// visitService makes the decisions that depend on all of a service's instances.
func (s *Scheduler) visitService(name string) {
	service := s.state.Service(name)
	switch {
	case service == nil:
		delete(s.rolling, name)
	case service.Deleted && !s.state.HasStanding(name) && s.unreadableOf(name) == "":
		s.state.RemoveService(name)
		s.journal.services[name] = true
		s.announce(name, "removed: nothing of it is left")
		s.revisitService(name)
	case s.mayDestroy():
		s.seekRoom(service)
		if s.rolling[name] != nil {
			s.roll(service)
		}
	}
}

// unreadableOf returns the key of any of the service's records that is set aside, or "".
func (s *Scheduler) unreadableOf(service string) string {
	for _, u := range s.state.Unreadable {
		if u.Service == service {
			return u.Key
		}
	}
	return ""
}

// noteRevision starts a rollout if the claim's task is out of date. A job is left to finish.
func (s *Scheduler) noteRevision(c *claim, service *state.Service) {
	if service != nil && service.Kind != spec.KindJob && !c.Held && s.rolling[c.Service] == nil && rollout.Outdated(c, service.TaskRevision) {
		s.rolling[c.Service] = &rolling{}
	}
}

func (s *Scheduler) roll(service *state.Service) {
	adopted := slices.DeleteFunc(s.state.Standing(service.Name), func(c *claim) bool { return c.Held })
	step := rollout.Next(adopted, service.TaskRevision, s.now)
	for _, c := range step.Stop {
		s.stop(c, fmt.Sprintf("restart for revision %d", service.TaskRevision))
	}
	switch {
	case step.Left == 0:
		delete(s.rolling, service.Name)
	case step.Blocker != nil:
		s.rolling[service.Name].waitsFor = step.Blocker.Instance
		s.reached(step.Blocker.Instance, step.Again)
	}
}

// stop orders a claim's live task to be killed. The claim stays wanted.
func (s *Scheduler) stop(c *claim, why string) {
	c.Task.Stop = why
	s.tell(c, "stopping: %s", why)
	s.save(c)
}
