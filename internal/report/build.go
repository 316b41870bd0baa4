package report

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

// Build reports on every service or, given a target, on the service, instance
// or claim of that name. leader, which knows more than the store, may be nil.
// The result shares nothing that a later step changes.
func Build(st *state.State, leader *scheduler.Scheduler, target string) Status {
	status := Status{Stale: leader == nil, Framework: st.Framework.ID, Problems: []string{}, Services: []Service{}, Orphans: []Orphan{}}
	b := builder{st, leader}
	if target == "" {
		for _, name := range st.ServiceNames() {
			if b.exists(name) {
				status.Services = append(status.Services, b.service(name, nil))
			}
		}
	} else if b.exists(target) {
		status.Services = append(status.Services, b.service(target, nil))
	} else if i, found := b.instance(target); found {
		status.Services = append(status.Services, b.service(i.Service, &i.Index))
	}
	if leader != nil {
		status.Problems = append(status.Problems, leader.Problems()...)
		for _, o := range leader.Orphans() {
			status.Orphans = append(status.Orphans, Orphan{Instance: o.Instance.String(), Claim: o.Claim, Generation: o.Generation,
				Host: o.Host, Task: o.Task, Resources: append(reservations.Resources{}, o.Resources...)})
		}
	}
	return status
}

type builder struct {
	state  *state.State
	leader *scheduler.Scheduler
}

func (b builder) exists(service string) bool {
	return b.state.Service(service) != nil || b.state.HasStanding(service)
}

func (b builder) instance(target string) (statemachine.Instance, bool) {
	i, _ := statemachine.ParseInstance(target)
	if c := b.state.Claim(statemachine.ClaimID(target)); c != nil {
		i = c.Instance
	}
	return i, b.exists(i.Service) && len(b.state.ClaimsOf(i)) > 0
}

// service reports on one index only, if given one.
func (b builder) service(name string, only *int) Service {
	out := Service{Name: name, Settled: true, Instances: []Instance{}}
	service := b.state.Service(name)
	if service == nil {
		service = &state.Service{}
	}
	out.Kind, out.Revision, out.Deleted, out.Paused = service.Kind, service.Revision, service.Deleted, service.Paused
	for index := 0; service.Wants(index); index++ {
		if only == nil || index == *only {
			out.count(service, b.state.Newest(statemachine.Instance{Service: name, Index: index}))
		}
	}
	if slices.ContainsFunc(b.state.Unreadable, func(u state.Unreadable) bool {
		return u.Service == name && (only == nil || u.Claim == "" || u.Index == *only)
	}) {
		out.Settled = false
	}
	var refusals string
	if b.leader != nil {
		out.Notices, refusals = b.leader.Notices(name), b.leader.Refusals(name)
	}
	for _, c := range b.state.Standing(name) {
		if only != nil && c.Index != *only {
			continue
		}
		instance := describe(c)
		if c.Phase == statemachine.Init && c.Waiting.For == statemachine.ForOffer && refusals != "" {
			instance.Waiting.Detail += ": " + refusals
		}
		out.Instances = append(out.Instances, instance)
		if c.Released {
			out.Releasing++
		}
		out.Settled = out.Settled && !c.Held && !leaving(c)
	}
	return out
}

// count takes in the claim that stands for a wanted instance.
func (s *Service) count(service *state.Service, c *statemachine.Claim) {
	s.Wanted++
	settled := false
	switch {
	case c == nil || (c.Completed() && service.Kind != spec.KindJob):
	case c.EndedBy(statemachine.JobSucceeded):
		s.Succeeded++
		settled = true
	case c.EndedBy(statemachine.JobFailed):
		s.Failed++
		settled = true
	case service.Pauses(c.Index):
		settled = !c.Task.Live()
	case c.Ready():
		s.Ready++
		settled = service.Kind != spec.KindJob && c.Task.Revision >= service.TaskRevision
	}
	s.Settled = s.Settled && settled
}

// leaving reports whether a Finished claim is still being stopped or released.
// One that its instance has left behind on a lost host holds nothing up.
func leaving(c *statemachine.Claim) bool {
	behind := c.Waiting.For == statemachine.ForHost && (c.Released || c.EndedBy(statemachine.Replaced))
	return !c.Active() && (c.Task.Live() || c.Released) && !behind
}

func describe(c *statemachine.Claim) Instance {
	out := Instance{Name: c.Instance.String(), Claim: c.ID, Generation: c.Generation, Phase: c.Phase, Since: c.LastMove().At,
		Ready: c.Ready(), Launches: c.Launches, Waiting: c.Waiting, Held: c.Held, Released: c.Released,
		Ports: map[string]uint16{}, Volumes: []Volume{}}
	if p := c.Placement; p != nil {
		out.Host, out.Address = p.Host, p.Address
		maps.Copy(out.Ports, p.Ports)
		for _, v := range p.Volumes {
			out.Volumes = append(out.Volumes, Volume{Name: v.Name, ID: v.ID, Size: reservations.MiB(v.Size / reservations.Unit), Type: v.Source.DiskType()})
		}
	}
	if t := c.Task; t.Live() {
		out.Task, out.TaskState = t.ID, t.State
	} else if t != nil && t.Outcome == statemachine.Failed {
		out.LastFailure = t.Report
	}
	if c.Finish != nil {
		out.Finished = c.Finish.Cause
	}
	return out
}
