package scheduler

import "fmt"

// Problems says what is wrong with the installation as a whole.
func (s *Scheduler) Problems() []string {
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	framework := s.state.Framework
	if !s.link.up() {
		add("not connected to Mesos, and tasks run on: %s", s.link.down)
	}
	if framework.Outdated != "" {
		add("the store is outdated, so nothing is placed, killed or released: %s", framework.Outdated)
	}
	switch {
	case s.audit.blind != "" && framework.Unverified:
		add("nothing is placed, because the store is empty and berth cannot see whether Mesos holds volumes of this installation (%s); "+
			"let the principal view role %s, or start with --new if there are none", s.audit.blind, s.config.Role)
	case s.audit.blind != "":
		add("working from offers alone, so a lost reservation cannot be told from a busy one: %s", s.audit.blind)
	case s.audit.answered && framework.Unverified:
		add("nothing is placed until the master has heard from all its agents, because the store is empty")
	}
	if n := len(s.orphans); n > 0 {
		add("Mesos holds %d claims that the store does not know; they are left as they are", n)
	}
	for _, u := range s.state.Unreadable {
		add("the record %s is unreadable and set aside: %s", u.Key, u.Why)
	}
	return problems
}

// Refusals says why the offers so far did not fit a service's unplaced instances.
func (s *Scheduler) Refusals(service string) string { return s.demand.refusals[service].String() }

// Rollout says what a service's restart for its latest revision waits for, or "" if none is under way.
func (s *Scheduler) Rollout(service string) string {
	switch r := s.rolling[service]; {
	case r == nil:
		return ""
	case r.waitsFor == instance{}:
		return "restarting one instance at a time"
	default:
		return fmt.Sprintf("restarting one instance at a time, once %s is ready", r.waitsFor)
	}
}
