// Package launch describes a claim's task to Mesos, and reads what Mesos says of it.
package launch

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

// TaskInfo describes the claim's latest task, which takes its whole reservation.
func TaskInfo(service *spec.Service, c *statemachine.Claim, owner reservations.Owner) mesos.TaskInfo {
	p, env := c.Placement, environment(service, c)
	return mesos.TaskInfo{
		Name:      fmt.Sprint(c.Instance),
		TaskID:    mesos.TaskID{Value: string(c.Task.ID)},
		AgentID:   mesos.AgentID{Value: string(p.Agent)},
		Resources: owner.Mesos(p.Whole()),
		Labels:    owner.Label.Mesos(),
		Command: &mesos.CommandInfo{Shell: new(false), Value: new(shell),
			Arguments: Arguments(service.Command, p.Volumes), Environment: env},
		KillPolicy:  &mesos.KillPolicy{GracePeriod: &mesos.DurationInfo{Nanoseconds: int64(service.KillGrace)}},
		Check:       readiness(service.Ready, p, env),
		HealthCheck: health(service.Health, p, env),
		Discovery:   discovery(c),
	}
}

func environment(service *spec.Service, c *statemachine.Claim) *mesos.Environment {
	values := map[string]string{}
	maps.Copy(values, service.Env)
	values["BERTH_SERVICE"], values["BERTH_INSTANCE"] = c.Service, fmt.Sprint(c.Instance)
	values["BERTH_INDEX"], values["BERTH_HOST"] = strconv.Itoa(c.Index), c.Placement.Host
	for name, number := range c.Placement.Ports {
		values[spec.Port{Name: name}.Variable()] = strconv.Itoa(int(number))
	}
	for _, r := range c.Placement.Resources {
		if len(r.Items) > 0 {
			values[spec.ResourceVariable(r.Name)] = strings.Join(r.Items, ",")
		}
	}
	env := &mesos.Environment{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env.Variables = append(env.Variables, mesos.Environment_Variable{Name: name, Value: new(values[name])})
	}
	return env
}

// discovery gives the ports their names, which the reservation does not carry.
func discovery(c *statemachine.Claim) *mesos.DiscoveryInfo {
	info := &mesos.DiscoveryInfo{Visibility: mesos.FRAMEWORK, Name: new(fmt.Sprint(c.Instance)), Ports: &mesos.Ports{}}
	for _, name := range slices.Sorted(maps.Keys(c.Placement.Ports)) {
		info.Ports.Ports = append(info.Ports.Ports, mesos.Port{Name: &name, Number: uint32(c.Placement.Ports[name])})
	}
	return info
}

// readiness is a Mesos check, which reports and never kills.
func readiness(check *spec.Check, p *statemachine.Placement, env *mesos.Environment) *mesos.CheckInfo {
	if check == nil {
		return nil
	}
	info := &mesos.CheckInfo{DelaySeconds: new(0.0), IntervalSeconds: seconds(check.Interval), TimeoutSeconds: seconds(check.Timeout)}
	switch {
	case check.HTTP != nil:
		info.Type, info.HTTP = mesos.CheckInfo_HTTP, &mesos.CheckInfo_Http{Port: uint32(p.Ports[check.HTTP.Port]), Path: new(check.HTTP.Path)}
	case check.TCP != "":
		info.Type, info.TCP = mesos.CheckInfo_TCP, &mesos.CheckInfo_Tcp{Port: uint32(p.Ports[check.TCP])}
	default:
		info.Type, info.Command = mesos.CheckInfo_COMMAND, &mesos.CheckInfo_Command{Command: probe(check.Command, env)}
	}
	return info
}

// health is a Mesos health check, whose executor kills the task at the limit.
func health(check *spec.Health, p *statemachine.Placement, env *mesos.Environment) *mesos.HealthCheck {
	if check == nil {
		return nil
	}
	info := &mesos.HealthCheck{DelaySeconds: new(0.0), IntervalSeconds: seconds(check.Interval), TimeoutSeconds: seconds(check.Timeout),
		GracePeriodSeconds: seconds(check.Grace), ConsecutiveFailures: new(uint32(check.Failures))}
	switch {
	case check.HTTP != nil:
		info.Type, info.HTTP = mesos.HealthCheck_HTTP, &mesos.HealthCheck_HTTPCheckInfo{Port: uint32(p.Ports[check.HTTP.Port]), Path: new(check.HTTP.Path)}
	case check.TCP != "":
		info.Type, info.TCP = mesos.HealthCheck_TCP, &mesos.HealthCheck_TCPCheckInfo{Port: uint32(p.Ports[check.TCP])}
	default:
		info.Type, info.Command = mesos.HealthCheck_COMMAND, new(probe(check.Command, env))
	}
	return info
}

// probe names the shell itself, since Mesos would look for "sh" in the user's PATH.
func probe(command string, env *mesos.Environment) mesos.CommandInfo {
	return mesos.CommandInfo{Shell: new(false), Value: new(shell), Arguments: []string{"sh", "-c", "--", command}, Environment: env}
}

func seconds(d spec.Duration) *float64 { return new(time.Duration(d).Seconds()) }
