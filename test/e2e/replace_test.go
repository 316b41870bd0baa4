package e2e

import (
	"slices"
	"testing"
)

func TestAPurgeWaitsForItsHostsOrIsGivenUp(t *testing.T) {
	t.Parallel()
	r, db := startSpread(t, 3, 3)
	awaited, abandoned := db[1], db[2]
	pid := r.pids(abandoned)[0]
	r.cutOff(awaited, abandoned)
	contains(t, r.expect(1, "", "purge", "db", "--give-up", "--yes"), "no release that waits")
	r.run("delete", "db", "--purge", "--yes")
	r.await("db", "db-0 is gone", func(now []instance) bool { return len(now) == 2 })
	r.checkDestroyed(db[0])
	contains(t, r.expect(1, "", "purge", "db", "--wait", "--timeout", "1s"), awaited.Host, abandoned.Host, "berth purge --give-up "+abandoned.Claim)

	contains(t, r.expect(1, "", "purge", "--give-up", abandoned.Claim), "may stay there", "--yes")
	r.run("purge", "--give-up", abandoned.Claim, "--yes", "--wait")
	r.reconnect(awaited)
	r.awaitReady("db", 0)
	r.checkNothingReserved()
	r.checkDestroyed(awaited)
	r.checkLaunches(1, abandoned)

	t.Log("what was given up is freed when its host is seen again")
	r.reconnect(abandoned)
	r.handOver()
	r.awaitDeath(pid)
	eventually(t, func() error { return r.reservedFor() })
	r.awaitCalm()
	r.canary(3)
	r.checkDestroyed(abandoned)
}

func TestAReplacedTaskIsKilledWhenItResurfaces(t *testing.T) {
	t.Parallel()
	r, db := startSpread(t, 2, 1)
	old := db[0]
	r.cutOff(old)
	contains(t, r.expect(2, "", "replace", "db", "--yes"), "one instance at a time")
	r.run("replace", "db-0", "--yes", "--wait")
	fresh := r.successor(old)
	r.checkLaunches(1, old, fresh)

	r.reconnect(old)
	r.awaitDeath(r.pids(old)[0])
	r.awaitStatus("its data is kept until purged")
	r.canary(2)
	must(t, r.reservedFor(old, fresh))
	r.run("purge", old.Claim, "--yes", "--wait")
	r.checkUntouched(fresh)
	r.checkDestroyed(old)
}

func TestReplaceAfterActsOnOneLostHostAndNotOnMost(t *testing.T) {
	t.Parallel()
	r, db := startSpread(t, 4, 3)

	// The timer is set only now: of two hosts that fail together, one is noticed first.
	r.cutOff(db[0], db[1])
	r.apply(keeper("db", 3, unique, "replaceAfter: 1s"), "--yes")
	r.awaitStatus("replaceAfter does not act while half of the instances or more are out of touch")
	// This retention began later and is no shorter, so replaceAfter is overdue when it ends.
	r.apply(keeper("clock", 2, unique, "retain: 1s"), "--wait")
	r.run("delete", "clock", "--yes")
	r.awaitReady("clock", 0)
	samePlaces(t, db, r.instances("db"))

	r.reconnect(db[1])
	fresh := r.successor(db[0])
	if slices.ContainsFunc(db, func(i instance) bool { return i.Host == fresh.Host }) {
		t.Fatalf("db-0 went to %s", fresh.Host)
	}
	r.checkUntouched(fresh, db[1], db[2])
	contains(t, r.run("events", "db"), db[0].Host+" has been out of touch for 1s")

	r.reconnect(db[0])
	r.awaitDeath(r.pids(db[0])[0])
	must(t, r.reservedFor(append(db, fresh)...))
}
