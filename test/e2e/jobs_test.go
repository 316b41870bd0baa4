package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestJobs(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "1")
	runs := writeFile(t, "runs", "")
	job := fmt.Sprintf("{name: good, kind: job, instances: 2, command: 'echo $BERTH_INSTANCE | tee data/x >> %s', volumes: [{name: data, size: 8}]}", runs)
	d.apply(job, "--wait")
	d.checkNothingReserved()
	contains(t, d.apply(job, "--wait"), "good-0, good-1 ran already")
	text, err := os.ReadFile(runs)
	must(t, err)
	if got := slices.Sorted(slices.Values(strings.Fields(string(text)))); !slices.Equal(got, []string{"good-0", "good-1"}) {
		t.Fatalf("the runs were %v", got)
	}
	if got := d.phases("good-1"); got != "Init Reserved Launched Finished Unreserved" {
		t.Fatalf("the job went through %s", got)
	}
	contains(t, d.run("status", "good"), "2 of 2 succeeded")

	out := d.expect(1, "{name: bad, kind: job, command: 'echo half >> data/x; exit 3', volumes: [{name: data, size: 8}]}", "apply", "-f", "-", "--wait")
	contains(t, out, "1 of 1 instances failed", "status 3")
	if failed := d.instances("bad")[0]; failed.Phase != "Finished" || d.read(failed, "x") != "half\n" {
		t.Fatalf("the failed job is %+v", failed)
	}
}

func TestAJobThatIsCutShortRunsAgainOnItsData(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "1")
	d.apply(`{name: job, kind: job, volumes: [{name: data, size: 8}], ready: {command: test -e up, interval: 200ms},
  command: "trap 'exit 0' TERM; echo $$ >> data/pids; touch up; while :; do sleep 0.1; done"}`)
	before := d.awaitReady("job", 1)
	// An orderly shutdown of the host does this.
	group, err := syscall.Getpgid(d.pids(before[0])[0])
	must(t, err)
	must(t, syscall.Kill(-group, syscall.SIGTERM))
	samePlaces(t, before, d.awaitReady("job", 1, before...))
	d.checkLaunches(2, before...)
}

func TestTakingRetainFromAJobAsksAndAJobCanBecomeAService(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "1")
	const job = "name: db\nkind: job\ncommand: echo result > data/x\nvolumes: [{name: data, size: 8}]\n"
	d.apply(job+"retain: 7d", "--wait")
	contains(t, d.expect(1, job, "apply", "-f", "-"), "db-0 will be destroyed now", "--yes")
	contains(t, d.read(d.instances("db")[0], "x"), "result")
	d.apply(job, "--yes", "--wait")
	d.checkNothingReserved()

	d.apply(keeper("db", 1), "--wait")
	d.checkLaunches(1, d.instances("db")[0])
}
