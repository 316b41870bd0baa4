package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/localmesos/model"
	"github.com/berth/berth/internal/localmesos/resource"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/statemachine"
	"github.com/berth/berth/store"
)

// status is what `berth status` would show.
func (s *sim) status() (lines []string) {
	leader := s.leader.scheduler
	for _, problem := range leader.Problems() {
		lines = append(lines, "problem: "+problem)
	}
	for _, name := range leader.State().ServiceNames() {
		for _, notice := range leader.Notices(name) {
			lines = append(lines, name+": "+notice)
		}
		if refusals := leader.Refusals(name); refusals != "" {
			lines = append(lines, name+" does not fit: "+refusals)
		}
		for _, c := range leader.State().Standing(name) {
			line := fmt.Sprintf("%s %s %s", c.Instance, c.ID, c.Phase)
			if p := c.Placement; p != nil {
				line += " on " + p.Host
				if len(p.Ports) > 0 {
					line += fmt.Sprint(" ports ", p.Ports)
				}
			}
			if c.Ready() {
				line += ", ready"
			}
			if c.Waiting.For != "" {
				line += fmt.Sprintf(", waits for %s: %s", c.Waiting.For, c.Waiting.Detail)
			}
			lines = append(lines, line)
		}
	}
	for _, o := range leader.Orphans() {
		lines = append(lines, fmt.Sprintf("orphan %s %s on %q, task %q", o.Instance, o.Claim, o.Host, o.Task))
	}
	return lines
}

// followStatus does what status tells an operator to do, who also knows which hosts are dead.
func (s *sim) followStatus() {
	if s.leader.over || len(s.leader.asked) > 0 {
		return
	}
	leader := s.leader.scheduler
	problems := strings.Join(leader.Problems(), "\n")
	if strings.Contains(problems, "is unreadable") {
		s.dropUnreadable()
		return
	}
	// Mesos waits for ever for an agent that was marked gone before it came back.
	if strings.Contains(problems, "heard from all its agents") && s.now.Sub(s.leader.began) > longestFault+reregisterTimeout {
		s.say("the operator restarts berth with --new")
		s.config.New = true
		s.leader.end(0)
		return
	}
	if strings.Contains(problems, "`berth reregister`") {
		s.request(scheduler.Reregister{}, true)
	}
	if strings.Contains(problems, "`berth recover`") {
		command := scheduler.Command(scheduler.Recover{})
		if orphans := leader.Orphans(); len(orphans) > 0 && s.random.IntN(2) == 0 {
			target := string(pick(s, orphans...).Claim)
			command = pick[scheduler.Command](s, scheduler.AdoptOrphan{Target: target}, scheduler.ReleaseOrphans{Target: target})
		}
		s.request(command, true)
	}
	for i := range s.files {
		s.tend(&s.files[i])
	}
}

func (s *sim) tend(file *spec.Service) {
	st := s.leader.scheduler.State()
	service := st.Service(file.Name)
	reapply := service != nil && !service.Deleted && service.Kind == spec.KindService && !slices.Contains([]conduct{runs, lingers}, conductOf(service.Command))
	if reapply {
		file.Command = string(runs)
	}
	for _, c := range st.Standing(file.Name) {
		says := func(words string) bool { return strings.Contains(c.Waiting.Detail, words) }
		var h *host
		if c.Placement != nil {
			h = s.host(model.Host(c.Placement.Host))
		}
		switch hopeless := c.Placement != nil && (h == nil || h.dead); {
		case says("apply the service's file") || says("apply its file"):
			reapply = true
		case says("tear that framework down"):
			if s.random.IntN(2) == 0 {
				s.request(scheduler.Recover{}, true)
			} else {
				s.heed(c.Waiting.Detail)
			}
		case hopeless && c.Released:
			s.request(scheduler.GiveUp{Target: string(c.ID)}, true)
		case says("is gone from") && !s.intact(h, c), hopeless && st.Newest(c.Instance) == c && c.Waiting.For != statemachine.ForRetention,
			says("if there is none") && len(s.reserved(h, c.ID)) == 0 && !s.unreserved(h).Contains(s.placed(c)):
			s.request(scheduler.Replace{Target: c.Instance.String()}, true)
		case service != nil && c.Task.Live() && !c.Ready() && c.Task.Revision >= service.TaskRevision && s.stumbling(c):
			// A recovered task passes for one of the latest revision.
			s.request(scheduler.Restart{Target: c.Instance.String()}, true)
		case says("a volume is locked"):
			for _, p := range s.world.Processes() {
				if p.Host == h.name && s.stray(p) {
					s.exit(p, model.ProcessExited{Signal: "Killed"})
				}
			}
		}
	}
	if reapply {
		s.apply(*file)
	}
}

// intact reports whether the host really has all the claim's volumes. If status
// says otherwise, the operator does not cover up for it.
func (s *sim) intact(h *host, c *claim) bool {
	return h != nil && len(slices.DeleteFunc(s.reserved(h, c.ID), func(r mesos.Resource) bool { return !resource.IsVolume(&r) })) == len(c.Placement.Volumes)
}

// dropUnreadable deletes the records that berth has set aside.
func (s *sim) dropUnreadable() {
	for _, u := range s.truth.stored.Unreadable {
		s.say("the operator deletes %s", u.Key)
		delete(s.etcd.data, store.Key(u.Key))
	}
	s.replaceStore(s.etcd.snapshot())
}

func (s *sim) stumbling(c *claim) bool {
	p := s.process(c.ID)
	return p != nil && does(p, stumbles)
}

var (
	tearDownAdvice = regexp.MustCompile(`runs under framework (\S+), where berth cannot stop it`)
	purgeAdvice    = regexp.MustCompile("it has no volume .*`berth purge (\\S+)`")
)

// heed does what berth suggests as a last resort. It gives up only a claim that someone has really damaged.
func (s *sim) heed(advice string) {
	if match := purgeAdvice.FindStringSubmatch(advice); match != nil && s.jitter {
		if l := s.truth.lives[claimID(match[1])]; l.damaged {
			s.request(scheduler.Purge{Target: match[1]}, true)
		}
	}
	if match := tearDownAdvice.FindStringSubmatch(advice); match != nil && s.jitter {
		s.say("the operator tears down %s", match[1])
		s.tearDown(match[1])
	}
}
