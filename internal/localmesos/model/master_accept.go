package model

import (
	"errors"
	"fmt"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/localmesos/resource"
)

// acceptance is an ACCEPT in progress. It is no transaction: each operation
// is tried against what the earlier ones left.
type acceptance struct {
	seat      *seat
	node      *node
	remaining resource.Set
	// resized are results that the rest of the call may not use.
	resized resource.Set
}

func (m *Master) accept(f *framework, call *scheduler.Call_Accept) {
	offers, err := f.offersFor(call.OfferIDs)
	if err != nil {
		m.refuseAccept(f, call, err)
		return
	}
	offered := resource.Set{}
	for _, o := range offers {
		o.withdraw()
		offered.Add(o.resources)
	}
	a := &acceptance{seat: offers[0].seat, node: offers[0].node, remaining: offered.Clone(), resized: resource.Set{}}
	for i := range call.Operations {
		switch op := &call.Operations[i]; op.Type {
		case mesos.Offer_Operation_UNKNOWN:
		case mesos.Offer_Operation_LAUNCH, mesos.Offer_Operation_LAUNCH_GROUP:
			m.launchAll(a, op)
		default:
			if err := m.convert(a, op); err != nil {
				m.operationError(f, op, err)
			}
		}
	}
	// Only what was offered and left untouched counts as declined.
	declined := a.remaining.Intersect(offered)
	a.remaining.Subtract(declined)
	a.node.recover(a.remaining)
	a.node.recover(a.resized)
	m.giveBack(a.seat, a.node, declined, refusalTime(call.Filters))
}

func (f *framework) offersFor(ids []mesos.OfferID) ([]*offer, error) {
	if len(ids) == 0 {
		return nil, errors.New("the call names no offer")
	}
	var offers []*offer
	seen := map[mesos.OfferID]bool{}
	for _, id := range ids {
		o := f.offers.get(id)
		switch {
		case o == nil:
			return nil, fmt.Errorf("offer %s is no longer valid", id.Value)
		case seen[id]:
			return nil, fmt.Errorf("offer %s is named twice", id.Value)
		case len(offers) > 0 && (o.node != offers[0].node || o.seat != offers[0].seat):
			return nil, errors.New("the offers are not all for one agent and role")
		}
		seen[id] = true
		offers = append(offers, o)
	}
	return offers, nil
}

func (m *Master) refuseAccept(f *framework, call *scheduler.Call_Accept, cause error) {
	for _, id := range call.OfferIDs {
		if o := f.offers.get(id); o != nil {
			m.discard(o, 0)
		}
	}
	for i := range call.Operations {
		op := &call.Operations[i]
		if op.Type != mesos.Offer_Operation_LAUNCH && op.Type != mesos.Offer_Operation_LAUNCH_GROUP {
			m.operationError(f, op, cause)
		}
		for _, info := range tasksOf(op) {
			m.sendStatus(f, m.status(info.TaskID, &info.AgentID, stateFor(&f.info, mesos.TASK_DROPPED), mesos.REASON_INVALID_OFFERS, cause.Error()))
		}
	}
}

func tasksOf(op *mesos.Offer_Operation) []mesos.TaskInfo {
	switch {
	case op.Type == mesos.Offer_Operation_LAUNCH:
		return op.Launch.GetTaskInfos()
	case op.Type == mesos.Offer_Operation_LAUNCH_GROUP && op.LaunchGroup != nil:
		return op.LaunchGroup.TaskGroup.Tasks
	}
	return nil
}

func (m *Master) convert(a *acceptance, op *mesos.Offer_Operation) error {
	f := a.seat.framework
	if len(op.Reserve.GetSource()) > 0 {
		return errors.New("only an operator may give RESERVE a source")
	}
	if m.denies(f.info.GetPrincipal(), op) {
		return fmt.Errorf("principal %q is not authorized to reserve resources", f.info.GetPrincipal())
	}
	c, err := checkOperation(a.node, op, f.info.Principal)
	if err != nil {
		return err
	}
	if err := allocatedTo(resource.Operands(op), a.seat.role); err != nil {
		return err
	}
	if op.Type == mesos.Offer_Operation_RESERVE {
		for _, r := range c.Produced.List() {
			if resource.Role(&r) != a.seat.role {
				return fmt.Errorf("an offer to role %q cannot be reserved for role %q", a.seat.role, resource.Role(&r))
			}
		}
	}
	if err := a.remaining.Apply(c); err != nil {
		return err
	}
	if op.Type == mesos.Offer_Operation_GROW_VOLUME || op.Type == mesos.Offer_Operation_SHRINK_VOLUME {
		a.remaining.Subtract(c.Produced)
		a.resized.Add(c.Produced)
	}
	m.speculate(a.node, &f.id, op, c)
	return nil
}

// allocatedTo checks the allocation_info that is present against role, which
// is empty for an operator.
func allocatedTo(resources []mesos.Resource, role string) error {
	for _, r := range resources {
		if r.AllocationInfo != nil && r.AllocationInfo.GetRole() != role {
			return fmt.Errorf("what is available does not contain %s allocated to role %q", r.Name, r.AllocationInfo.GetRole())
		}
	}
	return nil
}

func (m *Master) launchAll(a *acceptance, op *mesos.Offer_Operation) {
	reason := mesos.REASON_TASK_INVALID
	var whole error // spoils every task of the operation
	if op.Type == mesos.Offer_Operation_LAUNCH_GROUP {
		reason, whole = mesos.REASON_TASK_GROUP_INVALID, errors.New("the stand-in does not run task groups")
	} else if op.ID != nil {
		whole = errors.New("a LAUNCH cannot have an operation ID")
	}
	for _, info := range tasksOf(op) {
		err := whole
		if err == nil {
			err = m.launch(a, info)
		}
		if err != nil {
			m.sendStatus(a.seat.framework, m.status(info.TaskID, &info.AgentID, mesos.TASK_ERROR, reason, err.Error()))
		}
	}
}

func (m *Master) launch(a *acceptance, info mesos.TaskInfo) error {
	f := a.seat.framework
	if f.tasks.get(info.TaskID) != nil || f.unreachable.get(info.TaskID) != nil {
		return fmt.Errorf("task ID %s is a duplicate", info.TaskID.Value)
	}
	if info.AgentID != a.node.id {
		return fmt.Errorf("the task names agent %s, but the offer is from %s", info.AgentID.Value, a.node.id.Value)
	}
	info.HealthCheck = withInferredType(info.HealthCheck)
	if err := errors.Join(validateTask(&info), allocatedTo(info.Resources, a.seat.role)); err != nil {
		return err
	}
	if err := a.remaining.Apply(resource.Conversion{Consumed: resource.Of(info.Resources...)}); err != nil {
		return fmt.Errorf("the task needs more than is available: %w", err)
	}
	info.Resources = resource.Write(info.Resources, resource.Refined, a.seat.role)
	m.addTask(f, a.node, stagingTask(f.id, &info))
	m.tell(a.node, RunTask{Framework: f.info, Task: info})
	return nil
}
