package conformance

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gogo/protobuf/proto"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/recordio"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	schedulerPath = "/api/v1/scheduler"
	streamHeader  = "Mesos-Stream-Id"
	principal     = "tester"
	role          = "store"
)

// framework is one subscription. Its events wait in an inbox until a test takes them.
type framework struct {
	*cluster
	info       mesos.FrameworkInfo
	suppressed []string
	// manual leaves acknowledgements to the test, and shows it repeated updates.
	manual bool
	// seen has the UUIDs already acknowledged. A successor inherits it, since a fault can lose an acknowledgement.
	seen       *sync.Map
	stream     string
	disconnect func()
	barriers   int

	changed chan struct{}
	mu      sync.Mutex
	inbox   []*scheduler.Event
	ended   bool
}

type option func(*framework)

func manualAcks(f *framework) { f.manual = true }

func inRole(name string) option { return func(f *framework) { f.info.Roles = []string{name} } }

func as(who string) option { return func(f *framework) { f.info.Principal = &who } }

func succeeding(old *framework) option {
	return func(f *framework) { f.info, f.seen = old.info, old.seen }
}

func without(capability mesos.FrameworkInfo_Capability_Type) option {
	return func(f *framework) {
		f.info.Capabilities = slices.DeleteFunc(f.info.Capabilities, func(c mesos.FrameworkInfo_Capability) bool { return c.Type == capability })
	}
}

// offerMinimum with no quantities lifts the minimum.
func offerMinimum(quantities ...map[string]mesos.Value_Scalar) option {
	return func(f *framework) {
		minimum := &mesos.OfferFilters_MinAllocatableResources{}
		for _, q := range quantities {
			minimum.Quantities = append(minimum.Quantities, mesos.OfferFilters_ResourceQuantities{Quantities: q})
		}
		f.info.OfferFilters = map[string]mesos.OfferFilters{f.info.Roles[0]: {MinAllocatableResources: minimum}}
	}
}

func (c *cluster) newFramework(options ...option) *framework {
	f := &framework{cluster: c, seen: new(sync.Map), changed: make(chan struct{}, 1), info: mesos.FrameworkInfo{
		User: "root", Name: "conformance", Principal: new(principal), Roles: []string{role},
		Checkpoint: new(true), FailoverTimeout: new(3600.0),
		Capabilities: []mesos.FrameworkInfo_Capability{
			{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE}, {Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
			{Type: mesos.FrameworkInfo_Capability_PARTITION_AWARE}, {Type: mesos.FrameworkInfo_Capability_TASK_KILLING_STATE},
		},
	}}
	for _, option := range options {
		option(f)
	}
	return f
}

func (f *framework) subscription() *http.Request {
	return f.request(schedulerPath, f.info.GetPrincipal(), &scheduler.Call{
		Type: scheduler.Call_SUBSCRIBE, FrameworkID: f.info.ID,
		Subscribe: &scheduler.Call_Subscribe{FrameworkInfo: &f.info, SuppressedRoles: f.suppressed},
	})
}

func (c *cluster) subscribe(options ...option) *framework {
	c.t.Helper()
	f := c.newFramework(options...)
	if first := f.open(); first.Type != scheduler.Event_SUBSCRIBED {
		c.t.Fatalf("the stream began with %v", first)
	}
	return f
}

// refusal subscribes, and returns the message of the ERROR that ends the stream.
func (c *cluster) refusal(options ...option) string {
	c.t.Helper()
	f := c.newFramework(options...)
	first := f.open()
	if first.Type != scheduler.Event_ERROR {
		c.t.Fatalf("the stream began with %v", first)
	}
	f.awaitEnd()
	return first.Error.Message
}

// open returns the first event, and leaves it in the inbox too.
func (f *framework) open() *scheduler.Event {
	f.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	f.t.Cleanup(cancel)
	defer time.AfterFunc(patience, cancel).Stop()
	response, err := client.Do(f.subscription().WithContext(ctx))
	f.must(err)
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		f.t.Fatalf("SUBSCRIBE: %s %s", response.Status, body)
	}
	f.stream = response.Header.Get(streamHeader)
	records := recordio.NewReader(response.Body)
	first, err := readEvent(records)
	f.must(err)
	if first.Subscribed != nil {
		f.info.ID = first.Subscribed.FrameworkID
	}
	f.inbox = append(f.inbox, first)
	var reader sync.WaitGroup
	reader.Go(func() {
		f.read(records)
		_ = response.Body.Close()
	})
	f.disconnect = func() { cancel(); reader.Wait() }
	f.t.Cleanup(f.disconnect)
	return first
}

