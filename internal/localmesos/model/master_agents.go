package model

import (
	"fmt"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/localmesos/resource"
)

// node is the master's belief about an agent.
type node struct {
	id         mesos.AgentID
	host       Host
	link       Link
	info       mesos.AgentInfo
	url        mesos.URL
	registered time.Time
	hasGPUs    bool

	// total is free, plus the offers, plus the tasks that have not ended.
	total, free resource.Set
	offers      table[mesos.OfferID, *offer]
	tasks       table[TaskKey, *task]
	operations  table[uuid.UUID, *operation]
}

// recover makes resources available again, spelt as the agent has them.
func (n *node) recover(resources resource.Set) { n.free.Add(n.total.Intersect(resources)) }

func (m *Master) register(host Host, link Link, r Register) {
	n := m.hosts[host]
	if n != nil && n.link == link {
		// A repeat describes the agent as it was before the messages since sent to it.
		m.tell(n, Registered{ID: n.id})
		return
	}
	if n != nil && (r.Info.ID == nil || *r.Info.ID != n.id) {
		m.removeAgent(n)
		n = nil
	}
	if n == nil {
		n = m.addAgent(host, r.Info.ID)
	}
	for _, o := range n.offers.values() {
		m.rescind(o, 0)
	}
	n.link, n.info, n.url = link, r.Info, r.URL
	n.info.ID = &n.id
	n.total = resource.Of(r.Total...)
	n.hasGPUs = n.total.Quantity("gpus") > 0

	m.tell(n, Registered{ID: n.id, Missing: missingTasks(n, r.Tasks)})
	m.adoptTasks(n, r.Tasks)
	m.adoptOperations(n, r.Operations)
	n.free = n.total.Clone()
	for _, t := range n.tasks.values() {
		n.free.Subtract(t.holding)
	}
	m.allocate([]*node{n})
}

func (m *Master) addAgent(host Host, id *mesos.AgentID) *node {
	if id == nil {
		id = &mesos.AgentID{Value: fmt.Sprintf("%s-S%d", m.info.ID, m.agentsSeen)}
		m.agentsSeen++
	}
	n := &node{id: *id, host: host, registered: m.now}
	m.agents.put(n.id, n)
	m.hosts[host] = n
	return n
}

// removeAgent gives up on an agent whose host has come back as another.
func (m *Master) removeAgent(n *node) {
	for _, t := range n.tasks.values() {
		if !terminal(t.GetState()) {
			// Even partition-aware frameworks are told LOST here.
			status := m.status(t.TaskID, &n.id, mesos.TASK_LOST, mesos.REASON_AGENT_REMOVED, "A new agent took its address")
			t.record(status, mesos.TASK_LOST)
			m.sendStatus(t.framework, status)
		}
		m.forgetTask(t)
	}
	for _, o := range n.offers.values() {
		m.rescind(o, 0)
	}
	for _, op := range n.operations.values() {
		m.forgetOperation(op)
	}
	m.agents.remove(n.id)
	delete(m.hosts, n.host)
	for _, f := range m.frameworks.values() {
		m.send(f, &scheduler.Event{Type: scheduler.Event_FAILURE, Failure: &scheduler.Event_Failure{AgentID: &n.id}})
	}
}

func missingTasks(n *node, reported []TaskRecord) []TaskRecord {
	known := make(map[TaskKey]bool, len(reported))
	for i := range reported {
		known[reported[i].Key()] = true
	}
	var missing []TaskRecord
	for _, t := range n.tasks.values() {
		if !known[keyOf(&t.Task)] {
			missing = append(missing, TaskRecord{Framework: t.framework.info, Task: t.Task})
		}
	}
	return missing
}

func (m *Master) adoptTasks(n *node, reported []TaskRecord) {
	for _, record := range reported {
		id := record.Task.FrameworkID
		if m.wasRemoved(id) {
			m.tell(n, RemoveFramework{ID: id})
			continue
		}
		f := m.frameworks.get(id)
		if f == nil {
			f = m.addFramework(record.Framework)
		}
		t := n.tasks.get(record.Key())
		if t == nil {
			t = m.addTask(f, n, record.Task)
		}
		if t.killed {
			m.tell(n, KillTask{Task: record.Key()})
		}
	}
}

func (m *Master) adoptOperations(n *node, reported []mesos.Operation) {
	known := make(map[uuid.UUID]bool, len(reported))
	for _, op := range reported {
		known[operationUUID(&op)] = true
		if n.operations.get(operationUUID(&op)) == nil {
			m.addOperation(n, op)
		}
	}
	for _, op := range n.operations.values() {
		if known[operationUUID(&op.Operation)] {
			continue
		}
		m.forgetOperation(op)
		if op.wantsFeedback() && op.LatestStatus.State == mesos.OPERATION_PENDING {
			m.sendOperationStatus(m.frameworks.get(*op.FrameworkID),
				mesos.OperationStatus{OperationID: op.Info.ID, State: mesos.OPERATION_DROPPED, AgentID: &n.id})
		}
	}
}
