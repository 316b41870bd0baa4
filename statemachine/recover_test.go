package statemachine

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestRecoveryKeepsTheDataSafe(t *testing.T) {
	all := map[string]step{
		"hold":      func(c *Claim) error { c.Hold(noon); return nil },
		"adopt":     func(c *Claim) error { c.Adopt(noon); return nil },
		"supersede": func(c *Claim) error { c.Supersede(noon); return nil },
		"abandon":   func(c *Claim) error { return c.GiveUp(noon) },
		"same task": func(c *Claim) error { return c.CatchUp(max(c.Launches, 1), noon) },
		"new task":  func(c *Claim) error { return c.CatchUp(c.Launches+2, noon) },
	}
	maps.Copy(all, steps)
	names := rapid.SampledFrom(slices.Sorted(maps.Keys(all)))
	rapid.Check(t, func(t *rapid.T) {
		c := after(t, rapid.SampledFrom([][]string{nil, {"place", "launch", "dropped"}, {"place", "launch", "delete", "release"}}).Draw(t, "start")...)
		for _, name := range rapid.SliceOfN(names, 10, 30).Draw(t, "steps") {
			was := stored(t, c)
			err := all[name](c)
			for rule, broken := range map[string]bool{
				"an error changes nothing":     err != nil && !cmp.Equal(was, c),
				"the claim is valid":           c.Validate() != nil,
				"only Release sets released":   c.Released != was.Released && (name != "release" || was.Released),
				"data is not forgotten":        was.HasRun && !c.HasRun,
				"no ID is used twice":          c.Launches < was.Launches || c.Operations < was.Operations,
				"a tombstone stays one":        was.Phase == Unreserved && c.Phase != Unreserved,
				"giving up confirms nothing":   name == "abandon" && err == nil && c.Cleared(),
				"a held volume counts as used": name == "hold" && c.Placement != nil && !c.MayHoldData(),
			} {
				if broken {
					t.Fatalf("%q breaks the rule that %s:\n%s", name, rule, cmp.Diff(was, c))
				}
			}
		}
	})
}

func TestALabelIsEnoughToRecoverAClaim(t *testing.T) {
	lost := after(t, "place", "RESERVE")
	c := Recovered(lost.Label("berth"), placement(), noon)
	if c.Validate() != nil || c.Label("berth") != lost.Label("berth") || !c.Held || !c.MayHoldData() || c.Cleared() {
		t.Errorf("recovered as %+v: %v", c, c.Validate())
	}
	if id := c.Send(OpReserve, false); id == lost.Pending[0].ID {
		t.Errorf("%s is used again", id)
	}
}

func TestAdoptingRestartsARetention(t *testing.T) {
	c, later := after(t, "place", "delete"), noon.Add(time.Hour)
	c.Hold(noon)
	c.Adopt(later)
	c.Adopt(later.Add(time.Hour))
	if c.Held || !c.Finish.At.Equal(later) {
		t.Errorf("held is %t, and it finished at %s", c.Held, c.Finish.At)
	}
}
