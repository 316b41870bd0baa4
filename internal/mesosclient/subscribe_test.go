package mesosclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

type request struct {
	header http.Header
	call   scheduler.Call
}

// recording leads, and passes on each call that it takes.
func recording(t *testing.T) (*fake, <-chan request) {
	requests := make(chan request, 16)
	return startMaster(t, func(w http.ResponseWriter, r *http.Request) {
		got := request{header: r.Header}
		body, err := io.ReadAll(r.Body)
		if err := errors.Join(err, got.call.Unmarshal(body)); err != nil || r.Method != http.MethodPost {
			t.Errorf("%s: %v", r.Method, err)
		}
		requests <- got
		leads(w, r)
	}), requests
}

func TestSubscribeOnTheWire(t *testing.T) {
	m, requests := recording(t)
	for given, id := range map[string]*mesos.FrameworkID{"": nil, "F1": {Value: "F1"}} {
		info := framework
		info.ID = &mesos.FrameworkID{Value: given}
		s, err := connect(t, Config{}, m.addr).Subscribe(patient(t), info, []string{"role"}, Hooks{})
		must(t, err)
		s.Close()

		got := <-requests
		info.ID = id
		if diff := cmp.Diff(scheduler.Call{Type: scheduler.Call_SUBSCRIBE, FrameworkID: id,
			Subscribe: &scheduler.Call_Subscribe{FrameworkInfo: &info, SuppressedRoles: []string{"role"}}}, got.call); diff != "" {
			t.Errorf("ID %q:\n%s", given, diff)
		}
		for name, want := range map[string][]string{
			"Content-Type": {"application/x-protobuf"}, "Accept": {"application/x-protobuf"},
			"Mesos-Stream-Id": nil, "Authorization": nil, "Accept-Encoding": nil,
		} {
			if !slices.Equal(got.header[name], want) {
				t.Errorf("%s is %q, want %q", name, got.header[name], want)
			}
		}
		if s.FrameworkID() != "F1" || s.Master() != m.addr {
			t.Errorf("subscribed as %s at %s", s.FrameworkID(), s.Master())
		}
	}
}

func TestAllGoesToTheLeaderAfterARedirect(t *testing.T) {
	leader := startMaster(t, leads)
	second := startMaster(t, follows(leader.addr))
	first := startMaster(t, follows(second.addr))
	c := connect(t, Config{}, first.addr)
	confirmed := 0
	s := subscribe(t, c, Hooks{
		Before: func(context.Context) error { confirmed++; return nil },
		Failed: func(err error) { t.Errorf("a redirect counts as a failure: %v", err) },
	})
	if s.Master() != leader.addr || confirmed != 3 {
		t.Errorf("subscribed at %s after %d calls of Before", s.Master(), confirmed)
	}
	must(t, s.Call(patient(t), calls.Revive()))
	_, err := c.Operator(patient(t), getAgents)
	must(t, err)
	subscribe(t, c, Hooks{})
	wantAsked(t, "1 1 4", first, second, leader)
}

func TestSubscribePassesOverMastersThatCannotServe(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"503 Service Unavailable: No leader elected": answers(http.StatusServiceUnavailable, "No leader\nelected"),
		"404 Not Found":            answers(http.StatusNotFound, ""),
		"EOF":                      crashes,
		"which names no host":      follows("nowhere"),
		"is not RecordIO":          answers(http.StatusOK, "<html>\n"),
		"the event stream ended":   ends(heartbeat),
		"a Mesos-Stream-Id header": answers(http.StatusOK, subscribed(15)),
		"which was asked already":  func(w http.ResponseWriter, r *http.Request) { follows(r.Host)(w, r) },
	} {
		t.Run(want, func(t *testing.T) {
			bad, leader := startMaster(t, handler), startMaster(t, leads)
			var failures []error
			subscribe(t, connect(t, Config{}, bad.addr, leader.addr), Hooks{Failed: func(err error) { failures = append(failures, err) }})
			wantError(t, errors.Join(failures...), want)
			wantError(t, failures[0], bad.addr)
			wantAsked(t, "1 1", bad, leader)
		})
	}
}

