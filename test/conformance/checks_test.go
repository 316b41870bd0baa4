package conformance

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	checked = "RUNNING/TASK_CHECK_STATUS_UPDATED/executor+"
	judged  = "RUNNING/TASK_HEALTH_CHECK_STATUS_UPDATED/executor+"
)

func checkedBy(info mesos.CheckInfo) func(*mesos.TaskInfo) {
	info.DelaySeconds, info.IntervalSeconds = new(0.0), new(0.2)
	return func(task *mesos.TaskInfo) { task.Check = &info }
}

func commandCheck(command string) mesos.CheckInfo {
	return mesos.CheckInfo{Type: mesos.CheckInfo_COMMAND, Command: &mesos.CheckInfo_Command{Command: mesos.CommandInfo{Value: &command}}}
}

func judgedBy(command string, failures uint32, grace float64) func(*mesos.TaskInfo) {
	return func(task *mesos.TaskInfo) {
		task.HealthCheck = &mesos.HealthCheck{
			Type: mesos.HealthCheck_COMMAND, Command: &mesos.CommandInfo{Value: &command},
			DelaySeconds: new(0.0), IntervalSeconds: new(0.2), GracePeriodSeconds: &grace, ConsecutiveFailures: &failures,
		}
	}
}

func result(event *scheduler.Event) string {
	switch s := event.Update.Status.CheckStatus; {
	case s == nil:
		return "none"
	case s.Command != nil && s.Command.ExitCode != nil:
		return fmt.Sprint("exit ", *s.Command.ExitCode)
	case s.HTTP != nil && s.HTTP.StatusCode != nil:
		return fmt.Sprint("status ", *s.HTTP.StatusCode)
	case s.TCP != nil && s.TCP.Succeeded != nil:
		return fmt.Sprint("connected ", *s.TCP.Succeeded)
	}
	return "empty"
}

func health(event *scheduler.Event) *bool { return event.Update.Status.Healthy }

func (c *cluster) touch(name string) {
	c.t.Helper()
	c.must(os.WriteFile(c.sign(name), nil, 0o600))
}

func (c *cluster) ifExists(name string) string { return fmt.Sprintf("test -e '%s'", c.sign(name)) }

func TestCheckReportsChangesAndNeverKills(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	offer := f.offer()
	f.accept(offer, launch("t", plain(), "sleep 600", checkedBy(commandCheck(c.ifExists("ready")))))
	check(t, "the result in STARTING", result(f.expect("t", starting)), "empty")
	check(t, "the result in RUNNING", result(f.expect("t", running)), "empty")
	check(t, "the first result", result(f.expect("t", checked)), "exit 1")
	c.touch("ready")
	check(t, "the second result", result(f.expect("t", checked)), "exit 0")
	c.must(os.Remove(c.sign("ready")))
	check(t, "the third result", result(f.expect("t", checked)), "exit 1")
	f.ask("t", &offer.AgentID)
	check(t, "the reconciled result", result(f.expect("t", "RUNNING/RECONCILIATION/master")), "exit 1")
}

func TestCheckSeesTheTasksSandboxAndEnvironment(t *testing.T) {
	f, offer := start(t).idleVolume()
	f.accept(offer, launch("t", onVolume(), "sleep 600", checkedBy(commandCheck(`test -e "data/$NAME" && test -n "$NAME"`)), func(info *mesos.TaskInfo) {
		info.Command.Environment = &mesos.Environment{Variables: []mesos.Environment_Variable{{Name: "NAME", Value: new("file")}}}
	}))
	check(t, "the result", result(f.expect("t", starting, running, checked)), "exit 0")
}

func TestCheckThatTimesOutHasNoResult(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	slow := commandCheck("if " + c.ifExists("slow") + "; then sleep 600; fi")
	slow.TimeoutSeconds = new(2.0)
	f.accept(f.offer(), launch("t", plain(), "sleep 600", checkedBy(slow)))
	check(t, "the first result", result(f.expect("t", starting, running, checked)), "exit 0")
	c.touch("slow")
	check(t, "the result after a timeout", result(f.expect("t", checked)), "empty")
}

func TestHTTPAndTCPChecks(t *testing.T) {
	f := start(t).subscribe()
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	routes := http.NewServeMux()
	routes.HandleFunc("/ready", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) })
	server := httptest.NewServer(routes)
	defer server.Close()
	port := uint32(server.Listener.Addr().(*net.TCPAddr).Port)
	f.accept(f.offer(),
		launch("http", plain(), "sleep 600", checkedBy(mesos.CheckInfo{Type: mesos.CheckInfo_HTTP, HTTP: &mesos.CheckInfo_Http{Port: port, Path: new("/ready")}})),
		launch("tcp", plain(), "sleep 600", checkedBy(mesos.CheckInfo{Type: mesos.CheckInfo_TCP, TCP: &mesos.CheckInfo_Tcp{Port: port}})))
	check(t, "TCP", result(f.expect("tcp", starting, running, checked)), "connected true")
	check(t, "HTTP", result(f.expect("http", starting, running, checked)), "status 503")
	status.Store(http.StatusOK)
	check(t, "HTTP once ready", result(f.expect("http", checked)), "status 200")
	server.Close()
	check(t, "TCP once closed", result(f.expect("tcp", checked)), "connected false")
	check(t, "HTTP once closed", result(f.expect("http", checked)), "empty")
}

func TestHealthCheckKillsAtItsLimit(t *testing.T) {
	f := start(t).subscribe()
	f.accept(f.offer(), launch("two", plain(), "sleep 600", judgedBy("false", 2, 0)), launch("zero", plain(), "sleep 600", judgedBy("false", 0, 0)))
	check(t, "healthy", health(f.expect("two", starting, running, judged, judged)), new(false))
	check(t, "healthy at the end", health(f.expect("two", killing, killed)), new(false))
	f.expect("zero", starting, running, judged, killing, killed)
}

func TestHealthGraceEndsWithTheFirstSuccess(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	// The first try fails, and is forgiven.
	command := fmt.Sprintf("%s || { touch '%s'; exit 1; }; ! %s", c.ifExists("tried"), c.sign("tried"), c.ifExists("sick"))
	f.accept(f.offer(), launch("t", plain(), "sleep 600", judgedBy(command, 1, forever)))
	check(t, "healthy", health(f.expect("t", starting, running, judged)), new(true))
	c.touch("sick")
	check(t, "healthy once sick", health(f.expect("t", judged)), new(false))
	f.expect("t", killing, killed)
}
