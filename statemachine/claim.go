// Package statemachine defines the claim, which is berth's record of one
// placement of an instance, and the moves that it may make. A claim's JSON is
// what etcd holds. The package does no I/O and reads no clock.
package statemachine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/reservations"
	"github.com/berth/berth/volumes"
)

// ClaimID names one placement of an instance.
type ClaimID = reservations.ClaimID

// AgentID is the name that a master gives to an agent. A host can come back under a new one.
type AgentID string

// FrameworkID is the name that a master gives to a framework. Tasks belong to it; reservations do not.
type FrameworkID string

// Instance is one numbered member of a service.
type Instance struct {
	Service string `json:"service"`
	Index   int    `json:"index"`
}

func (i Instance) String() string { return i.Service + "-" + strconv.Itoa(i.Index) }

// ParseInstance reads a name such as ledger-0.
func ParseInstance(name string) (Instance, bool) {
	dash := strings.LastIndexByte(name, '-')
	index, err := strconv.Atoi(name[dash+1:])
	if dash < 1 || err != nil {
		return Instance{}, false
	}
	instance := Instance{Service: name[:dash], Index: index}
	return instance, instance.String() == name
}

// Claim is one placement of an instance: a host, a labelled reservation and its volumes.
type Claim struct {
	ID ClaimID `json:"id"`
	Instance
	Generation int   `json:"generation"`
	Phase      Phase `json:"phase"`
	// ServiceID tells a job's run from that of an earlier job of the same name.
	ServiceID string `json:"serviceID,omitempty"`
	// Waiting says why the claim makes no progress, if it is expected to.
	Waiting Wait `json:"waiting,omitzero"`
	// AwaySince is when its host was first found out of touch, while it still is.
	AwaySince time.Time `json:"awaySince,omitzero"`
	// Held is set from a recovery or an import until an operator adopts the
	// claim. Meanwhile nothing is launched, killed or released for it.
	Held bool `json:"held,omitempty"`

	// Placement is nil until an offer fits.
	Placement *Placement `json:"placement,omitempty"`
	// Task is the latest launch.
	Task *Task `json:"task,omitempty"`
	// Launches counts tasks, and Refusals those that Mesos says never started.
	Launches int `json:"launches,omitempty"`
	Refusals int `json:"refusals,omitempty"`
	// HasRun is set once any task was seen to start. From then on no volume is made again.
	HasRun bool `json:"hasRun,omitempty"`

	// Pending are the operations whose outcome Mesos has not yet given.
	Pending []Operation `json:"pending,omitempty"`
	// Operations counts all that were sent, so that no ID is used twice.
	Operations int   `json:"operations,omitempty"`
	Retry      Retry `json:"retry,omitzero"`

	// Finish is set in Finished and Unreserved.
	Finish *Finish `json:"finish,omitempty"`
	// Released allows the volumes to be destroyed. It is never unset.
	Released bool `json:"released,omitempty"`
	// GivenUp is set on a tombstone whose release Mesos never confirmed, until its reservation is seen again.
	GivenUp bool `json:"givenUp,omitempty"`

	History []Move `json:"history"`
}

// Placement is where a claim lives and what it is meant to hold there.
type Placement struct {
	Host    string  `json:"host"`
	Agent   AgentID `json:"agent"`
	Address string  `json:"address"`
	reservations.Share
	Volumes []volumes.Volume `json:"volumes,omitempty"`
	// Holds is what Mesos is known to hold of it.
	Holds Holding `json:"holds"`
}

// Holding is how much of a placement is known to be reserved.
type Holding string

// What can be known of a reservation.
const (
	HoldsUnknown Holding = "unknown"
	HoldsAll     Holding = "all"
	HoldsNothing Holding = "nothing"
)

// Whole is all that the placement is meant to hold, volumes included.
func (p *Placement) Whole() reservations.Resources {
	return p.Resources.Plus(volumes.Resources(p.Volumes))
}

