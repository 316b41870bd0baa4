package scheduler

import (
	"time"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

const (
	auditEvery = time.Minute
	// auditGap is the least time between audits, which are costly on a large cluster.
	auditGap = time.Second
	// blindAuditGap is the same after one that proved nothing.
	blindAuditGap = 5 * time.Second
)

// audit schedules the looks at the operator API, which sees what offers do not.
type audit struct {
	id      AuditID
	running bool
	// answered is set once one has ended in this subscription, however it ended.
	answered bool
	blind    string
	// due is when the next one starts, and earliest how far that can be brought forward.
	due, earliest time.Time
}

// restart disowns a running audit, which may have asked an earlier master.
func (a *audit) restart(now time.Time) { *a = audit{id: a.id, due: now, earliest: now} }

func (a *audit) hurry() { a.due = a.earliest }

func (s *Scheduler) requestAudit() {
	if a := &s.audit; s.link.up() && !a.running && !s.now.Before(a.due) {
		a.id++
		a.running, s.frame.Audit = true, a.id
	}
}

func (in Audited) absorb(s *Scheduler) {
	a := &s.audit
	if !a.running || in.ID != a.id {
		return
	}
	first := !a.answered
	*a = audit{id: a.id, answered: true, blind: in.Blind, due: s.now.Add(auditEvery), earliest: s.now.Add(auditGap)}
	if in.Blind != "" {
		a.earliest = s.now.Add(blindAuditGap)
	} else {
		s.compare(in)
	}
	if framework := &s.state.Framework; framework.Unverified && (s.config.New || (in.Blind == "" && !in.Recovering)) {
		framework.Unverified, s.journal.framework, first = false, true, true
	}
	if in.Blind != "" || s.state.Framework.Unverified {
		a.hurry()
	}
	if first {
		s.gateOpened()
	}
}

// compare holds the store against what the agents have.
func (s *Scheduler) compare(in Audited) {
	type sighting struct {
		host placement.Host
		reservations.Reservation
	}
	var order []claimID
	sightings, hosts, connected := map[claimID]sighting{}, map[string]placement.Host{}, map[statemachine.AgentID]bool{}
	for _, agent := range in.Agents {
		host := placement.Host{Name: agent.Host, Agent: agent.ID, Address: agent.Address}
		hosts[agent.Host], connected[agent.ID] = host, true
		_, reserved := reservations.Sort(agent.Resources, s.config.Name)
		for _, r := range reserved {
			id := r.Owner.Label.Claim
			_, again := sightings[id]
			if !again {
				order = append(order, id)
			}
			// For a moment a host can be listed under its old ID and its new one.
			if c := s.state.Claim(id); !again || (c != nil && c.Placement != nil && c.Placement.Agent == agent.ID) {
				sightings[id] = sighting{host, r}
			}
		}
	}
	for _, id := range order {
		// What the audit saw of a claim that has moved on since is history.
		if w := s.watches[id]; w == nil || w.changed < in.ID {
			s.sight(sightings[id].Reservation, sightings[id].host)
		}
	}
	s.forgetOrphans(func(o *Orphan) bool {
		_, seen := sightings[o.Claim]
		_, asked := hosts[o.Host]
		return asked && !seen
	})
	for _, c := range s.state.AllClaims() {
		if c.Cleared() && c.Released || c.Placement == nil || s.watch(c).changed >= in.ID {
			continue
		}
		seen, found := sightings[c.ID]
		if host, back := hosts[c.Placement.Host]; !found && back && !connected[c.Placement.Agent] {
			s.follow(c, host)
		}
		away := !connected[c.Placement.Agent] || (found && seen.host.Agent != c.Placement.Agent)
		s.conclude(c, &finding{hostAway: away, held: seen.Resources})
	}
}

// conclude keeps a finding, unless an operation is pending: the master shows
// those as done before the agent has heard of them.
func (s *Scheduler) conclude(c *claim, f *finding) {
	if len(c.Pending) > 0 || s.watch(c).changed >= s.audit.id {
		return
	}
	s.watch(c).finding = f
	s.revisit(c.Instance)
	if f.hostAway || c.Task.Live() {
		return
	}
	holds := statemachine.HoldsUnknown
	if len(f.held) == 0 {
		holds = statemachine.HoldsNothing
	} else if f.held.Plain().Contains(c.Placement.Whole().Plain()) {
		holds = statemachine.HoldsAll
	}
	// What is missing can now be reserved, from offers that were declined before.
	s.demand.grew = s.demand.grew || (holds != statemachine.HoldsAll && s.demand.claims[c.ID] && holds != c.Placement.Holds)
	if c.Placement.Holds != holds {
		c.Placement.Holds = holds
		s.save(c)
	}
}
