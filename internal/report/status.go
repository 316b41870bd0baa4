// Package report turns the state into what `berth status` shows. Its JSON is
// part of the API.
package report

import (
	"time"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

// Status is the installation, or one service of it.
type Status struct {
	// Leader is empty while no replica leads.
	Leader string `json:"leader"`
	// Stale is set if no leader answered, and this is a replica's copy of the store.
	Stale     bool                     `json:"stale,omitempty"`
	Framework statemachine.FrameworkID `json:"framework"`
	// Problems are those of the installation as a whole.
	Problems []string  `json:"problems"`
	Services []Service `json:"services"`
	Orphans  []Orphan  `json:"orphans"`
}

// Service is a service, or a name that only claims still carry.
type Service struct {
	Name     string    `json:"name"`
	Kind     spec.Kind `json:"kind,omitempty"`
	Revision int       `json:"revision"`
	Deleted  bool      `json:"deleted,omitempty"`
	Paused   bool      `json:"paused,omitempty"`

	// Wanted counts instances, and Ready, Succeeded and Failed those of them that are.
	Wanted    int `json:"wanted"`
	Ready     int `json:"ready"`
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
	// Releasing counts the claims that are released and not yet Unreserved.
	Releasing int `json:"releasing,omitempty"`
	// Settled is set once what was asked for holds, but for releases that wait for a host.
	Settled bool     `json:"settled"`
	Notices []string `json:"notices,omitempty"`

	// Instances has every claim that is not yet Unreserved.
	Instances []Instance `json:"instances"`
}

// Instance is one claim of an instance.
type Instance struct {
	Name       string               `json:"name"`
	Claim      statemachine.ClaimID `json:"claim"`
	Generation int                  `json:"generation"`
	Phase      statemachine.Phase   `json:"phase"`
	Since      time.Time            `json:"since"`
	Ready      bool                 `json:"ready"`
	Host       string               `json:"host"`
	Address    string               `json:"address"`
	// Task is empty unless one may be alive.
	Task      statemachine.TaskID    `json:"task"`
	TaskState statemachine.TaskState `json:"taskState,omitempty"`
	Launches  int                    `json:"launches"`
	Ports     map[string]uint16      `json:"ports"`
	Volumes   []Volume               `json:"volumes"`

	Waiting  statemachine.Wait  `json:"waiting,omitzero"`
	Finished statemachine.Cause `json:"finished,omitempty"`
	// LastFailure says how the latest task ended, if it failed.
	LastFailure string `json:"lastFailure,omitempty"`
	Held        bool   `json:"held,omitempty"`
	Released    bool   `json:"released,omitempty"`
}

// Volume is a persistent volume of a claim.
type Volume struct {
	Name string                `json:"name"`
	ID   string                `json:"id"`
	Size reservations.MiB      `json:"sizeMiB"`
	Type reservations.DiskType `json:"type"`
}

// Orphan is a claim that Mesos has and the store does not.
type Orphan struct {
	Instance   string                 `json:"instance"`
	Claim      statemachine.ClaimID   `json:"claim"`
	Generation int                    `json:"generation"`
	Host       string                 `json:"host"`
	Task       statemachine.TaskID    `json:"task"`
	Resources  reservations.Resources `json:"resources"`
}
