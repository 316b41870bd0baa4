package statemachine_test

import (
	"fmt"
	"time"

	"github.com/berth/berth/statemachine"
)

// A claim's whole life. A scheduler stores the claim after each change, and
// only then calls Mesos.
func Example() {
	now := time.Now()
	c := statemachine.New("9f2c", statemachine.Instance{Service: "ledger"}, 1, now, "it was applied")
	try := func(err error) {
		if err != nil {
			fmt.Println(err)
		}
	}

	try(c.Place(statemachine.Placement{Host: "db1"}, now))
	reserve := c.Send(statemachine.OpReserve, true)
	try(c.Launch(1, false, now))
	c.Settle(reserve, statemachine.ResultApplied)
	c.Hear(statemachine.News{State: statemachine.Running, Started: true}, now)

	try(c.End(statemachine.Deleted, now))
	c.Hear(statemachine.News{State: statemachine.Ended, Outcome: statemachine.Interrupted}, now)
	try(c.Unreserve(now)) // too early: deleting keeps the data

	try(c.Release())
	c.Settle(c.Send(statemachine.OpUnreserve, true), statemachine.ResultApplied)
	try(c.Unreserve(now))

	for _, move := range c.History {
		fmt.Printf("%s: %s\n", move.To, move.Why)
	}
	// Output:
	// a claim cannot go from Finished to Unreserved: its release is not recorded and confirmed
	// Init: it was applied
	// Reserved: an offer from db1 fits
	// Launched: task ledger-0.9f2c.1
	// Finished: deleted
	// Unreserved: Mesos holds nothing of it
}