func readEvent(records interface{ ReadFrame() ([]byte, error) }) (*scheduler.Event, error) {
	record, err := records.ReadFrame()
	if err != nil {
		return nil, err
	}
	var event scheduler.Event
	return &event, proto.Unmarshal(record, &event)
}

func (f *framework) read(records interface{ ReadFrame() ([]byte, error) }) {
	for {
		event, err := readEvent(records)
		if err != nil {
			f.change(func() { f.ended = true })
			return
		}
		if ack, id := acknowledgement(event); ack != nil && !f.manual {
			_, _ = try(f.callRequest(ack)) // It fails only in a fault, and the update then comes again.
			if _, repeat := f.seen.LoadOrStore(id, true); repeat {
				continue
			}
		}
		f.change(func() { f.file(event) })
	}
}

// file gives each offer an event of its own, and drops those that are rescinded.
func (f *framework) file(event *scheduler.Event) {
	for _, offer := range event.Offers.GetOffers() {
		f.inbox = append(f.inbox, &scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{Offers: []mesos.Offer{offer}}})
	}
	if event.Rescind != nil {
		f.inbox = slices.DeleteFunc(f.inbox, func(e *scheduler.Event) bool {
			return e.Offers != nil && e.Offers.Offers[0].ID == event.Rescind.OfferID
		})
	}
	if event.Offers == nil {
		f.inbox = append(f.inbox, event)
	}
}

func acknowledgement(event *scheduler.Event) (call *scheduler.Call, uuid string) {
	if s := event.Update.GetStatus(); s.UUID != nil {
		return &scheduler.Call{Type: scheduler.Call_ACKNOWLEDGE,
			Acknowledge: &scheduler.Call_Acknowledge{AgentID: *s.AgentID, TaskID: s.TaskID, UUID: s.UUID}}, string(s.UUID)
	}
	if s := event.UpdateOperationStatus.GetStatus(); s.UUID != nil {
		return &scheduler.Call{Type: scheduler.Call_ACKNOWLEDGE_OPERATION_STATUS, AcknowledgeOperationStatus: &scheduler.Call_AcknowledgeOperationStatus{
			AgentID: s.AgentID, OperationID: *s.OperationID, UUID: s.UUID.Value,
		}}, string(s.UUID.Value)
	}
	return nil, ""
}

func (f *framework) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

type match func(*scheduler.Event) bool

func ofType(t scheduler.Event_Type) match {
	return func(e *scheduler.Event) bool { return e.Type == t }
}

// poll takes the first matching event that has already come, or returns nil.
func (f *framework) poll(wanted match) (event *scheduler.Event, ended bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.inbox, wanted); i >= 0 {
		event = f.inbox[i]
		f.inbox = slices.Delete(f.inbox, i, i+1)
	}
	return event, f.ended
}

// take waits for the first matching event.
func (f *framework) take(what string, wanted match) *scheduler.Event {
	f.t.Helper()
	timeout := time.After(patience)
	for {
		event, ended := f.poll(wanted)
		if event != nil {
			return event
		}
		if ended {
			f.t.Fatalf("the stream ended before %s; the inbox has %s", what, f.summary())
		}
		select {
		case <-f.changed:
		case <-timeout:
			f.t.Fatalf("gave up waiting for %s; the inbox has %s", what, f.summary())
		}
	}
}

func (f *framework) summary() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var lines []string
	for _, e := range f.inbox {
		line := e.Type.String()
		if e.Update != nil {
			line = fmt.Sprintf("%s:%s (%s)", e.Update.Status.TaskID.Value, fact(e.Update.Status), e.Update.Status.GetMessage())
		} else if u := e.UpdateOperationStatus; u != nil {
			line = fmt.Sprintf("%s:%s (%s)", u.Status.OperationID.GetValue(), operationFact(u.Status), u.Status.GetMessage())
		}
		lines = append(lines, line)
	}
	return lines
}

func (f *framework) awaitEnd() {
	f.t.Helper()
	f.await("the stream ends", func() bool {
		_, ended := f.poll(func(*scheduler.Event) bool { return false })
		return ended
	})
}

// barrier returns once all that the master has sent so far is in the inbox.
// It uses the one question that a master answers in every state.
func (f *framework) barrier() {
	f.t.Helper()
	f.barriers++
	f.reconcileOperation(fmt.Sprintf("barrier-%d", f.barriers), nil)
}

// none fails if the master has sent a matching event.
func (f *framework) none(what string, unwanted match) {
	f.t.Helper()
	f.barrier()
	if event, _ := f.poll(unwanted); event != nil {
		f.t.Errorf("want no %s, got %v", what, event)
	}
}
