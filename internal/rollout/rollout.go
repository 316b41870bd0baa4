// Package rollout decides which tasks of a service restart for its latest revision.
package rollout

import (
	"time"

	"github.com/berth/berth/statemachine"
)

// Settle is how long a new task must stay ready before the next one stops, so
// that a revision which starts and then crashes takes down one instance only.
const Settle = 2 * time.Second

// Step is what to do now.
type Step struct {
	// Stop are the claims whose tasks are to be restarted.
	Stop []*statemachine.Claim
	// Left counts the old tasks that are not yet told to stop.
	Left int
	// Blocker is an instance that must be ready first.
	Blocker *statemachine.Claim
	// Again is when to look again even if nothing changes.
	Again time.Time
}

// Outdated reports whether the claim's task predates the revision and is not yet told to stop.
func Outdated(c *statemachine.Claim, revision int) bool {
	return c.Phase == statemachine.Launched && c.Task.Live() && c.Task.Stop == "" && c.Task.Revision < revision
}

// Next restarts ready tasks one at a time, and only while all other placed
// instances are ready. An old task that is not ready serves nobody, so it goes
// at once: that is how a good revision replaces a broken one.
func Next(claims []*statemachine.Claim, revision int, now time.Time) Step {
	var step Step
	var candidate *statemachine.Claim
	for _, c := range claims {
		if c.Phase != statemachine.Reserved && c.Phase != statemachine.Launched {
			continue
		}
		switch old := Outdated(c, revision); {
		case old && c.Ready():
			step.Left++
			if candidate == nil {
				candidate = c
			}
		case old && c.Task.Unreachable:
			// It may well be serving, and a kill would wait for its return, whatever else is down then.
			step.Left, step.Blocker = step.Left+1, c
		case old:
			step.Stop, step.Blocker = append(step.Stop, c), c
		case !c.Ready():
			step.Blocker = c
		case now.Before(c.Task.ReadySince.Add(Settle)):
			step.Blocker, step.Again = c, c.Task.ReadySince.Add(Settle)
		}
	}
	if candidate != nil && step.Blocker == nil {
		step.Stop, step.Left = append(step.Stop, candidate), step.Left-1
	}
	return step
}
