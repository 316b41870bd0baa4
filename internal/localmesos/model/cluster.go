package model

import "time"

// Cluster joins a master and its agents by a network that delivers every
// message at once and in order. After any input, to the cluster or to its
// master, call Settle.
type Cluster struct {
	master *Master
	agents map[Host]*member
	// stirred are the agents that have had input since their effects were
	// collected, and alarms their deadlines: no step visits an idle agent.
	stirred table[Host, *member]
	alarms  timers
}

type member struct {
	*Agent
	alarm *timer
}

// NewCluster returns a cluster with no agents.
func NewCluster(master *Master) *Cluster {
	return &Cluster{master: master, agents: map[Host]*member{}}
}

// Master returns the master, which takes the calls of frameworks and operators.
func (c *Cluster) Master() *Master { return c.master }

// Attach connects an agent, in place of any other on the same host.
func (c *Cluster) Attach(agent *Agent) {
	if old := c.agents[agent.host]; old != nil {
		old.alarm.stop()
	}
	c.agents[agent.host] = &member{Agent: agent}
	c.stir(agent.host)
}

// Report passes news of a process to the agent on host.
func (c *Cluster) Report(now time.Time, host Host, run RunID, report Report) {
	c.stir(host).Report(now, run, report)
}

// Deadline returns when Settle next has work of its own.
func (c *Cluster) Deadline() time.Time {
	deadline, _ := c.master.Deadline() // The master always has an allocation ahead.
	if at, ok := c.alarms.next(); ok && at.Before(deadline) {
		return at
	}
	return deadline
}

// Settle does the work that is due by now, delivers messages until none are
// left, and returns all other effects.
func (c *Cluster) Settle(now time.Time) []Effect {
	c.master.Tick(now)
	c.alarms.fire(now)
	var rest []Effect
	for {
		rest = c.deliver(now, c.master.Effects(), rest)
		stirred := c.stirred.values()
		if len(stirred) == 0 {
			return rest
		}
		c.stirred = table[Host, *member]{}
		for _, m := range stirred {
			m.Tick(now)
			rest = c.deliver(now, m.Effects(), rest)
			m.alarm.stop()
			if at, ok := m.Deadline(); ok {
				m.alarm = c.alarms.add(at, func() { c.stir(m.host) })
			}
		}
	}
}

func (c *Cluster) deliver(now time.Time, effects, rest []Effect) []Effect {
	for _, effect := range effects {
		switch message := effect.(type) {
		case ToAgent:
			c.stir(message.To).Receive(now, message)
		case ToMaster:
			c.master.Receive(now, message)
		default:
			rest = append(rest, effect)
		}
	}
	return rest
}

func (c *Cluster) stir(host Host) *member {
	m := c.agents[host]
	c.stirred.put(host, m)
	return m
}
