package scheduler

import (
	"github.com/berth/berth/internal/census"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
	"github.com/berth/berth/volumes"
)

// rebuild makes the held claim that a trace describes. It is not yet in the state.
func (s *Scheduler) rebuild(trace *census.Trace, owner statemachine.FrameworkID) *claim {
	agent, whole := whereabouts(trace)
	p := statemachine.Placement{Host: agent.Host, Agent: agent.ID, Address: agent.Address,
		Share: reservations.Share{Resources: whole.Minus(whole.Volumes())}}
	for _, r := range whole.Volumes() {
		p.Volumes = append(p.Volumes, volumes.Volume{Name: r.Path, ID: r.Volume, Size: r.Amount, Source: r.Source})
	}
	c := statemachine.Recovered(trace.Label, p, s.now)
	s.catchUp(c, trace, owner)
	return c
}

// whereabouts prefers what the task took to what is reserved, which may have
// a surplus or have lost a volume.
func whereabouts(trace *census.Trace) (census.Agent, reservations.Resources) {
	task := trace.Task
	if task == nil {
		task = &census.Task{}
	}
	site, found := trace.SiteOn(task.Agent)
	if !found {
		// The master does not name the host of an unreachable task.
		site.Agent = census.Agent{ID: task.Agent, Host: string(task.Agent)}
	}
	if len(task.Resources) > 0 {
		return site.Agent, task.Resources
	}
	return site.Agent, site.Resources
}

// catchUp gives a placed claim the latest launch that Mesos knows of it.
func (s *Scheduler) catchUp(c *claim, trace *census.Trace, owner statemachine.FrameworkID) {
	t, p := trace.Task, c.Placement
	// Under another framework ID, Mesos said that the task was gone.
	mistaken := t.Open() && t.Framework == owner && owner != s.state.Framework.ID && !c.Task.Live()
	if t == nil || t.Launch < c.Launches || (t.Launch == c.Launches && !mistaken) {
		return
	}
	if err := c.CatchUp(t.Launch, s.now); err != nil {
		s.moved(c, err)
		return
	}
	if site, found := trace.SiteOn(t.Agent); found {
		p.Host, p.Agent, p.Address = site.Agent.Host, site.Agent.ID, site.Agent.Address
	} else {
		p.Agent = t.Agent
	}
	if p.Ports == nil {
		p.Ports = t.Ports
	}
	news := t.News
	if news.State != statemachine.Ended && (t.Completed || t.Agent != p.Agent || t.Framework != owner) {
		news = statemachine.News{State: statemachine.Ended, Outcome: statemachine.Interrupted, Report: "Mesos has lost its task"}
	}
	c.Hear(news, s.now)
}

// install makes a rebuilt claim the one that stands for its instance. The one
// that did is replaced, and keeps its data.
func (s *Scheduler) install(c *claim) {
	for _, other := range s.state.ClaimsOf(c.Instance) {
		switch {
		case other.ID == c.ID || other.Released:
		case other.Placement == nil && other.Active():
			s.end(other, statemachine.Discarded)
			s.release(other, "the instance has a recovered claim")
		case mayRunAgain(other):
			other.Held = true
			s.leave(other)
		}
	}
	s.state.RemoveClaim(c.ID)
	if newest := s.state.Newest(c.Instance); newest != nil && newest.Generation >= c.Generation {
		// The label keeps the old number. Claims are matched by ID, so only the order changes.
		c.Generation = s.state.NextGeneration(c.Instance)
	}
	s.moved(c, nil)
}
