package conformance

import (
	"syscall"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	unreachable = "UNREACHABLE/AGENT_REMOVED/master"
	lost        = "LOST/AGENT_REMOVED/master"
	rebooted    = "FAILED/EXECUTOR_TERMINATED/agent+"
)

var isFailure = ofType(scheduler.Event_FAILURE)

// crash kills a task's process behind Mesos's back.
func (c *cluster) crash(name string) {
	c.t.Helper()
	c.must(syscall.Kill(c.pid(name), syscall.SIGKILL))
	c.awaitDeath(name)
}

func TestAgentBackInTimeKeepsItsTask(t *testing.T) {
	c := start(t)
	f, agent := c.service()
	offer := f.offerOf()
	c.cause(c.KillAgent)
	f.rescinded(offer)
	f.reconciles("t", &agent, "RUNNING")
	check(t, "active while down", c.view(master.Call_GET_AGENTS).GetAgents.Agents[0].Active, false)
	c.holds(wholeClaim...)

	c.cause(c.StartAgent)
	check(t, "the agent", f.offerOf().AgentID, agent)
	f.reconciles("t", &agent, "RUNNING")
	f.none("update", updateOf("t"))
	f.none("FAILURE", isFailure)
	check(t, "the task lives", c.alive("t"), true)
}

func TestKillWaitsForADisconnectedAgent(t *testing.T) {
	c := start(t)
	f, agent := c.service()
	offer := f.offerOf()
	c.cause(c.KillAgent)
	f.rescinded(offer)
	f.kill("t", agent)
	f.none("update", updateOf("t"))
	c.cause(c.StartAgent)
	f.expect("t", killing, killed)
}

func TestTaskThatEndsWhileItsAgentIsDown(t *testing.T) {
	c := start(t)
	f, _ := c.service()
	c.cause(c.KillAgent)
	c.crash("t")
	c.cause(c.StartAgent)
	f.expect("t", failed)
	f.findsData()
}

func TestTasksWithoutCheckpointingDieWithTheAgent(t *testing.T) {
	c := start(t)
	f, agent := c.service(func(f *framework) { f.info.Checkpoint = new(false) })
	c.cause(c.KillAgent)
	f.expect("t", "LOST/AGENT_DISCONNECTED/master")
	c.awaitDeath("t")
	c.cause(c.StartAgent)
	check(t, "the agent", f.findsData(), agent)
}

func TestReboot(t *testing.T) {
	c := start(t)
	f, agent := c.service()
	c.cause(c.RebootAgent)
	check(t, "the task lives", c.alive("t"), false)
	f.expect("t", rebooted)
	check(t, "the agent", f.findsData(), agent)
	f.none("FAILURE", isFailure)
}

func TestReturningAgentRepeatsItsUpdate(t *testing.T) {
	c := start(t)
	f := c.subscribe(manualAcks)
	f.accept(f.offer(), launch("t", plain(), "sleep 600"))
	first := f.expect("t", starting)
	c.cause(c.RebootAgent)
	back := time.Now()
	check(t, "the UUID", f.expect("t", starting, starting).Update.Status.UUID, first.Update.Status.UUID)
	check(t, "both came before the 10-second retry", time.Since(back) < 10*time.Second, true)
}

func TestSlowReboot(t *testing.T) {
	c := start(t, quick)
	f, agent := c.service()
	c.cause(c.PowerOffAgent)
	f.expect("t", unreachable)
	f.failure(agent)
	c.cause(c.StartAgent)
	f.expect("t", "FAILED/AGENT_REREGISTERED/master", rebooted)
	check(t, "the agent", f.findsData(), agent)
}

func TestNewAgentIDOffersTheVolumeOfALiveProcess(t *testing.T) {
	c := start(t)
	f, agent := c.service()
	c.cause(c.RenewAgentID)
	f.expect("t", lost)
	f.failure(agent)
	f.reconciles("t", &agent, "UNKNOWN")
	check(t, "the agent is new", f.findsData() != agent, true)
	check(t, "the old process lives", c.alive("t"), true)
}

func TestLateNewAgentIDLeavesTheTaskUnreachable(t *testing.T) {
	c := start(t, quick)
	f, agent := c.service()
	c.cause(c.KillAgent)
	f.expect("t", unreachable)
	c.cause(c.RenewAgentID)
	check(t, "the agent is new", f.findsData() != agent, true)
	f.reconciles("t", &agent, "UNREACHABLE")
	f.accept(f.offerOf(wholeClaim...), launch("t", plain(), "true"))
	f.expect("t", invalid)
}

func TestLosingAnAgentHidesAnUnacknowledgedEnd(t *testing.T) {
	c := start(t)
	f := c.subscribe(manualAcks)
	f.accept(f.offer(), launch("t", plain(), "true"))
	f.ack(f.expect("t", starting))
	f.ack(f.expect("t", running))
	f.expect("t", finished)
	c.cause(c.RenewAgentID)
	check(t, "the last word", f.take("the master's update", func(e *scheduler.Event) bool {
		return e.Update != nil && e.Update.Status.UUID == nil
	}).Update.Status.GetState(), mesos.TASK_LOST)
}

func TestWipedMetaLosesReservationsButNotFiles(t *testing.T) {
	c := start(t)
	f, agent := c.service()
	c.cause(c.WipeAgentMeta)
	f.expect("t", lost)
	f.failure(agent)
	f.reconciles("t", &agent, "UNKNOWN")
	c.holds()
	check(t, "the old process lives", c.alive("t"), true)
	f.accept(f.offerOf(), reserve("", claim()...), create("", volume()))
	f.findsData()
}
