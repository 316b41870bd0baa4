package conformance

import (
	"net/http"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

func TestNewMasterIsSilentUntilTheAgentIsBack(t *testing.T) {
	c := start(t, quick)
	old, agent := c.service()
	stale := old.offerOf()
	c.must(c.StopMaster(c.context()))
	old.awaitEnd()
	_, err := try(old.callRequest(reviveCall()))
	check(t, "a call to the stopped master fails", err != nil, true)
	c.cause(c.FreezeAgent)
	c.must(c.StartMaster(c.context()))
	check(t, "a call before subscribing", old.status(reviveCall()), http.StatusBadRequest)

	f := c.subscribe(succeeding(old))
	f.reconciles("t", &agent, silence)
	f.reconciles("t", nil, silence)
	f.reconciles("t", &mesos.AgentID{Value: "invented"}, "UNKNOWN")
	f.reconcilesImplicitly(silence)
	f.kill("t", agent)
	check(t, "the answer to KILL", f.answer("t"), silence)
	check(t, "an operation", f.reconcileOperation("invented", &agent), "RECOVERING")
	check(t, "an operation with no agent", f.reconcileOperation("invented", nil), "UNKNOWN")
	agents := c.view(master.Call_GET_AGENTS).GetAgents
	check(t, "registered and recovered agents", []int{len(agents.Agents), len(agents.RecoveredAgents)}, []int{0, 1})

	c.cause(c.ThawAgent)
	check(t, "the agent", f.offerOf().AgentID, agent)
	f.none("update", updateOf("t"))
	f.reconciles("t", &agent, "RUNNING") // The KILL was forgotten.
	f.reconcilesImplicitly("RUNNING")
	f.accept(stale, reserve("late", cpus()), launch("late", plain(), "true"))
	f.feedback("late", "ERROR")
	f.expect("late", "DROPPED/INVALID_OFFERS/master")
	c.holds(wholeClaim...)
}

func TestNewMasterLearnsOfAFrameworkFromItsTasks(t *testing.T) {
	c := start(t, quick)
	old, _ := c.service(func(f *framework) { f.info.FailoverTimeout = new(0.0) })
	c.must(c.RestartMaster(c.context()))
	c.cause(c.AwaitAgent)
	seen := c.view(master.Call_GET_FRAMEWORKS).GetFrameworks.Frameworks[0]
	check(t, "the framework", seen.FrameworkInfo.ID, old.info.ID)
	check(t, "active, connected, recovered", []bool{seen.Active, seen.Connected, seen.Recovered}, []bool{false, false, true})
	check(t, "a call before subscribing", old.status(reviveCall()), http.StatusForbidden)
	// No failover timeout runs for a framework that this master has never seen connected.
	c.subscribe(succeeding(old)).reconcilesImplicitly("RUNNING")
}

func TestUnacknowledgedFeedbackOutlivesTheMaster(t *testing.T) {
	c := start(t, quick)
	old := c.subscribe(manualAcks)
	offer := old.offer()
	old.accept(offer, reserve("acknowledged", cpus()), reserve("pending", disk()))
	old.ack(old.feedback("acknowledged", "FINISHED+"))
	pending := old.feedback("pending", "FINISHED+")
	// The agent has read the acknowledgement once it has answered something later.
	old.accept(old.offerOf(bareClaim...), create("later", volume()))
	old.feedback("later", "FINISHED+")

	c.must(c.StopMaster(c.context()))
	c.cause(c.FreezeAgent)
	c.must(c.StartMaster(c.context()))
	f := c.subscribe(succeeding(old), manualAcks)
	c.cause(c.ThawAgent)
	check(t, "the UUID", f.feedback("pending", "FINISHED+").UpdateOperationStatus.Status.UUID, pending.UpdateOperationStatus.Status.UUID)
	c.await("the master knows the operation", func() bool { return f.reconcileOperation("pending", &offer.AgentID) == "FINISHED" })
	check(t, "the acknowledged one", f.reconcileOperation("acknowledged", &offer.AgentID), "UNKNOWN")
}

func TestCheckResultOutlivesAgentAndMaster(t *testing.T) {
	c := start(t, quick)
	old := c.subscribe()
	offer := old.offer()
	old.accept(offer, launch("t", plain(), "sleep 600", checkedBy(commandCheck("exit 7"))))
	old.expect("t", starting, running, checked)
	c.must(c.StopMaster(c.context()))
	c.cause(c.KillAgent)
	c.must(c.StartMaster(c.context()))
	c.cause(c.StartAgent)
	f := c.subscribe(succeeding(old))
	f.ask("t", &offer.AgentID)
	check(t, "the result", result(f.take("the answer", answerAbout("t"))), "exit 7")
}

func TestUnreachableAgentStaysSoUnderANewMaster(t *testing.T) {
	c := start(t, quick)
	old, agent := c.service()
	c.cause(c.FreezeAgent)
	old.expect("t", unreachable)
	c.must(c.RestartMaster(c.context()))
	f := c.subscribe(succeeding(old))
	f.reconciles("t", &agent, "UNREACHABLE")
	c.cause(c.ThawAgent)
	f.expect("t", returned)
}

func TestAgentMarkedGoneBeforeItIsBackStaysSilent(t *testing.T) {
	c := start(t)
	old, agent := c.service()
	c.must(c.StopMaster(c.context()))
	c.cause(c.KillAgent)
	c.must(c.StartMaster(c.context()))
	f := c.subscribe(succeeding(old))
	c.cause(c.MarkAgentGone)
	f.reconciles("t", &agent, silence)
	f.none("FAILURE", ofType(scheduler.Event_FAILURE))
	c.must(c.RestartMaster(c.context()))
	c.subscribe(succeeding(old)).reconciles("t", &agent, "GONE_BY_OPERATOR")
}
