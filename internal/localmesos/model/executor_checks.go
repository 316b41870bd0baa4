package model

import (
	"cmp"
	"fmt"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// checks is the state of a task's check, which only reports, and of its
// health check, which kills.
type checks struct {
	nextCheck, nextHealth *timer
	passedOnce            bool
	failures              uint32
}

func (c *checks) stop() {
	c.nextCheck.stop()
	c.nextHealth.stop()
}

func (e *executor) startChecks() {
	c, h := e.info.Check, e.info.HealthCheck
	if e.agent.cfg.NoExec {
		if c != nil {
			e.reportCheck(checkStatus(c, passing(c.Type == mesos.CheckInfo_HTTP)))
		}
		if h != nil {
			e.reportHealth(true)
		}
		return
	}
	if c != nil {
		e.scheduleCheck(c.GetDelaySeconds())
	}
	if h != nil {
		e.scheduleHealthCheck(h.GetDelaySeconds())
	}
}

func passing(http bool) CheckFinished {
	if http {
		return CheckFinished{Answered: true, Code: 200}
	}
	return CheckFinished{Answered: true}
}

func (e *executor) scheduleCheck(wait float64) {
	c := e.info.Check
	run := RunCheck{Host: e.agent.host, Run: e.run, Timeout: seconds(c.GetTimeoutSeconds())}
	switch c.Type {
	case mesos.CheckInfo_COMMAND:
		run.Probe = e.commandProbe(&c.Command.Command)
	case mesos.CheckInfo_HTTP:
		run.Probe.URL = "http://" + loopback(c.HTTP.Port) + c.HTTP.GetPath()
	default:
		run.Probe.Address = loopback(c.TCP.Port)
	}
	e.checks.nextCheck = e.after(seconds(wait), func() { e.agent.emit(run) })
}

func (e *executor) scheduleHealthCheck(wait float64) {
	h := e.info.HealthCheck
	run := RunCheck{Host: e.agent.host, Run: e.run, Health: true, Timeout: seconds(h.GetTimeoutSeconds())}
	switch h.Type {
	case mesos.HealthCheck_COMMAND:
		run.Probe = e.commandProbe(h.Command)
	case mesos.HealthCheck_HTTP:
		run.Probe.URL = cmp.Or(h.HTTP.GetScheme(), "http") + "://" + loopback(h.HTTP.Port) + h.HTTP.GetPath()
	default:
		run.Probe.Address = loopback(h.TCP.Port)
	}
	e.checks.nextHealth = e.after(seconds(wait), func() { e.agent.emit(run) })
}

func (e *executor) commandProbe(command *mesos.CommandInfo) Probe {
	return Probe{Command: e.command(command, slices.Concat(e.env, variables(command)))}
}

func loopback(port uint32) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func (e *executor) checked(result CheckFinished) {
	switch {
	case e.killing:
	case result.Health:
		e.scheduleHealthCheck(e.info.HealthCheck.GetIntervalSeconds())
		e.judgeHealth(result)
	default:
		e.scheduleCheck(e.info.Check.GetIntervalSeconds())
		if status := checkStatus(e.info.Check, result); !status.Equal(e.last.CheckStatus) {
			e.reportCheck(status)
		}
	}
}

func checkStatus(check *mesos.CheckInfo, result CheckFinished) *mesos.CheckStatusInfo {
	if check == nil {
		return nil
	}
	status := &mesos.CheckStatusInfo{Type: check.Type.Enum()}
	switch check.Type {
	case mesos.CheckInfo_COMMAND:
		status.Command = &mesos.CheckStatusInfo_Command{ExitCode: ifAnswered(result, int32(result.Code))}
	case mesos.CheckInfo_HTTP:
		status.HTTP = &mesos.CheckStatusInfo_Http{StatusCode: ifAnswered(result, uint32(result.Code))}
	default:
		status.TCP = &mesos.CheckStatusInfo_Tcp{Succeeded: ifAnswered(result, result.Code == 0)}
	}
	return status
}

func ifAnswered[T any](result CheckFinished, value T) *T {
	if !result.Answered {
		return nil
	}
	return &value
}

func (e *executor) judgeHealth(result CheckFinished) {
	h, c := e.info.HealthCheck, &e.checks
	passed := result.Answered && result.Code == 0
	if h.Type == mesos.HealthCheck_HTTP {
		passed = result.Answered && result.Code >= 200 && result.Code < 400
	}
	grace := seconds(h.GetGracePeriodSeconds())
	switch {
	case passed:
		if !c.passedOnce || c.failures > 0 {
			e.reportHealth(true)
		}
		c.passedOnce, c.failures = true, 0
	case !c.passedOnce && grace > 0 && e.agent.now.Sub(e.started) <= grace:
	default:
		c.failures++
		e.reportHealth(false)
		if c.failures >= h.GetConsecutiveFailures() {
			e.unhealthy = true
			e.killByPolicy()
		}
	}
}

// Both reports amend the last status, so each carries the other's latest result.

func (e *executor) reportCheck(result *mesos.CheckStatusInfo) {
	status := e.last
	status.Reason, status.CheckStatus = mesos.REASON_TASK_CHECK_STATUS_UPDATED.Enum(), result
	e.send(status)
}

func (e *executor) reportHealth(healthy bool) {
	status := e.last
	status.Reason, status.Healthy = mesos.REASON_TASK_HEALTH_CHECK_STATUS_UPDATED.Enum(), &healthy
	e.send(status)
}
