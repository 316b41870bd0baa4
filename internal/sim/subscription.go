package sim

import (
	"errors"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/census"
	"github.com/berth/berth/internal/localmesos/model"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/statemachine"
)

const retryEvery = 2 * time.Second

// subscription is the network between a leader and the master.
type subscription struct {
	stream    model.StreamID
	framework *mesos.FrameworkID
	since     time.Time
	events    pipe
	// refusal is the message of an ERROR event.
	refusal string
	// confirmed is set once etcd has vouched for the term since SUBSCRIBED.
	confirmed, closed bool
}

// subscribe keeps trying until it succeeds, or is called again.
func (t *term) subscribe() {
	t.attempt++
	attempt := t.attempt
	current := func(do func()) func() {
		return func() {
			if t.attempt == attempt {
				do()
			}
		}
	}
	if t.etcd.holder != t {
		t.end(0)
		return
	}
	if t.busy {
		// The identity in memory may be one that is not yet stored.
		t.later(t.latency(), current(t.subscribe))
		return
	}
	info, err := t.scheduler.FrameworkInfo("root")
	if err != nil {
		t.fail(Soundness, "%v", err)
	}
	if t.strikes(freezeToSubscribe) {
		t.freeze(t.between(2*lease, 4*lease))
	}
	t.later(t.latency(), current(func() {
		m := t.world.Master()
		if m == nil {
			t.feed(scheduler.Disconnected{Why: "no master leads"})
			t.later(retryEvery, current(t.subscribe))
			return
		}
		if t.etcd.holder != t {
			t.Counts["saw: a deposed leader subscribe"]++
			t.say("term %d, long over, subscribes", t.number)
		}
		stream, _ := m.Subscribe(t.now, t.config.Principal, &mesosapi.Call{Type: mesosapi.Call_SUBSCRIBE, FrameworkID: info.ID,
			Subscribe: &mesosapi.Call_Subscribe{FrameworkInfo: &info, SuppressedRoles: info.Roles}})
		sub := &subscription{stream: stream, since: t.now}
		t.streams[stream] = func(effect model.Effect) { t.transmit(sub, effect, attempt) }
	}))
}

// transmit carries what the master wrote to a stream.
func (t *term) transmit(sub *subscription, effect model.Effect, attempt int) {
	sent, _ := effect.(model.SendEvent)
	event, delay := sent.Event, t.latency()
	switch kind := event.GetType(); {
	case kind == mesosapi.Event_HEARTBEAT:
		return
	case kind == mesosapi.Event_OFFERS && t.strikes(rescind):
		t.after(delay, func() { t.takeBack(pick(t.sim, event.Offers.Offers...).AgentID) })
	case t.strikes(lostEvents):
		event = nil
	case t.strikes(lateEvent):
		delay = t.between(100*time.Millisecond, 4*time.Second)
	}
	// The master has to hear of a stream whose reader is gone.
	t.after(delay, func() {
		if t.over {
			t.close(sub)
		}
	})
	t.later(delay, sub.events.send(func() {
		if t.attempt != attempt {
			t.close(sub)
		} else if !sub.closed {
			t.receive(sub, event)
		}
	}))
}

// receive takes an event or, if that is nil, the end of the stream.
func (t *term) receive(sub *subscription, event *mesosapi.Event) {
	switch {
	case event == nil:
		t.lose(sub, "the stream ended")
	case event.Type == mesosapi.Event_ERROR:
		sub.refusal = event.Error.Message
	case event.Type == mesosapi.Event_SUBSCRIBED:
		sub.framework, t.subscription = event.Subscribed.FrameworkID, sub
		t.feed(scheduler.Subscribed{FrameworkID: statemachine.FrameworkID(sub.framework.Value)})
	default:
		t.feed(scheduler.Event{Event: event})
		if len(event.GetUpdate().GetStatus().UUID) > 0 && t.strikes(repeatedNews) {
			t.feed(scheduler.Event{Event: event})
		}
	}
}

// lose gives a subscription up, and starts on the next.
func (t *term) lose(sub *subscription, why string) {
	t.close(sub)
	t.subscription = nil
	removed, wait := sub.refusal == "Framework has been removed", t.latency()
	if removed {
		wait = retryEvery
	}
	t.feed(scheduler.Disconnected{Why: why, Removed: removed})
	t.attempt++
	attempt := t.attempt
	t.later(wait, func() {
		if t.attempt == attempt {
			t.subscribe()
		}
	})
}

func (t *term) hangUp() {
	if t.subscription != nil {
		t.close(t.subscription)
		t.subscription = nil
	}
}

func (t *term) close(sub *subscription) {
	if sub.closed {
		return
	}
	sub.closed = true
	delete(t.streams, sub.stream)
	t.after(t.between(time.Millisecond, time.Second), func() {
		if m := t.world.Master(); m != nil {
			m.Disconnect(t.now, sub.stream)
		}
	})
}

// acts reports whether a call changes anything but the flow of offers and news.
func acts(call *mesosapi.Call) bool {
	return call.Type == mesosapi.Call_ACCEPT || call.Type == mesosapi.Call_TEARDOWN || bestEffort(call)
}

func bestEffort(call *mesosapi.Call) bool {
	return call.Type == mesosapi.Call_KILL || call.Type == mesosapi.Call_ACKNOWLEDGE || call.Type == mesosapi.Call_ACKNOWLEDGE_OPERATION_STATUS
}

// call reports whether the leader saw the master take it.
func (t *term) call(sub *subscription, sent *mesosapi.Call) bool {
	t.sending(sub, sent)
	call := *sent
	call.FrameworkID = sub.framework
	if call.Type == mesosapi.Call_ACCEPT {
		call.Accept = t.spoil(call.Accept)
	}
	deliver := func() bool {
		m := t.world.Master()
		return m != nil && m.Call(t.now, t.config.Principal, sub.stream, &call).Code == model.Accepted
	}
	switch {
	case t.strikes(lostCall):
		return false
	case t.strikes(lateCall):
		t.after(t.between(time.Millisecond, time.Second), func() { deliver() })
		return false
	case bestEffort(sent) && t.strikes(ignoredCall):
		return true
	case bestEffort(sent) && t.strikes(repeatedCall):
		t.after(t.between(time.Millisecond, 4*time.Second), func() { deliver() })
	}
	return deliver()
}

// audit takes a census, one operator call at a time. census.Take cannot wait,
// so it starts over with each answer and is cut short at the next question.
func (t *term) audit(a scheduler.Audit, answers []*master.Response) {
	var question *master.Call
	unread := answers
	seen := census.Take(func(call *master.Call) (response *master.Response, err error) {
		switch {
		case len(unread) == 0:
			question = call
		case unread[0] != nil:
			response, unread = unread[0], unread[1:]
			return response, nil
		}
		return nil, errors.New("the master did not answer")
	}, t.config.Name, t.config.Role, a.Tasks)
	delay := t.latency()
	if t.strikes(lateEvent) {
		delay = t.between(100*time.Millisecond, 2*time.Second)
	}
	t.later(delay, func() {
		if question == nil {
			t.feed(scheduler.Audited{ID: a.ID, Census: seen})
			return
		}
		var response *master.Response
		if m := t.world.Master(); m != nil && !t.strikes(failedAudit) {
			response, _ = m.Operator(t.now, t.config.Principal, question)
		}
		t.audit(a, append(answers, response))
	})
}
