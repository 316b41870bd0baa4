package mesosclient

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"golang.org/x/sync/errgroup"
)

func wantRescind(t *testing.T, s *Subscription, offer string) {
	t.Helper()
	event, err := s.Next()
	must(t, err)
	if got := event.GetRescind().GetOfferID().Value; got != offer {
		t.Fatalf("got %s of %.20q (%d bytes), want RESCIND of %.20q", event.Type, got, len(got), offer)
	}
}

func TestEventsIgnoreChunksAndSkipHeartbeats(t *testing.T) {
	stream := subscribed(3600) + heartbeat + rescind("1") + heartbeat + heartbeat + rescind("2\n2")
	for _, chunks := range [][]string{{stream}, strings.Split(stream, "")} {
		s := subscribe(t, connect(t, Config{}, startMaster(t, streams(chunks...)).addr), Hooks{})
		wantRescind(t, s, "1")
		wantRescind(t, s, "2\n2")
	}
}

// mesos-go's own client stops at 4 MiB, which the offers of a large cluster pass.
func TestLargeEvent(t *testing.T) {
	large := strings.Repeat("x", 20<<20)
	s := subscribe(t, connect(t, Config{}, startMaster(t, streams(subscribed(3600), rescind(large), rescind("next"))).addr), Hooks{})
	wantRescind(t, s, large)
	wantRescind(t, s, "next")
}

func TestWhatEndsASubscription(t *testing.T) {
	for want, test := range map[string]struct {
		last string
		is   error
	}{
		"took over":               {errorEvent("Framework failed over") + rescind("unseen"), ErrFailedOver},
		"has been removed":        {errorEvent("Framework has been removed"), ErrFrameworkRemoved},
		"subscription: a new one": {errorEvent("a new one"), nil},
		"ended: EOF":              {"", io.EOF},
		"ended: unexpected EOF":   {rescind("cut")[:5], io.ErrUnexpectedEOF},
		"decode an event":         {"1\n\xff", nil},
		"over the limit":          {"99999999999\n", nil},
	} {
		t.Run(want, func(t *testing.T) {
			m := startMaster(t, ends(subscribed(3600), rescind("1"), test.last))
			s := subscribe(t, connect(t, Config{}, m.addr), Hooks{})
			wantRescind(t, s, "1")
			_, first := s.Next()
			if wantError(t, first, want); test.is != nil && !errors.Is(first, test.is) {
				t.Errorf("%v is not %v", first, test.is)
			}
			s.Close()
			_, again := s.Next()
			if called := s.Call(patient(t), calls.Revive()); !errors.Is(again, first) || !errors.Is(called, first) {
				t.Errorf("afterwards Next gives %v, and Call %v", again, called)
			}
			wantAsked(t, "1", m)
		})
	}
}

func TestASilentMasterIsLeftAndAskedLast(t *testing.T) {
	hungUp := make(chan struct{})
	silent := startMaster(t, func(w http.ResponseWriter, r *http.Request) {
		streams(subscribed(0.01))(w, r)
		close(hungUp)
	})
	successor := startMaster(t, leads)
	c := connect(t, Config{}, silent.addr, successor.addr)
	if _, err := subscribe(t, c, Hooks{}).Next(); !errors.Is(err, ErrSilent) {
		t.Fatalf("Next: %v", err)
	}
	receive(t, hungUp, "the stream to close")
	subscribe(t, c, Hooks{})
	wantAsked(t, "1 1", silent, successor)
}

func TestWatchdogCountsOnlySilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream, master := io.Pipe()
		dog := &watchdog{stream: stream, limit: silenceLimit(15), expire: func() { _ = master.CloseWithError(ErrSilent) }}
		go func() {
			for range 10 {
				<-time.After(44 * time.Second)
				_, _ = master.Write([]byte{0})
			}
		}()
		for i := range 10 {
			if _, err := dog.Read(make([]byte, 1)); err != nil {
				t.Fatalf("byte %d: %v", i, err)
			}
			if i == 5 {
				<-time.After(time.Hour) // a busy caller
			}
		}
		since := time.Now()
		if _, err := dog.Read(make([]byte, 1)); !errors.Is(err, ErrSilent) || time.Since(since) != 45*time.Second {
			t.Errorf("%v after %s", err, time.Since(since))
		}
	})
}