func TestSubscribeOutlastsAFailover(t *testing.T) {
	dead := deadMaster(t)
	a, b := startMaster(t, follows(dead)), startMaster(t, follows(dead))
	rounds := 0
	// The survivors name the dead leader, then nobody, and then the new one.
	s := subscribe(t, connect(t, Config{}, dead, a.addr, b.addr), Hooks{Failed: func(err error) {
		if !strings.HasPrefix(err.Error(), "master "+b.addr) {
			return
		}
		if rounds++; rounds == 1 {
			wantError(t, err, "connection refused")
			a.become(answers(http.StatusServiceUnavailable, ""))
			b.become(answers(http.StatusServiceUnavailable, ""))
		} else {
			a.become(follows(b.addr))
			b.become(leads)
		}
	}})
	if s.Master() != b.addr {
		t.Errorf("subscribed at %s", s.Master())
	}
	wantAsked(t, "3 3", a, b)
}

func TestRedirectsEnd(t *testing.T) {
	last := startMaster(t, leads)
	first := last
	for range maxRedirects + 1 {
		first = startMaster(t, follows(first.addr))
	}
	wantError(t, firstFailure(t, connect(t, Config{}, first.addr)), "too many redirects")
	wantAsked(t, "0", last)
}

func TestAFrozenMasterTimesOutAndIsAskedLast(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{"before its headers": freezes, "before SUBSCRIBED": streams(heartbeat)} {
		t.Run(name, func(t *testing.T) {
			frozen, leader := startMaster(t, handler), startMaster(t, leads)
			c := connect(t, Config{Timeout: shortTimeout}, frozen.addr, leader.addr)
			err := firstFailure(t, c)
			if wantError(t, err, "no answer within 50ms"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%v is no DeadlineExceeded", err)
			}
			if next := c.masters.order()[0].host; next != leader.addr {
				t.Errorf("%s is asked next", next)
			}
		})
	}
}

func TestBackoffGrowsToACapAndNeverGivesUp(t *testing.T) {
	dead := deadMaster(t)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
		defer cancel()
		var waits []time.Duration
		last := time.Now()
		_, err := connect(t, Config{}, dead).Subscribe(ctx, framework, nil, Hooks{Before: func(context.Context) error {
			waits, last = append(waits, time.Since(last)), time.Now()
			return nil
		}})
		if wantError(t, err, "the last failure was at master "+dead); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("it gave up with %v", err)
		}
		// Each wait is jittered by half.
		if waits[0] != 0 || waits[1] < 25*time.Millisecond || waits[1] > 76*time.Millisecond {
			t.Errorf("the first waits are %v", waits[:2])
		}
		if least, most := slices.Min(waits[15:]), slices.Max(waits); least < time.Second || most > 3001*time.Millisecond || least == most {
			t.Errorf("the later waits are from %s to %s", least, most)
		}
	})
}

// The latest subscriber wins, so a deposed leader must not even follow a redirect.
func TestBeforeStopsTheNextSubscribe(t *testing.T) {
	leader := startMaster(t, leads)
	follower := startMaster(t, follows(leader.addr))
	deposed := errors.New("deposed")
	_, err := connect(t, Config{}, follower.addr, leader.addr).Subscribe(patient(t), framework, nil, Hooks{Before: func(context.Context) error {
		if follower.asked.Load() > 0 {
			return deposed
		}
		return nil
	}})
	if !errors.Is(err, deposed) {
		t.Errorf("Subscribe: %v", err)
	}
	wantAsked(t, "1 0", follower, leader)
}

func TestARefusalIsNotRetried(t *testing.T) {
	for _, test := range []struct {
		handler http.HandlerFunc
		want    Refused
		is      error
	}{
		{ends(errorEvent("Framework has been removed")), Refused{200, "Framework has been removed"}, ErrFrameworkRemoved},
		{ends(heartbeat, errorEvent("Role 'x' is not present")), Refused{200, "Role 'x' is not present"}, nil},
		{answers(http.StatusBadRequest, "Failed to validate"), Refused{400, "Failed to validate"}, nil},
		{answers(http.StatusBadRequest, strings.Repeat("x", 1<<16)), Refused{400, strings.Repeat("x", maxErrorText)}, nil},
		{answers(http.StatusForbidden, ""), Refused{403, `the master's ACLs do not allow this to principal "berth"`}, nil},
	} {
		refusing, other := startMaster(t, test.handler), startMaster(t, leads)
		_, err := connect(t, Config{Principal: "berth"}, refusing.addr, other.addr).Subscribe(patient(t), framework, nil, Hooks{})
		if got, ok := errors.AsType[*Refused](err); !ok || *got != test.want || !errors.Is(got.Unwrap(), test.is) {
			t.Errorf("got %v, want %v", err, &test.want)
		}
		wantAsked(t, "1 0", refusing, other)
	}
}
