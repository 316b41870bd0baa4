// Package scheduler is berth's pure core. Step takes what happened and returns
// what to store and what to send. It does no I/O, and time and randomness are
// inputs, so the same inputs always give the same frames.
package scheduler

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/statemachine"
)

type (
	claim    = statemachine.Claim
	claimID  = statemachine.ClaimID
	instance = statemachine.Instance
	claimSet = map[claimID]*claim
)

// Config is what an installation is called, and who it is to Mesos.
type Config struct {
	Name      string
	Role      string
	Principal string
	// New vouches that Mesos holds nothing under this name, for when no audit can show it.
	New bool
	// StagingTimeout is how long a task may stage before it is killed and tried again.
	StagingTimeout time.Duration
}

// Scheduler serves one term. Only state is stored; the rest is learnt again by each leader.
type Scheduler struct {
	config Config
	state  *state.State
	random *rand.Rand

	// began is the time of the first step.
	began time.Time

	link    link
	audit   audit
	demand  demand
	timers  timers
	orphans map[claimID]*Orphan
	watches map[claimID]*watch
	// minted are the claims that this term made and has yet to place.
	minted map[claimID]bool
	// rolling holds the services that have tasks of an old revision.
	rolling map[string]*rolling
	// away holds, by service, the wanted claims whose hosts are out of touch.
	away map[string]claimSet
	// deferred are the requests that wait for an audit.
	deferred []deferred

	// What follows lasts for one step.
	now     time.Time
	frame   Frame
	offers  []mesos.Offer
	stale   map[instance]bool // to be visited
	tending map[string]bool   // services to be visited
	journal journal
}

// New returns the scheduler of a term that has just loaded st.
func New(config Config, st *state.State, random *rand.Rand) *Scheduler {
	s := &Scheduler{config: config, state: st, random: random, link: link{down: "berth has not subscribed yet"},
		demand: newDemand(), timers: newTimers(), journal: newJournal(),
		orphans: map[claimID]*Orphan{}, watches: map[claimID]*watch{}, rolling: map[string]*rolling{}, away: map[string]claimSet{},
		minted: map[claimID]bool{}, stale: map[instance]bool{}, tending: map[string]bool{}}
	s.revisitAll()
	return s
}

// State is the scheduler's state, for reading between steps.
func (s *Scheduler) State() *state.State { return s.state }

// Step takes in a batch, and decides all that follows from it.
func (s *Scheduler) Step(batch []Input, now time.Time) Frame {
	if s.now = now; s.began.IsZero() {
		s.began = now
	}
	for _, input := range batch {
		input.absorb(s)
	}
	s.expireTimers()
	s.reconcilePeriodically()
	s.settle()
	s.answerOffers()
	s.settle()
	s.flushQuestions()
	s.requestAudit()
	s.steerOffers()

	frame := s.frame
	frame.Delta, frame.Wake = s.closeJournal(), s.nextWake()
	s.frame = Frame{}
	return frame
}

// settle visits what has changed, until nothing more does.
func (s *Scheduler) settle() {
	for len(s.stale) > 0 || len(s.tending) > 0 {
		instances := slices.SortedFunc(maps.Keys(s.stale), state.CompareInstances)
		s.stale = map[instance]bool{}
		for _, i := range instances {
			s.visitInstance(i)
			s.tending[i.Service] = true
		}
		// Services are judged on instances that are at rest.
		if len(s.stale) == 0 {
			for _, name := range slices.Sorted(maps.Keys(s.tending)) {
				s.visitService(name)
			}
			s.tending = map[string]bool{}
		}
	}
}

func (s *Scheduler) revisit(i instance) { s.stale[i] = true }

func (s *Scheduler) revisitService(name string) {
	s.tending[name] = true
	for _, i := range s.state.Instances(name) {
		s.revisit(i)
	}
	if service := s.state.Service(name); service != nil {
		for index := 0; service.Wants(index); index++ {
			s.revisit(instance{Service: name, Index: index})
		}
	}
}

func (s *Scheduler) revisitAll() {
	for _, name := range s.state.ServiceNames() {
		s.revisitService(name)
	}
}
