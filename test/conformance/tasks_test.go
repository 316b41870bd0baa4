package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/devmesos"
)

func TestHowTasksEnd(t *testing.T) {
	f := start(t).subscribe()
	f.accept(f.offer(), launch("zero", plain(), "true"), launch("three", plain(), "exit 3"), launch("signal", plain(), "kill -9 $$"))
	for task, want := range map[string][2]string{
		"zero":   {finished, "Command exited with status 0"},
		"three":  {failed, "Command exited with status 3"},
		"signal": {failed, "Command terminated with signal Killed"},
	} {
		check(t, "the message of "+task, f.expect(task, starting, running, want[0]).Update.Status.GetMessage(), want[1])
	}
}

func TestTaskGetsItsEnvironmentAndASandbox(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	offer := f.offer()
	f.accept(offer, launch("t", plain(), `echo "$PLAIN $HIDDEN"; echo oops >&2; test "$MESOS_SANDBOX" = "$PWD"`, func(info *mesos.TaskInfo) {
		info.Command.Environment = &mesos.Environment{Variables: []mesos.Environment_Variable{
			{Name: "PLAIN", Value: new("one")},
			{Name: "HIDDEN", Type: mesos.Environment_Variable_SECRET.Enum(),
				Secret: &mesos.Secret{Type: mesos.Secret_VALUE, Value: &mesos.Secret_Value{Data: []byte("two")}}},
		}}
	}))
	f.expect("t", starting, running, finished)
	sandbox := filepath.Join(devmesos.AgentDir(c.cfg.Dir, host), "slaves", offer.AgentID.Value, "frameworks", f.info.ID.Value, "executors", "t", "runs", "latest")
	for name, want := range map[string]string{"stdout": "one two\n", "stderr": "oops\n"} {
		content, err := os.ReadFile(filepath.Join(sandbox, name))
		c.must(err)
		// A real executor writes its own lines there too.
		check(t, name+" has the task's line", hasLine(content, want), true)
	}
}

func hasLine(content []byte, line string) bool {
	return slices.Contains(slices.Collect(strings.Lines(string(content))), line)
}

func TestInvalidTasks(t *testing.T) {
	f := start(t).subscribe()
	bad := []mesos.Offer_Operation{
		launch("no resources", nil, "true"),
		launch("too large", []mesos.Resource{scalar("cpus", 5)}, "true"),
		launch("a/slash", plain(), "true"),
		launch("no command", plain(), "", func(info *mesos.TaskInfo) { info.Command = nil }),
		launch("another agent", plain(), "true", func(info *mesos.TaskInfo) { info.AgentID.Value = "other" }),
		launch("negative grace", plain(), "true", killGrace(-1)),
		launch("empty check", plain(), "true", func(info *mesos.TaskInfo) { info.Check = &mesos.CheckInfo{Type: mesos.CheckInfo_TCP} }),
		named("id", launch("operation ID", plain(), "true")),
	}
	f.accept(f.offer(), bad...)
	for _, op := range bad {
		f.expect(op.Launch.TaskInfos[0].Name, invalid)
	}
	check(t, "the next offer", unreserved(f.offerOf().Resources), wholeAgent)
}

func TestDuplicateTaskIDErrsWhileTheOriginalRuns(t *testing.T) {
	c := start(t)
	f, agent := c.service()
	f.accept(f.offerOf(), launch("t", plain(), "true"))
	f.expect("t", invalid)
	f.reconciles("t", &agent, "RUNNING")
	check(t, "the original lives", c.alive("t"), true)
}

func TestKillEndsTheWholeTree(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	offer := f.offer()
	f.accept(offer, launch("t", plain(), fmt.Sprintf("sleep 600 & echo $! > '%s'; %s", c.sign("child"), c.lasting("t"))))
	f.expect("t", starting, running)
	c.pid("t")
	f.kill("t", mesos.AgentID{Value: "the wrong agent"})
	f.reconciles("t", &offer.AgentID, "RUNNING")
	f.kill("t", offer.AgentID)
	check(t, "the message", f.expect("t", killing, killed).Update.Status.GetMessage(), "Command terminated with signal Terminated")
	c.awaitDeath("child")
}

func TestKillPolicyDelaysSIGKILL(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	offer := f.offer()
	const grace = 4 * time.Second // longer than the default
	f.accept(offer, launch("t", plain(), "trap '' TERM; "+c.lasting("t"), killGrace(grace)))
	f.expect("t", starting, running)
	c.pid("t")
	asked := time.Now()
	f.kill("t", offer.AgentID)
	check(t, "the message", f.expect("t", killing, killed).Update.Status.GetMessage(), "Command terminated with signal Killed")
	check(t, "the grace was given", time.Since(asked) >= grace, true)
}

func TestOldFrameworksGetOldStates(t *testing.T) {
	f, agent := start(t).service(without(mesos.FrameworkInfo_Capability_PARTITION_AWARE), without(mesos.FrameworkInfo_Capability_TASK_KILLING_STATE))
	f.reconciles("invented", &agent, "LOST")
	f.kill("t", agent)
	f.expect("t", killed)
}

func TestUnacknowledgedUpdateBlocksTheNextAndIsRetried(t *testing.T) {
	f := start(t).subscribe(manualAcks)
	offer := f.offer()
	f.accept(offer, reserve("", cpus()), launch("t", []mesos.Resource{cpus()}, "true"))
	first := f.expect("t", starting)
	check(t, "the retry's UUID", f.expect("t", starting).Update.Status.UUID, first.Update.Status.UUID)
	// The retry told the master that the task has ended, but the framework is behind.
	f.offerOf("a cpus 0.5")
	f.reconciles("t", &offer.AgentID, "STARTING")
	f.ack(first)
	f.ack(f.expect("t", running))
	last := f.expect("t", finished)
	f.reconciles("t", &offer.AgentID, "FINISHED")
	f.ack(last)
	f.reconciles("t", &offer.AgentID, "GONE")
}

func TestSuccessorGetsPendingUpdatesAtOnce(t *testing.T) {
	c := start(t)
	old := c.subscribe(manualAcks)
	old.accept(old.offer(), launch("t", plain(), "true"))
	first := old.expect("t", starting)
	f := c.subscribe(succeeding(old))
	check(t, "the UUID", f.expect("t", starting).Update.Status.UUID, first.Update.Status.UUID)
	f.expect("t", running, finished)
}

func TestReconciliation(t *testing.T) {
	f, agent := start(t).service()
	f.reconciles("t", &agent, "RUNNING")
	f.reconciles("t", nil, "RUNNING")
	f.reconcilesImplicitly("RUNNING")
	f.reconciles("invented", &agent, "GONE")
	f.reconciles("invented", nil, "UNKNOWN")
	f.reconciles("invented", &mesos.AgentID{Value: "invented"}, "UNKNOWN")
	f.kill("invented", agent)
	check(t, "the answer to KILL", f.answer("invented"), "GONE")

	f.kill("t", agent)
	f.expect("t", killing, killed)
	f.reconciles("t", &agent, "GONE")
	f.reconcilesImplicitly(silence)
}
