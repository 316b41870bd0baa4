package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/localmesos/resource"
)

// AgentConfig describes an agent.
type AgentConfig struct {
	// Seed decides every ID. Give each start of each agent its own.
	Seed       uint64
	Host       Host
	Resources  []mesos.Resource
	Attributes []mesos.Attribute
	// URL is reported in offers, and its IP in task statuses.
	URL mesos.URL
	// WorkDir is where the paths of sandboxes and of volumes on the root disk begin.
	WorkDir string
	// NoExec makes tasks run and pass their checks at once, with no process.
	NoExec bool
}

// Agent is one agent together with the command executors of its tasks.
type Agent struct {
	party
	cfg        AgentConfig
	host       Host
	info       mesos.AgentInfo
	link       Link
	registered bool
	crashed    bool

	total      resource.Set
	tasks      table[TaskKey, *agentTask]
	runs       map[RunID]*executor
	operations table[uuid.UUID, *agentOperation]

	// What has changed since effects were last collected. Saving waits until
	// then, so that one ACCEPT of many operations costs one write.
	unsaved      *SaveAgent
	unsavedTasks table[TaskKey, TaskKey]
}

// NewAgent boots an agent from what it stored before, and begins to register
// it. As after any reboot, the stored tasks have failed, and an agent that was
// configured differently takes a new ID. It keeps its reservations and
// volumes, and refuses to start if its resources no longer cover them.
func NewAgent(now time.Time, cfg AgentConfig, stored Checkpoint) (*Agent, error) {
	if err := resource.Validate(slices.Concat(cfg.Resources, stored.Resources)); err != nil {
		return nil, err
	}
	a := &Agent{party: newParty(now, cfg.Seed), cfg: cfg, host: cfg.Host, total: resource.Of(cfg.Resources...), runs: map[RunID]*executor{}}
	a.info = mesos.AgentInfo{Hostname: string(cfg.Host), Port: new(cfg.URL.Address.Port), Resources: a.total.List(), Attributes: cfg.Attributes}
	kept := resource.Of(stored.Resources...)
	if err := a.total.Apply(resource.Conversion{Consumed: kept.Base(), Produced: kept}); err != nil {
		return nil, fmt.Errorf("its resources no longer cover its reservations and volumes: %w", err)
	}
	if sameMachine(&stored.Info, &a.info) {
		a.info.ID = stored.Info.ID
		a.recoverTasks(stored.Tasks)
		for _, op := range stored.Operations {
			a.operations.put(operationUUID(&op), &agentOperation{Operation: op})
		}
	} else {
		for i := range stored.Tasks {
			a.touchTask(stored.Tasks[i].Key())
		}
		for _, op := range stored.Operations {
			a.emit(ForgetOperation{Host: a.host, Operation: operationUUID(&op)})
		}
	}
	a.link = Link(a.newUUID())
	a.register()
	return a, nil
}

func sameMachine(a, b *mesos.AgentInfo) bool {
	return a.Hostname == b.Hostname &&
		resource.Of(a.Resources...).String() == resource.Of(b.Resources...).String() &&
		slices.EqualFunc(a.Attributes, b.Attributes, func(x, y mesos.Attribute) bool { return x.Equal(&y) })
}

// Effects returns what the agent has wanted done since the last call, with
// what it must store first.
func (a *Agent) Effects() []Effect {
	var saves []Effect
	if save := a.unsaved; save != nil {
		save.Host, save.Info, save.Resources = a.host, a.info, a.total.Filter(resource.IsCheckpointed).List()
		saves = append(saves, *save)
	}
	for _, key := range a.unsavedTasks.values() {
		if t := a.tasks.get(key); t == nil {
			saves = append(saves, ForgetTask{Host: a.host, Task: key})
		} else if t.Framework.GetCheckpoint() {
			saves = append(saves, SaveTask{Host: a.host, Record: t.TaskRecord})
		}
	}
	a.unsaved, a.unsavedTasks = nil, table[TaskKey, TaskKey]{}
	return append(saves, a.takeEffects()...)
}

func (a *Agent) touch() *SaveAgent {
	if a.unsaved == nil {
		a.unsaved = &SaveAgent{}
	}
	return a.unsaved
}

func (a *Agent) touchTask(key TaskKey) { a.unsavedTasks.put(key, key) }

// Receive takes a message from the master.
func (a *Agent) Receive(now time.Time, message ToAgent) {
	a.now = now
	if a.crashed || message.Link != a.link {
		return
	}
	if !a.registered {
		if registered, ok := message.Body.(Registered); ok {
			a.admitted(registered)
		}
		return
	}
	switch body := message.Body.(type) {
	case ApplyOperation:
		a.apply(body.Operation)
	case AcknowledgeOperation:
		a.acknowledgeOperation(body.Operation)
	case RunTask:
		a.runTask(body.Framework, body.Task)
	case KillTask:
		if t := a.tasks.get(body.Task); t != nil && t.executor != nil {
			t.executor.killByPolicy()
		}
	case AcknowledgeTask:
		a.acknowledgeTask(body.Task, body.UUID)
	case UpdateFramework:
		a.updateFramework(body.Info)
	case RemoveFramework:
		a.removeFramework(body.ID)
	}
}

func (a *Agent) tell(body any) { a.emit(ToMaster{From: a.host, Link: a.link, Body: body}) }

func (a *Agent) register() {
	if a.registered {
		return
	}
	r := Register{Info: a.info, URL: a.cfg.URL, Total: a.total.List()}
	for _, t := range a.tasks.values() {
		r.Tasks = append(r.Tasks, t.TaskRecord)
	}
	for _, op := range a.operations.values() {
		r.Operations = append(r.Operations, op.Operation)
	}
	a.tell(r)
	a.after(registrationRetry, a.register)
}

func (a *Agent) admitted(r Registered) {
	a.registered = true
	if a.info.ID == nil {
		a.info.ID = &r.ID
		a.touch()
	}
	for _, t := range a.tasks.values() {
		a.forward(t, firstUpdateRetry)
	}
	for _, op := range a.operations.values() {
		a.forwardOperation(op, firstUpdateRetry)
	}
	for _, record := range r.Missing {
		a.end(a.addTask(record), mesos.TASK_DROPPED, mesos.REASON_RECONCILIATION, "The agent never received the task")
	}
}

func (a *Agent) crash(cause error) {
	a.crashed = true
	for len(a.timers.queue) > 0 {
		a.timers.queue[0].stop()
	}
	a.emit(Crash{Host: a.host, Cause: cause})
}