func TestSilenceLimitOfOddIntervals(t *testing.T) {
	for seconds, want := range map[float64]time.Duration{0: 0, -1: 0, math.NaN(): 0, math.Inf(1): 24 * time.Hour} {
		if got := silenceLimit(seconds); got != want {
			t.Errorf("%v: got %s, want %s", seconds, got, want)
		}
	}
}

func TestCallsCarryBothIDs(t *testing.T) {
	m, requests := recording(t)
	s := subscribe(t, connect(t, Config{}, m.addr), Hooks{})
	<-requests
	call := calls.Kill("task", "agent")
	var callers errgroup.Group
	for range 8 {
		callers.Go(func() error { return s.Call(t.Context(), call) })
	}
	must(t, callers.Wait())
	for range 8 {
		if got := <-requests; got.header.Get("Mesos-Stream-Id") != "stream-1" || got.call.GetFrameworkID().GetValue() != "F1" || !got.call.Kill.Equal(call.Kill) {
			t.Errorf("the master got %v with %v", &got.call, got.header)
		}
	}
	if call.FrameworkID != nil {
		t.Error("the caller's call was changed")
	}
}

// A repeated ACCEPT could reserve twice.
func TestAFailedCallIsNotRepeatedAndEndsNothing(t *testing.T) {
	other := startMaster(t, leads)
	for status, handler := range map[int]http.HandlerFunc{
		0:                             crashes,
		http.StatusTemporaryRedirect:  follows(other.addr),
		http.StatusBadRequest:         answers(http.StatusBadRequest, "stale stream ID"),
		http.StatusServiceUnavailable: answers(http.StatusServiceUnavailable, ""),
	} {
		m := startMaster(t, streams(subscribed(3600), rescind("1")))
		s := subscribe(t, connect(t, Config{}, m.addr, other.addr), Hooks{})
		// net/http repeats requests only on a connection that it has used before.
		m.become(leads)
		must(t, s.Call(patient(t), calls.Revive()))

		m.become(handler)
		err := s.Call(patient(t), &scheduler.Call{Type: scheduler.Call_ACCEPT})
		wantError(t, err, "send ACCEPT to master "+m.addr)
		if got, answered := errors.AsType[*StatusError](err); answered != (status != 0) || (answered && got.Status != status) {
			t.Errorf("status %d: %v", status, err)
		}

		m.become(answers(http.StatusOK, "")) // as to UPDATE_FRAMEWORK
		must(t, s.Call(patient(t), calls.Revive()))
		wantRescind(t, s, "1")
		wantAsked(t, "4 0", m, other)
	}
}

func TestACallTimesOutAndTheStreamDoesNot(t *testing.T) {
	m := startMaster(t, streams(subscribed(3600), rescind("1")))
	c := connect(t, Config{}, m.addr)
	s := subscribe(t, c, Hooks{})
	m.become(freezes)
	c.cfg.Timeout = shortTimeout
	wantError(t, s.Call(patient(t), calls.Revive()), "no answer within 50ms")
	wantRescind(t, s, "1")
}

func TestEndingASubscriptionInterruptsEverything(t *testing.T) {
	for _, want := range []error{ErrClosed, context.Canceled} {
		arrived, hungUp := make(chan struct{}, 2), make(chan struct{}, 2)
		m := startMaster(t, func(w http.ResponseWriter, r *http.Request) {
			arrived <- struct{}{}
			if r.Header.Get("Mesos-Stream-Id") == "" {
				ends(subscribed(3600))(w, r)
			}
			freezes(w, r)
			hungUp <- struct{}{}
		})
		ctx, cancel := context.WithCancel(patient(t))
		s, err := connect(t, Config{}, m.addr).Subscribe(ctx, framework, nil, Hooks{})
		must(t, err)
		ended := make(chan error, 2)
		go func() { _, err := s.Next(); ended <- err }()
		go func() { ended <- s.Call(t.Context(), calls.Revive()) }()
		receive(t, arrived, "SUBSCRIBE")
		receive(t, arrived, "the call")

		map[error]func(){ErrClosed: s.Close, context.Canceled: cancel}[want]()
		for range 2 {
			if err := receive(t, ended, "Next and Call"); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			receive(t, hungUp, "both connections to close")
		}
		cancel()
	}
}
