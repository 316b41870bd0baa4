package model

import (
	"fmt"
	"time"
)

// Cluster joins a master and its agents. After any input, to the cluster or
// to its master, call Settle.
type Cluster struct {
	// Divert, if set, sees every message between the master and an agent, and
	// returns true to take it off the network. It must not call the cluster.
	// Pass the message to Deliver later, more than once, or never.
	Divert func(Message) bool

	master     *Master
	masterDown bool
	agents     table[Host, *member]
	// stirred are the agents that have had input since their effects were
	// collected, and alarms their deadlines: no step visits an idle agent.
	stirred table[Host, *member]
	alarms  timers
	// done are the effects that the next Settle returns.
	done []Effect
}

type member struct {
	*Agent
	alarm *timer
	// passed is the sequence number up to which the agent's messages are
	// stale: delivered, overtaken, or on a connection that has closed.
	passed uint64
}

// NewCluster returns a cluster with a master and no agents.
func NewCluster(now time.Time, cfg MasterConfig) *Cluster {
	return &Cluster{master: newMaster(now, cfg)}
}

// Master returns the master, which takes the calls of frameworks and
// operators, or nil while it is stopped. Each start makes a new one.
func (c *Cluster) Master() *Master {
	if c.masterDown {
		return nil
	}
	return c.master
}

// AddAgent boots a machine from what its agent stored before. As after any
// reboot, the stored tasks have failed, and an agent that was configured
// differently takes a new ID. It keeps its reservations and volumes, and
// refuses to start if its resources no longer cover them.
func (c *Cluster) AddAgent(now time.Time, cfg AgentConfig, stored Checkpoint) error {
	if c.Agent(cfg.Host) != nil {
		return fmt.Errorf("there is already an agent on %s", cfg.Host)
	}
	agent, err := newAgent(now, cfg, stored)
	if err != nil {
		return err
	}
	c.agents.put(cfg.Host, &member{Agent: agent})
	c.stir(now, cfg.Host)
	return nil
}

// Agent returns the agent on host, or nil.
func (c *Cluster) Agent(host Host) *Agent {
	if m := c.agents.get(host); m != nil {
		return m.Agent
	}
	return nil
}

// Report passes news of a process to its executor on host.
func (c *Cluster) Report(now time.Time, host Host, run RunID, report Report) {
	c.stir(now, host).hear(run, report)
}

// Deliver hands over a message that Divert took.
func (c *Cluster) Deliver(now time.Time, message Message) {
	switch message := message.(type) {
	case ToAgent:
		c.stir(now, message.To).receive(message)
	case ToMaster:
		if m := c.agents.get(message.From); message.Sequence > m.passed && !c.masterDown {
			m.passed, c.master.now = message.Sequence, now
			c.master.receive(message)
		}
	}
}

// Deadline returns when Settle next has work of its own, if ever.
func (c *Cluster) Deadline() (time.Time, bool) { return earliest(&c.master.timers, &c.alarms) }

// Settle does the work that is due by now, delivers messages until none are
// left, and returns all other effects.
func (c *Cluster) Settle(now time.Time) []Effect {
	c.master.now = now
	c.master.timers.fire(now)
	c.alarms.fire(now)
	for {
		c.route(now, c.master.takeEffects())
		stirred := c.stirred.values()
		if len(stirred) == 0 {
			done := c.done
			c.done = nil
			return done
		}
		clear(c.stirred.rows)
		for _, m := range stirred {
			c.drain(now, m)
		}
	}
}

func (c *Cluster) drain(now time.Time, m *member) {
	m.tick(now)
	c.route(now, m.collect())
	m.alarm.stop()
	if at, ok := m.deadline(); ok {
		m.alarm = c.alarms.add(at, func() { c.stirred.put(m.host, m) })
	}
}

func (c *Cluster) route(now time.Time, effects []Effect) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case Message:
			if c.Divert == nil || !c.Divert(e) {
				c.Deliver(now, e)
			}
			continue
		case AgentExited:
			m := c.agents.get(e.Host)
			m.passed = m.sent
			if !c.masterDown {
				c.master.now = now
				c.master.disconnectAgent(e.Host)
			}
		}
		c.done = append(c.done, effect)
	}
}

func (c *Cluster) stir(now time.Time, host Host) *member {
	m := c.agents.get(host)
	m.now = now
	c.stirred.put(host, m)
	return m
}
