package rollout

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/statemachine"
)

const latest = 2

var now = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// claim has a ready task of the latest revision, unless its traits say otherwise.
func claim(index int, traits string) *statemachine.Claim {
	c := &statemachine.Claim{Instance: statemachine.Instance{Service: "ledger", Index: index}, Phase: statemachine.Launched,
		Task: &statemachine.Task{State: statemachine.Running, Revision: latest, Ready: true, ReadySince: now.Add(-Settle)}}
	for trait := range strings.FieldsSeq(traits) {
		switch trait {
		case "old":
			c.Task.Revision--
		case "unready":
			c.Task.Ready = false
		case "fresh":
			c.Task.ReadySince = now.Add(-time.Second)
		case "stopping":
			c.Task.Stop = "restart"
		case "unreachable":
			c.Task.Unreachable = true
		case "Init", "Reserved", "Finished":
			c.Phase, c.Task = statemachine.Phase(trait), nil
		}
	}
	return c
}

func TestNext(t *testing.T) {
	const none = -1
	for _, test := range []struct {
		name          string
		claims        []string
		stop          []int
		left, blocker int
		again         time.Time
	}{
		{name: "all are current", claims: []string{"", ""}, blocker: none},
		{name: "one at a time, in order", claims: []string{"", "old", "old"}, stop: []int{1}, left: 1, blocker: none},
		{name: "not while one stops", claims: []string{"old stopping", "old"}, left: 1},
		{name: "not while one has no task", claims: []string{"Reserved", "old"}, left: 1},
		{name: "not while a new one is unready", claims: []string{"unready", "old"}, left: 1},
		{name: "not until a new one has settled", claims: []string{"fresh", "old"}, left: 1, again: now.Add(Settle - time.Second)},
		{name: "unready old ones go at once", claims: []string{"old", "old unready", "old unready"}, stop: []int{1, 2}, left: 1, blocker: 2},
		{name: "an unreachable one may be serving", claims: []string{"old unreachable", "old"}, left: 2},
		{name: "unplaced and finished ones block nothing", claims: []string{"Init", "Finished", "old"}, stop: []int{2}, blocker: none},
	} {
		t.Run(test.name, func(t *testing.T) {
			var claims []*statemachine.Claim
			for i, traits := range test.claims {
				claims = append(claims, claim(i, traits))
			}
			step := Next(claims, latest, now)
			var stop []int
			for _, c := range step.Stop {
				stop = append(stop, c.Index)
			}
			blocker := slices.Index(claims, step.Blocker)
			if !slices.Equal(stop, test.stop) || step.Left != test.left || blocker != test.blocker || !step.Again.Equal(test.again) {
				t.Errorf("stops %v, leaves %d, waits for %d until %v; want %v, %d, %d and %v",
					stop, step.Left, blocker, step.Again, test.stop, test.left, test.blocker, test.again)
			}
		})
	}
}
