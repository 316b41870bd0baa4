// Package spec reads service files and holds what they declare.
package spec

import (
	"time"

	"github.com/berth/berth/reservations"
)

// Service is one declared service with every default filled in, so that a
// later change of defaults alters nothing that is stored. Its JSON is itself a
// service file.
type Service struct {
	Name      string            `json:"name"`
	Kind      Kind              `json:"kind"`
	Instances int               `json:"instances"`
	Command   string            `json:"command"`
	Env       map[string]string `json:"env,omitempty"`
	Resources Resources         `json:"resources"`
	Volumes   []Volume          `json:"volumes,omitempty"`
	Ports     []Port            `json:"ports,omitempty"`
	Ready     *Check            `json:"ready,omitempty"`
	Health    *Health           `json:"health,omitempty"`
	Placement []Constraint      `json:"placement,omitempty"`
	KillGrace Duration          `json:"killGrace"`
	// Retain is how long a Finished claim keeps its data; nil is until purged.
	Retain *Duration `json:"retain,omitempty"`
	// ReplaceAfter is how long a host may be out of touch before its instance starts empty elsewhere; 0 is for ever.
	ReplaceAfter Duration `json:"replaceAfter,omitempty"`
}

// Kind says what the end of a task means.
type Kind string

// The kinds of service.
const (
	KindService Kind = "service" // relaunched whenever it ends
	KindJob     Kind = "job"     // runs once to the end
)

// Resources is what one instance reserves besides its volumes and ports.
type Resources struct {
	CPUs   reservations.Amount
	Memory Size
	Disk   Size // scratch space in the sandbox
	// Other holds gpus and any further agent resource, by its Mesos name.
	Other map[string]Request
}

// Request asks for a quantity of a resource, or for named items of a set.
// Exactly one field is set. A quantity of a set is a count of its items.
type Request struct {
	Amount reservations.Amount
	Items  []string
}

// Volume is a persistent volume, seen by the task as ./Name.
type Volume struct {
	Name string                `json:"name"`
	Size Size                  `json:"size"`
	Type reservations.DiskType `json:"type"`
}

// Port is a reserved host port. Without a number, any free one is taken.
type Port struct {
	Name   string `json:"name"`
	Number uint16 `json:"number,omitempty"`
}

// Check is a readiness check. Exactly one of Command, TCP and HTTP is set.
type Check struct {
	Command  string     `json:"command,omitempty"`
	TCP      string     `json:"tcp,omitempty"` // a port's name
	HTTP     *HTTPCheck `json:"http,omitempty"`
	Interval Duration   `json:"interval"`
	Timeout  Duration   `json:"timeout"`
}

// HTTPCheck passes on a status from 200 to 399.
type HTTPCheck struct {
	Port string `json:"port"` // a port's name
	Path string `json:"path"`
}

// Health is a check whose repeated failure kills the task.
type Health struct {
	Check
	// Grace is how long after the start failures do not count.
	Grace    Duration `json:"grace"`
	Failures int      `json:"failures"`
}

// Constraint is a placement rule, written field:OPERATOR.
type Constraint struct {
	Field    string
	Operator Operator
}

// Operator is how a Constraint compares its field.
type Operator string

// Unique allows one instance for each value of the field.
const Unique Operator = "UNIQUE"

// Size is an amount of memory or disk, written like 256MiB.
type Size reservations.MiB

// Duration is a span of time, written like 30s.
type Duration time.Duration
