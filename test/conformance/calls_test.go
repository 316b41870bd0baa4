package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

func (f *framework) callRequest(call *scheduler.Call) *http.Request {
	call.FrameworkID = f.info.ID
	request := f.request(schedulerPath, f.info.GetPrincipal(), call)
	request.Header.Set(streamHeader, f.stream)
	return request
}

func (f *framework) status(call *scheduler.Call) int {
	f.t.Helper()
	return f.send(f.callRequest(call)).status
}

func (f *framework) call(call *scheduler.Call) {
	f.t.Helper()
	if a := f.send(f.callRequest(call)); a.status != http.StatusAccepted {
		f.t.Fatalf("%s: %d %s", call.Type, a.status, a.body)
	}
}

func reviveCall() *scheduler.Call { return &scheduler.Call{Type: scheduler.Call_REVIVE} }

func (f *framework) revive() {
	f.t.Helper()
	f.call(reviveCall())
}

func (f *framework) ack(event *scheduler.Event) {
	f.t.Helper()
	call, _ := acknowledgement(event)
	f.call(call)
}

var isOffer = ofType(scheduler.Event_OFFERS)

func (f *framework) offer() mesos.Offer {
	f.t.Helper()
	return f.take("an offer", isOffer).Offers.Offers[0]
}

// offerOf hands offers back until one has these reservations and the unreserved cpus too.
func (f *framework) offerOf(want ...string) mesos.Offer {
	f.t.Helper()
	var offer mesos.Offer
	found := eventually(func() bool {
		f.revive()
		offer = f.offer()
		whole := slices.ContainsFunc(offer.Resources, func(r mesos.Resource) bool { return r.Name == "cpus" && len(r.Reservations) == 0 })
		if whole && slices.Equal(reserved(offer.Resources), want) {
			return true
		}
		f.barrier()
		held := []mesos.Offer{offer}
		for event, _ := f.poll(isOffer); event != nil; event, _ = f.poll(isOffer) {
			held = append(held, event.Offers.Offers[0])
		}
		f.decline(0, held...)
		return false
	})
	if !found {
		f.t.Fatalf("the last offer had %q, want %q", reserved(offer.Resources), want)
	}
	return offer
}

func idsOf(offers []mesos.Offer) (ids []mesos.OfferID) {
	for _, offer := range offers {
		ids = append(ids, offer.ID)
	}
	return ids
}

func (f *framework) decline(seconds float64, offers ...mesos.Offer) {
	f.t.Helper()
	f.call(&scheduler.Call{Type: scheduler.Call_DECLINE,
		Decline: &scheduler.Call_Decline{OfferIDs: idsOf(offers), Filters: &mesos.Filters{RefuseSeconds: &seconds}}})
}

func (f *framework) accept(offer mesos.Offer, operations ...mesos.Offer_Operation) {
	f.t.Helper()
	f.acceptAll([]mesos.Offer{offer}, 0, operations...)
}

// acceptAll fills in the agent of each task that names none.
func (f *framework) acceptAll(offers []mesos.Offer, seconds float64, operations ...mesos.Offer_Operation) {
	f.t.Helper()
	for _, op := range operations {
		for i, task := range op.Launch.GetTaskInfos() {
			if task.AgentID.Value == "" {
				op.Launch.TaskInfos[i].AgentID = offers[0].AgentID
			}
		}
	}
	f.call(&scheduler.Call{Type: scheduler.Call_ACCEPT,
		Accept: &scheduler.Call_Accept{OfferIDs: idsOf(offers), Operations: operations, Filters: &mesos.Filters{RefuseSeconds: &seconds}}})
}

func (f *framework) kill(task string, agent mesos.AgentID) {
	f.t.Helper()
	f.call(&scheduler.Call{Type: scheduler.Call_KILL, Kill: &scheduler.Call_Kill{TaskID: mesos.TaskID{Value: task}, AgentID: &agent}})
}

func fact(s mesos.TaskStatus) string {
	reason := "-"
	if s.Reason != nil {
		reason = strings.TrimPrefix(s.Reason.String(), "REASON_")
	}
	text := fmt.Sprintf("%s/%s/%s", strings.TrimPrefix(s.GetState().String(), "TASK_"), reason,
		strings.ToLower(strings.TrimPrefix(s.GetSource().String(), "SOURCE_")))
	if s.UUID != nil {
		text += "+"
	}
	return text
}

