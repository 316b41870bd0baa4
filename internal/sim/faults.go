package sim

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/localmesos/model"
	"github.com/berth/berth/store"
)

// longestFault bounds how long any passing fault lasts.
const longestFault = 32 * time.Second

// ailment is a fault of one host: what befalls it first, and what after a time.
type ailment struct {
	name        string
	first, then []model.Fault
}

var ailments = []ailment{
	{"agent restart", []model.Fault{model.Kill}, []model.Fault{model.Start}},
	{"agent frozen", []model.Fault{model.Freeze}, []model.Fault{model.Thaw}},
	{"agent frozen, then restarted", []model.Fault{model.Freeze}, []model.Fault{model.Kill, model.Start}},
	{"reboot", []model.Fault{model.PowerOff}, []model.Fault{model.Start}},
	{"reboot with a new agent ID", []model.Fault{model.PowerOff, model.ForgetID}, []model.Fault{model.Start}},
	{"new agent ID", []model.Fault{model.ForgetID}, []model.Fault{model.Start}},
	{"new agent ID and port", []model.Fault{model.MovePort}, []model.Fault{model.Start}},
	{"agent's meta wiped", []model.Fault{model.WipeMeta}, []model.Fault{model.Start}},
}

// mishaps are the faults that come at a time of their own. Each reports whether it could happen.
var mishaps = []struct {
	name   string
	befall func(*sim) bool
}{
	{"partition", onHost(func(s *sim, h *host) {
		h.drops = func(model.Message) bool { return true }
		s.ail(h, s.faultTime(), nil, model.BreakLink)
	})},
	{"agent marked gone", onHost(func(s *sim, h *host) {
		s.doom(func(p *model.Process) bool { return p.Host == h.name })
		s.ail(h, s.faultTime(), nil, model.PowerOff, model.ForgetID, model.Start)
		s.operate(&master.Call{Type: master.Call_MARK_AGENT_GONE, MarkAgentGone: &master.Call_MarkAgentGone{AgentID: s.world.Agent(h.name).ID()}})
	})},
	{"host lost for good", onHost(func(s *sim, h *host) {
		h.ailing, h.dead = true, true
		s.inflict(h, model.PowerOff)
	})},
	{"task crashed", func(s *sim) bool {
		processes := s.world.Processes()
		if len(processes) > 0 {
			s.exit(pick(s, processes...), model.ProcessExited{Status: 1})
		}
		return len(processes) > 0
	}},
	{"leader crashed", func(s *sim) bool {
		alive := !s.leader.over
		if alive {
			s.leader.crash()
		}
		return alive
	}},
	{"master failover", func(s *sim) bool {
		up := s.world.Master() != nil
		if up {
			s.world.StopMaster()
			s.after(s.faultTime()/4, s.startMaster)
		}
		return up
	}},
	{"framework removed", func(s *sim) bool { return s.tearDown(string(s.truth.stored.Framework.ID)) }},
	{"foreign framework in the role", (*sim).visitNeighbour},
	{"RESERVE denied", func(s *sim) bool { return s.revoke(&s.acls.DenyReserve) }},
	{"roles hidden", func(s *sim) bool { return s.revoke(&s.acls.HideRoles) }},
	{"store emptied", func(s *sim) bool {
		s.replaceStore(store.Snapshot{})
		return true
	}},
	{"snapshot restored", func(s *sim) bool {
		if s.backup != nil {
			s.replaceStore(*s.backup)
		}
		return s.backup != nil
	}},
	{"store emptied, then an export imported", func(s *sim) bool {
		s.export = pick(s, s.backup, new(s.etcd.snapshot()))
		if s.export != nil {
			s.replaceStore(store.Snapshot{})
			s.after(s.between(10*time.Millisecond, 4*time.Second), s.importExport)
		}
		return s.export != nil
	}},
	{"everything stalled for weeks", func(s *sim) bool {
		s.now = s.now.Add(40 * 24 * time.Hour)
		for _, h := range s.hosts {
			h.stirred = s.now
		}
		return true
	}},
}

func onHost(befall func(*sim, *host)) func(*sim) bool {
	return func(s *sim) bool {
		h := pick(s, s.hosts...)
		healthy := !h.ailing
		if healthy {
			s.detail("the next fault is on %s", h.name)
			befall(s, h)
		}
		return healthy
	}
}

