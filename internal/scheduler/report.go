package scheduler

import "fmt"

// Problems says what is wrong with the installation as a whole.
func (s *Scheduler) Problems() []string {
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	framework := s.state.Framework
	if s.link.removed {
		add("Mesos has removed framework %s and stopped its tasks; every volume is intact, and `berth reregister` takes a new ID and starts them again", framework.ID)
	} else if !s.link.up() {
		add("not connected to Mesos, and tasks run on: %s", s.link.down)
	}
	if framework.Outdated != "" {
		add("the store is outdated, so nothing is launched, killed or released: %s; run `berth recover`", framework.Outdated)
	}
	switch {
	case s.audit.blind != "" && framework.Unverified:
		add("nothing is placed, because the store is empty and berth cannot see whether Mesos holds volumes of this installation (%s); "+
			"let the principal view role %s, or start with --new if there are none", s.audit.blind, s.config.Role)
	case s.audit.blind != "":
		add("working from offers alone, so a lost reservation cannot be told from a busy one: %s", s.audit.blind)
	case s.audit.rival != "":
		add("nothing is placed, because the store is empty and another scheduler runs this installation as framework %s; "+
			"give both the same etcd, or this one another --name", s.audit.rival)
	case s.audit.answered && framework.Unverified:
		add("nothing is placed until the master has heard from all its agents, because the store is empty; " +
			"start with --new if the missing ones have no volumes of this installation")
	}
	if n := len(s.orphans); n == 1 {
		add("Mesos holds 1 claim that the store does not know; it is left as it is: run `berth recover`, or see `berth orphans`")
	} else if n > 1 {
		add("Mesos holds %d claims that the store does not know; they are left as they are: run `berth recover`, or see `berth orphans`", n)
	}
	for _, u := range s.state.Unreadable {
		add("the record %s is unreadable and set aside (%s); berth notices when it is mended with etcdctl", u.Key, u.Why)
	}
	return problems
}

// Refusals says why the offers so far did not fit a service's unplaced instances.
func (s *Scheduler) Refusals(service string) string { return s.demand.refusals[service].String() }

// Notices says what is under way for a service as a whole, and what that waits for.
func (s *Scheduler) Notices(name string) (notices []string) {
	switch r := s.rolling[name]; {
	case r == nil:
	case r.waitsFor == instance{}:
		notices = append(notices, "restarting one instance at a time")
	default:
		notices = append(notices, fmt.Sprintf("restarting one instance at a time, once %s is ready and stays so", r.waitsFor))
	}
	if service := s.state.Service(name); service != nil {
		if _, notice := s.nextToReplace(service); notice != "" {
			notices = append(notices, notice)
		}
	}
	return notices
}