func operationFact(s mesos.OperationStatus) string {
	text := strings.TrimPrefix(s.State.String(), "OPERATION_")
	if s.UUID != nil {
		text += "+"
	}
	return text
}

// The updates that a task's executor sends.
const (
	starting = "STARTING/-/executor+"
	running  = "RUNNING/-/executor+"
	finished = "FINISHED/-/executor+"
	failed   = "FAILED/-/executor+"
	killing  = "KILLING/-/executor+"
	killed   = "KILLED/-/executor+"
	invalid  = "ERROR/TASK_INVALID/master"
)

func updateOf(task string) match {
	return func(e *scheduler.Event) bool { return e.Update != nil && e.Update.Status.TaskID.Value == task }
}

// answerAbout matches what a master says to RECONCILE, or to KILL of a task that it lacks.
func answerAbout(task string) match {
	return func(e *scheduler.Event) bool {
		return updateOf(task)(e) && strings.HasSuffix(fact(e.Update.Status), "/RECONCILIATION/master")
	}
}

// expect takes a task's next updates, which must be these, and returns the last.
func (f *framework) expect(task string, facts ...string) (last *scheduler.Event) {
	f.t.Helper()
	for _, want := range facts {
		last = f.take(want+" of "+task, updateOf(task))
		if got := last.Update.Status; fact(got) != want {
			f.t.Fatalf("task %s: got %s (%s), want %s; the inbox has %s", task, fact(got), got.GetMessage(), want, f.summary())
		}
	}
	return last
}

// ask reconciles one task, or with no name all of them.
func (f *framework) ask(task string, agent *mesos.AgentID) {
	f.t.Helper()
	reconcile := &scheduler.Call_Reconcile{}
	if task != "" {
		reconcile.Tasks = []scheduler.Call_Reconcile_Task{{TaskID: mesos.TaskID{Value: task}, AgentID: agent}}
	}
	f.call(&scheduler.Call{Type: scheduler.Call_RECONCILE, Reconcile: reconcile})
}

const silence = "silence"

// answer returns the state in the master's answer about a task, if it has given one.
func (f *framework) answer(task string) string {
	f.t.Helper()
	f.barrier()
	event, _ := f.poll(answerAbout(task))
	if event == nil {
		return silence
	}
	return strings.TrimPrefix(event.Update.Status.GetState().String(), "TASK_")
}

func (f *framework) reconciles(task string, agent *mesos.AgentID, want string) {
	f.t.Helper()
	f.ask(task, agent)
	check(f.t, "reconciling "+task, f.answer(task), want)
}

// reconcilesImplicitly asks about all tasks, and checks the answer about "t".
func (f *framework) reconcilesImplicitly(want string) {
	f.t.Helper()
	f.ask("", nil)
	check(f.t, "reconciling all tasks", f.answer("t"), want)
}

func feedbackOn(operation string) match {
	return func(e *scheduler.Event) bool {
		return e.UpdateOperationStatus != nil && e.UpdateOperationStatus.Status.OperationID.GetValue() == operation
	}
}

func (f *framework) feedback(operation, want string) *scheduler.Event {
	f.t.Helper()
	event := f.take(want+" of operation "+operation, feedbackOn(operation))
	if got := event.UpdateOperationStatus.Status; operationFact(got) != want {
		f.t.Fatalf("operation %s: got %s (%s), want %s", operation, operationFact(got), got.GetMessage(), want)
	}
	return event
}

func (f *framework) reconcileOperation(operation string, agent *mesos.AgentID) string {
	f.t.Helper()
	f.call(&scheduler.Call{Type: scheduler.Call_RECONCILE_OPERATIONS, ReconcileOperations: &scheduler.Call_ReconcileOperations{
		Operations: []scheduler.Call_ReconcileOperations_Operation{{OperationID: mesos.OperationID{Value: operation}, AgentID: agent}},
	}})
	return operationFact(f.take("an answer about "+operation, func(e *scheduler.Event) bool {
		return feedbackOn(operation)(e) && e.UpdateOperationStatus.Status.UUID == nil
	}).UpdateOperationStatus.Status)
}

func (f *framework) rescinded(offer mesos.Offer) {
	f.t.Helper()
	f.take("RESCIND", func(e *scheduler.Event) bool { return e.Rescind != nil && e.Rescind.OfferID == offer.ID })
}

func (f *framework) failure(agent mesos.AgentID) {
	f.t.Helper()
	check(f.t, "the agent in FAILURE", *f.take("FAILURE", ofType(scheduler.Event_FAILURE)).Failure.AgentID, agent)
}