func (s *sim) faultTime() time.Duration { return s.between(longestFault/32, longestFault) }

// misbehave plays a random part of the commands and faults, in bursts and with lulls.
func (s *sim) misbehave() {
	var acts []func()
	chosen := func(share float64) bool { return s.random.Float64() < share }
	for i, command := range commands {
		if i == 0 || chosen(0.6) {
			acts = append(acts, func() { command(s, &s.files[s.random.IntN(len(s.files))]) })
		}
	}
	add := func(name string, befall func(*sim) bool) {
		if chosen(0.25) {
			acts = append(acts, func() {
				if befall(s) {
					s.fault(name)
				}
			})
		}
	}
	for _, a := range ailments {
		add(a.name, onHost(func(s *sim, h *host) { s.ail(h, s.faultTime(), a.first, a.then...) }))
	}
	for _, m := range mishaps {
		add(m.name, m.befall)
	}
	for _, file := range s.files {
		s.apply(file)
	}
	for n := 8 + s.random.IntN(16); n > 0 && s.Failure == nil; n-- {
		s.run(pick(s, s.between(time.Millisecond, 64*time.Millisecond), s.between(time.Second/4, 8*time.Second)))
		if chosen(0.25) {
			s.detail("a snapshot is taken")
			s.backup = new(s.etcd.snapshot())
		}
		pick(s, acts...)()
	}
	s.run(s.between(time.Millisecond, 4*time.Second))
}

// heal ends the hazards. The faults that are under way run their course.
func (s *sim) heal() {
	s.odds = odds{}
	s.say("faults end")
}

func (s *sim) startMaster() {
	s.detail("a new master leads")
	s.world.StartMaster(s.now)
}

// revoke takes a right from berth's principal for a time.
func (s *sim) revoke(denied *[]string) bool {
	if *denied != nil {
		return false
	}
	s.setRight(denied, false)
	s.after(s.faultTime(), func() { s.setRight(denied, true) })
	return true
}

func (s *sim) setRight(denied *[]string, granted bool) {
	if *denied = nil; !granted {
		*denied = []string{s.config.Principal}
	}
	s.detail("the ACLs are %+v", s.acls)
	s.world.SetACLs(s.acls)
}

// operate makes a call as the cluster's own operator, and reports whether the master took it.
func (s *sim) operate(call *master.Call) bool {
	m := s.world.Master()
	if m == nil {
		return false
	}
	_, reply := m.Operator(s.now, "", call)
	return reply.Code == model.OK || reply.Code == model.Accepted
}

func (s *sim) tearDown(framework string) bool {
	done := s.operate(&master.Call{Type: master.Call_TEARDOWN, Teardown: &master.Call_Teardown{FrameworkID: mesos.FrameworkID{Value: framework}}})
	s.truth.removed[framework] = s.truth.removed[framework] || done
	return done
}

// takeBack has an agent's offers rescinded, by reserving a little of them for a moment.
func (s *sim) takeBack(agent mesos.AgentID) {
	little := []mesos.Resource{scalar("mem", 1)}
	little[0].Reservations = []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new("other")}}
	if s.operate(&master.Call{Type: master.Call_RESERVE_RESOURCES, ReserveResources: &master.Call_ReserveResources{AgentID: agent, Resources: little}}) {
		s.operate(&master.Call{Type: master.Call_UNRESERVE_RESOURCES, UnreserveResources: &master.Call_UnreserveResources{AgentID: agent, Resources: little}})
	}
}

// spoil makes operations of an ACCEPT invalid, so that the master skips them as an ACL would.
func (s *sim) spoil(accept *mesosapi.Call_Accept) *mesosapi.Call_Accept {
	spoilt := *accept
	spoilt.Operations = nil
	for _, op := range accept.Operations {
		if s.strikes(hazard(op.Type.String()+" refused")) || s.strikes(refusedPart) {
			launch := op.Launch
			if op = (mesos.Offer_Operation{Type: op.Type, ID: op.ID}); launch != nil {
				task := launch.TaskInfos[0]
				task.Resources = nil
				op.Launch = &mesos.Offer_Operation_Launch{TaskInfos: []mesos.TaskInfo{task}}
			}
		}
		spoilt.Operations = append(spoilt.Operations, op)
	}
	return &spoilt
}
