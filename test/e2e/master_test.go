package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/devmesos"
)

func TestTheMasterIsAwayOrRestarts(t *testing.T) {
	t.Parallel()
	r := startRig(t, devmesos.Config{Agents: devmesos.DefaultAgents(2), Quick: true})
	must(t, r.mesos.StopMaster(t.Context()))
	r.startScheduler()
	r.apply(keeper("db", 2))
	r.awaitStatus("not connected to Mesos", r.master, "db: 0 of 2 ready")
	must(t, r.mesos.StartMaster(t.Context()))
	before := r.awaitReady("db", 2)
	framework := r.awaitCalm().Framework

	t.Log("what is asked for or happens meanwhile is seen to afterwards")
	must(t, r.mesos.StopMaster(t.Context()))
	r.awaitStatus("not connected to Mesos", "tasks run on", "db: 2 of 2 ready")
	contains(t, r.expect(1, "", "recover", "--yes"), "not connected")
	contains(t, r.expect(1, "", "scale", "db", "3", "--wait", "--timeout", "1s"), "the command stands", "not connected to Mesos")
	r.checkLaunches(1, before...)
	r.crash(before[0])
	must(t, r.mesos.StartMaster(t.Context()))
	after := r.awaitReady("db", 3, before[0])
	// Until its agent is back, the master shows nothing of an instance that ran on.
	r.awaitAgents("agent-1", "agent-2")
	samePlaces(t, before, after[:2])
	r.checkLaunches(2, after[0])
	r.checkLaunches(1, after[1:]...)
	must(t, r.reservedFor(after...))
	if now := r.awaitCalm().Framework; now != framework {
		t.Fatalf("framework %s became %s", framework, now)
	}
}

func TestTheMasterRestartsInTheMiddleOfTheWork(t *testing.T) {
	t.Parallel()
	for _, arrives := range []bool{false, true} {
		t.Run(fmt.Sprint("arrives=", arrives), func(t *testing.T) {
			t.Parallel()
			r := startRig(t, devmesos.Config{Agents: devmesos.DefaultAgents(2), Quick: true})
			tap := startTap(t, r.master)
			r.startScheduler("--master", tap.address)
			r.apply(keeper("bystander", 1), "--wait")
			bystander := r.instances("bystander")
			restart := func() {
				if err := r.mesos.RestartMaster(t.Context()); err != nil {
					t.Error(err)
				}
			}

			sprung := tap.set(t, mesos.Offer_Operation_RESERVE, arrives, restart)
			r.apply(keeper("db", 4))
			sprung()
			db := r.awaitReady("db", 4)
			r.awaitAgents("agent-1", "agent-2")
			r.checkUntouched(slices.Concat(bystander, db)...)

			sprung = tap.set(t, mesos.Offer_Operation_DESTROY, arrives, restart)
			r.run("delete", "db", "--purge", "--yes", "--wait")
			sprung()
			r.awaitAgents("agent-1", "agent-2")
			r.checkUntouched(bystander...)
			r.checkDestroyed(db...)
		})
	}
}

func (r *rig) awaitAgents(hosts ...string) {
	r.tb.Helper()
	for _, host := range hosts {
		must(r.tb, r.mesos.AwaitAgent(r.tb.Context(), host))
	}
}

// This one goes through `berth dev fault`, as a person would.
func TestFaultsByHandAndARemovedFramework(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "1", "--quick")
	fault := func(args ...string) { t.Helper(); d.run(append([]string{"dev", "fault"}, args...)...) }
	d.apply(keeper("db", 1), "--wait")
	first := d.instances("db")
	contains(t, d.expect(1, "", "dev", "fault", "kill-agent", "agent-9"), "agent-9")
	contains(t, d.expect(1, "", "dev", "fault", "start-etcd"), "etcd is running")
	contains(t, d.expect(1, "", "reregister", "--yes"), "has not removed")

	fault("stop-etcd")
	d.awaitStatus("Leader: none", "etcd", "db: 1 of 1 ready")
	fault("reboot-agent", "agent-1")
	fault("start-etcd")
	second := d.awaitReady("db", 1, first...)
	d.checkLaunches(2, second...)

	old := d.awaitCalm().Framework
	fault("teardown", old)
	d.awaitStatus("removed framework "+old, "berth reregister", "db: 0 of 1 ready")
	d.awaitDeath(d.pids(first[0])[1])
	contains(t, d.expect(1, "", "reregister"), "Every volume is kept", "--yes")
	d.run("reregister", "--yes")
	third := d.awaitReady("db", 1, second...)
	samePlaces(t, first, third)
	d.checkLaunches(3, third...)
	must(t, d.reservedFor(third...))
	if now := d.awaitCalm().Framework; now == old {
		t.Fatal("the framework kept its ID")
	}
}

// startGuardedRig has one agent, and a master that wants credentials.
func startGuardedRig(t *testing.T, acls devmesos.ACLs) *rig {
	r := startRig(t, devmesos.Config{Agents: devmesos.DefaultAgents(1), ACLs: acls, Credentials: map[string]string{"storage": "s", observer: "o"}})
	r.user = r.with("BERTH_PRINCIPAL=storage", "BERTH_SECRET=s")
	return r
}

func TestADeniedReserveIsExplainedAndBacksOff(t *testing.T) {
	t.Parallel()
	r := startGuardedRig(t, devmesos.ACLs{DenyReserve: []string{"storage"}})
	r.startScheduler()
	r.apply(keeper("db", 1))
	r.awaitBackoff("RESERVE", "authorized")
	r.checkNothingReserved()
	r.run("delete", "db", "--wait")
	r.awaitReady("db", 0)

	var tries []time.Time
	for _, e := range decode[[]struct {
		event
		At time.Time
	}](t, r.run("events", "db", "-o", "json")) {
		if e.Phase == "Launched" {
			tries = append(tries, e.At)
		}
	}
	if len(tries) < 3 {
		t.Fatalf("the tries were at %v", tries)
	}
	for n := 2; n < len(tries); n++ {
		if least := time.Second << (n - 2); tries[n].Sub(tries[n-1]) < least {
			t.Fatalf("try %d came within %s of the one before: %v", n+1, least, tries)
		}
	}
}

func TestHiddenRoles(t *testing.T) {
	t.Parallel()
	r := startGuardedRig(t, devmesos.ACLs{HideRoles: []string{"storage"}})
	r.startScheduler()
	r.apply(keeper("db", 2))
	r.awaitStatus("nothing is placed", "view_roles", "--new", "db: 0 of 2 ready")
	contains(t, r.expect(1, "", "recover", "--yes"), "cannot see")
	r.checkNothingReserved()

	r.handOver("--new")
	before := r.awaitReady("db", 2)
	r.awaitStatus("working from offers alone")

	t.Log("--new is needed only once, and an audit that shows nothing is not believed")
	r.handOver()
	r.awaitStatus("working from offers alone")
	r.run("restart", "db-0", "--wait")
	r.canary(1)
	samePlaces(t, before, r.instances("db"))
	r.checkLaunches(2, before[0])
	r.checkLaunches(1, before[1])
	must(t, r.reservedFor(before...))
	r.run("delete", "db", "--purge", "--yes", "--wait")
	r.checkNothingReserved()
}
