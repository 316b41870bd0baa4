package state

import (
	"slices"
	"testing"
)

func TestResumingOneInstanceLeavesTheOthersPaused(t *testing.T) {
	paused := Service{Paused: true}
	paused.Instances = 3
	first := paused.Resumed(1)
	second := first.Resumed(0)
	if first.Paused || !slices.Equal(first.PausedInstances, []int{0, 2}) || !slices.Equal(second.PausedInstances, []int{2}) {
		t.Errorf("paused are %v (all: %t), and then %v; want 0 and 2, and then 2", first.PausedInstances, first.Paused, second.PausedInstances)
	}
	if !paused.Pauses(1) {
		t.Error("the original changed")
	}
}
