package e2e

import (
	"slices"
	"testing"

	"github.com/berth/berth/internal/devmesos"
)

// startSpread runs a keeper named db with one instance on each of its first hosts, under a Quick master.
func startSpread(t *testing.T, hosts, instances int) (*rig, []instance) {
	t.Helper()
	r := startRig(t, devmesos.Config{Agents: devmesos.DefaultAgents(hosts), Quick: true})
	r.startScheduler()
	r.apply(keeper("db", instances, unique), "--wait")
	return r, r.instances("db")
}

// cutOff returns once berth knows that the instances' hosts are out of touch.
func (r *rig) cutOff(instances ...instance) {
	r.tb.Helper()
	for _, i := range instances {
		must(r.tb, r.mesos.FreezeAgent(r.tb.Context(), i.Host))
	}
	for _, i := range instances {
		r.awaitStatus(i.Host + " is out of touch")
	}
}

func (r *rig) reconnect(instances ...instance) {
	r.tb.Helper()
	for _, i := range instances {
		must(r.tb, r.mesos.ThawAgent(r.tb.Context(), i.Host))
	}
	for _, i := range instances {
		r.awaitAgents(i.Host)
	}
}

func TestAnAgentRestartsIsCutOffAndReboots(t *testing.T) {
	t.Parallel()
	r, first := startSpread(t, 2, 2)
	victim, ctx := first[0], t.Context()

	must(t, r.mesos.KillAgent(ctx, victim.Host))
	must(t, r.mesos.StartAgent(ctx, victim.Host))
	r.canary(2)
	undisturbed(t, first, r.awaitReady("db", 2))

	t.Log("a partition")
	r.cutOff(victim)
	r.awaitStatus("db: 1 of 2 ready")
	r.canary(1)
	samePlaces(t, first, r.instances("db"))
	r.reconnect(victim)
	undisturbed(t, first, r.awaitReady("db", 2))
	r.checkUntouched(first...)

	t.Log("a reboot")
	must(t, r.mesos.RebootAgent(ctx, victim.Host))
	second := r.awaitReady("db", 2, victim)
	r.checkLaunches(2, victim)

	t.Log("a slow reboot holds up no other instance")
	must(t, r.mesos.PowerOffAgent(ctx, victim.Host))
	r.awaitStatus(victim.Host + " is out of touch")
	r.crash(first[1])
	r.await("db", "db-1 is back", func(now []instance) bool { return now[1].Ready && now[1].Task != first[1].Task })
	must(t, r.mesos.StartAgent(ctx, victim.Host))
	samePlaces(t, first, r.awaitReady("db", 2, second[0]))
	r.checkLaunches(3, victim)
	r.checkLaunches(2, first[1])
	must(t, r.reservedFor(first...))
}

func TestPauseResumeAndRestart(t *testing.T) {
	t.Parallel()
	r, first := startSpread(t, 2, 2)
	r.run("pause", "db", "--wait")
	contains(t, r.expect(1, "", "restart", "db-0"), "paused", "berth resume")
	r.canary(2)
	for _, i := range first {
		if pids := r.pids(i); len(pids) != 1 || alive(pids[0]) {
			t.Fatalf("paused %s has launches %v", i.Name, pids)
		}
	}
	must(t, r.reservedFor(first...))
	r.run("resume", "db-1", "--wait")
	r.awaitStatus("db: 1 of 2 ready", "paused")
	r.run("resume", "db", "--wait")
	r.run("restart", "db", "--wait")
	r.checkLaunches(3, first...)
	before := r.instances("db")

	t.Log("out of touch, the kills wait for the hosts")
	r.cutOff(before...)
	r.run("restart", "db-0")
	contains(t, r.expect(1, "", "pause", "db-1", "--wait", "--timeout", "1s"), before[1].Host+" is out of touch")
	r.checkLaunches(3, first...)
	r.reconnect(before...)
	r.await("db", "db-0 runs anew and db-1 is paused", func(now []instance) bool {
		return now[0].Ready && now[0].Task != before[0].Task && now[1].Task == ""
	})
	r.awaitDeath(r.pids(first[1])[2])
	r.run("resume", "db-1", "--wait")
	r.checkLaunches(4, first...)
	samePlaces(t, first, r.instances("db"))
	must(t, r.reservedFor(first...))
}

func TestANewAgentIDWhileTheOldProcessWrites(t *testing.T) {
	t.Parallel()
	r, first := startSpread(t, 1, 1)
	must(t, r.mesos.RenewAgentID(t.Context(), first[0].Host))
	r.awaitStatus("db: 0 of 1 ready", "locked")
	r.checkUntouched(first...)

	r.crash(first[0])
	samePlaces(t, first, r.awaitReady("db", 1, first...))
	r.checkLaunches(2, first...)
	must(t, r.reservedFor(first...))
}

func TestAVolumeThatIsGoneWaitsForReplace(t *testing.T) {
	t.Parallel()
	r, first := startSpread(t, 1, 1)
	lost := first[0]
	must(t, r.mesos.PowerOffAgent(t.Context(), lost.Host))
	must(t, r.mesos.WipeAgentMeta(t.Context(), lost.Host))
	r.awaitStatus("volume data is gone from "+lost.Host, "berth replace db-0")
	r.handOver()
	r.canary(1)
	r.run("restart", "db-0")
	r.canary(1)
	r.awaitStatus("volume data is gone from " + lost.Host)
	r.checkNothingReserved()

	contains(t, r.expect(1, "", "replace", "db-0"), "will start empty", "volume is gone", "--yes")
	r.run("replace", "db-0", "--yes", "--wait")
	fresh := r.successor(lost)
	r.checkUntouched(fresh)
	if fresh.Volumes[0].ID == lost.Volumes[0].ID || len(r.pids(lost)) != 1 {
		t.Fatal("the lost volume was made again")
	}
	r.run("purge", "db", "--yes", "--wait")
	undisturbed(t, []instance{fresh}, r.instances("db"))
}

// successor waits until another claim of the same instance is ready.
func (r *rig) successor(old instance) instance {
	r.tb.Helper()
	succeeds := func(i instance) bool { return i.Name == old.Name && i.Claim != old.Claim && i.Ready }
	all := r.await("db", old.Name+" is ready on a new claim", func(now []instance) bool { return slices.ContainsFunc(now, succeeds) })
	return all[slices.IndexFunc(all, succeeds)]
}

func TestAnAgentMarkedGoneReturnsWithItsVolume(t *testing.T) {
	t.Parallel()
	r, first := startSpread(t, 2, 1)
	victim := first[0]
	must(t, r.mesos.MarkAgentGone(t.Context(), victim.Host))
	r.awaitStatus("db: 0 of 1 ready", victim.Host+" is")
	r.awaitDeath(r.pids(victim)[0])
	r.canary(1)
	samePlaces(t, first, r.instances("db"))
	r.checkNothingReserved()

	must(t, r.mesos.RenewAgentID(t.Context(), victim.Host))
	samePlaces(t, first, r.awaitReady("db", 1, victim))
	r.checkLaunches(2, victim)
	must(t, r.reservedFor(victim))
}
