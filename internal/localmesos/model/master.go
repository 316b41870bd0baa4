package model

import (
	"fmt"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// Version is the release of Mesos that the model follows.
const Version = "1.12.0"

// The defaults and limits of real masters and agents.
const (
	allocationInterval = time.Second
	heartbeatInterval  = 15 * time.Second
	maxFailoverSeconds = 9.2e9
	rememberedTasks    = 1000
	rememberedRemovals = 50
	defaultRefusal     = 5 * time.Second
	longestRefusal     = 365 * 24 * time.Hour
	minimumOfferCPUs   = 0.01
	minimumOfferMemory = 32
	firstUpdateRetry   = 10 * time.Second
	longestUpdateRetry = 10 * time.Minute
	registrationRetry  = time.Second
	defaultKillGrace   = 3 * time.Second
	teardownGrace      = 4 * time.Second
)

// Code is the HTTP status of a call.
type Code int

// The statuses that the master itself gives.
const (
	OK             Code = 200
	Accepted       Code = 202
	BadRequest     Code = 400
	Forbidden      Code = 403
	Conflict       Code = 409
	NotImplemented Code = 501
)

// Reply is the immediate answer to a call.
type Reply struct {
	Code Code
	// Message explains a refusal.
	Message string
}

func refuse(code Code, format string, args ...any) Reply {
	return Reply{code, fmt.Sprintf(format, args...)}
}

// MasterConfig describes a master.
type MasterConfig struct {
	// Seed decides every ID. Give each start of a master its own.
	Seed uint64
	// IP and Port are only reported.
	IP   string
	Port uint16
}

// Master is the leading master. It stores nothing: a new one learns the
// cluster from the agents that register and the frameworks that subscribe.
type Master struct {
	party
	info    mesos.MasterInfo
	started time.Time
	// Counters that number the IDs.
	agentsSeen, frameworksSeen, offersMade uint64

	agents     table[mesos.AgentID, *node]
	hosts      map[Host]*node
	frameworks table[mesos.FrameworkID, *framework]
	removed    []*framework
	streams    map[StreamID]*framework
	operations table[uuid.UUID, *operation]
	// feedback finds the operations that frameworks gave an ID. It is not
	// kept per framework, because an agent may report one first.
	feedback map[feedbackKey]*operation
}

// NewMaster returns a master that has just been elected.
func NewMaster(now time.Time, cfg MasterConfig) *Master {
	m := &Master{
		party:    newParty(now, cfg.Seed),
		started:  now,
		hosts:    map[Host]*node{},
		streams:  map[StreamID]*framework{},
		feedback: map[feedbackKey]*operation{},
	}
	m.info = mesos.MasterInfo{
		ID:       m.newUUID().String(),
		Port:     new(uint32(cfg.Port)),
		PID:      new(fmt.Sprintf("master@%s:%d", cfg.IP, cfg.Port)),
		Hostname: &cfg.IP,
		Version:  new(Version),
		Address:  &mesos.Address{Hostname: &cfg.IP, IP: &cfg.IP, Port: int32(cfg.Port)},
	}
	m.scheduleAllocation()
	return m
}

// Effects returns what the master has wanted done since the last call.
func (m *Master) Effects() []Effect { return m.takeEffects() }

// Receive takes a message from an agent.
func (m *Master) Receive(now time.Time, message ToMaster) {
	m.now = now
	if register, ok := message.Body.(Register); ok {
		m.register(message.From, message.Link, register)
		return
	}
	n := m.hosts[message.From]
	if n == nil || n.link != message.Link {
		return
	}
	switch body := message.Body.(type) {
	case TaskUpdate:
		m.taskUpdated(n, body)
	case OperationUpdate:
		m.operationUpdated(n, body.Operation)
	}
}

func (m *Master) tell(n *node, body any) { m.emit(ToAgent{To: n.host, Link: n.link, Body: body}) }