// Retry spaces out attempts that keep failing.
type Retry struct {
	Failures  int       `json:"failures,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Why is the cause of the latest failure, in Mesos's words where it gave any.
	Why string `json:"why,omitempty"`
}

// Wait is what a claim waits for.
type Wait struct {
	For    Obstacle `json:"for"`
	Detail string   `json:"detail"`
}

// Obstacle is the kind of thing that a claim waits for.
type Obstacle string

// The things that a claim can wait for.
const (
	ForOffer     Obstacle = "offer"     // one that fits, or that carries its reservation
	ForBackoff   Obstacle = "backoff"   // the time of its next attempt
	ForHost      Obstacle = "host"      // its host, which is out of touch
	ForMesos     Obstacle = "mesos"     // the outcome of an operation
	ForTask      Obstacle = "task"      // its task to end
	ForRetention Obstacle = "retention" // a purge, or the end of its retention
	ForResume    Obstacle = "resume"    // the end of a pause
	ForOperator  Obstacle = "operator"  // a decision that berth will not take
)

// New returns a claim in Init.
func New(id ClaimID, instance Instance, generation int, at time.Time, why string) *Claim {
	return &Claim{ID: id, Instance: instance, Generation: generation, Phase: Init,
		History: []Move{{To: Init, At: at, Why: why}}}
}

// Label returns what marks the claim's reservation and tasks in Mesos.
func (c *Claim) Label(installation string) reservations.Label {
	return reservations.Label{Installation: installation, Service: c.Service, Index: c.Index, Generation: c.Generation, Claim: c.ID}
}

// Active reports whether the claim is still on its way to running, or runs.
func (c *Claim) Active() bool { return c.Phase == Init || c.Phase == Reserved || c.Phase == Launched }

// Ready reports whether clients should be sent to the claim's task.
func (c *Claim) Ready() bool {
	return c.Phase == Launched && c.Task.State == Running && c.Task.Ready && !c.Task.Unreachable && c.Task.Stop == ""
}

// NeverStarted reports whether Mesos refused every launch. A launch whose fate
// is unknown may have started.
func (c *Claim) NeverStarted() bool { return !c.HasRun && c.Refusals == c.Launches }

// MayHoldData reports whether a task can have written to a volume of the claim.
func (c *Claim) MayHoldData() bool {
	return c.Placement != nil && len(c.Placement.Volumes) > 0 && !c.NeverStarted()
}

// Validate checks that a claim read from outside is one that the moves can produce.
func (c *Claim) Validate() error {
	_, known := moves[c.Phase]
	switch {
	case c.ID == "" || c.Service == "" || c.Index < 0 || c.Generation < 1 || len(c.History) == 0:
		return errors.New("it lacks an id, service, index, generation or history")
	case !known:
		return fmt.Errorf("%q is not a phase", c.Phase)
	case c.Placement == nil && (c.Phase == Reserved || c.Task != nil || len(c.Pending) > 0):
		return fmt.Errorf("it is %s with no placement", c.Phase)
	case c.Phase == Init && c.Placement != nil:
		return errors.New("it is Init with a placement")
	case c.Phase == Launched && c.Task == nil:
		return errors.New("it is Launched with no task")
	case c.Phase == Reserved && c.Task.Live():
		return errors.New("it is Reserved with a live task")
	case c.Refusals > c.Launches, c.Task.Live() && c.Refusals == c.Launches:
		// It would pass for a claim that never started, and so holds no data.
		return fmt.Errorf("its task does not match %d launches and %d refusals", c.Launches, c.Refusals)
	case c.Active() == (c.Finish != nil):
		return fmt.Errorf("its finish does not match the phase %s", c.Phase)
	case c.Active() && c.Released, c.Phase == Unreserved && !c.Released:
		return fmt.Errorf("released is %t in the phase %s", c.Released, c.Phase)
	}
	return nil
}
