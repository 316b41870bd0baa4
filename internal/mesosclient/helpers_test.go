package mesosclient

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	// patience only turns a hang into a failure.
	patience = time.Minute
	// shortTimeout is for masters that never answer, so it cannot be too short.
	shortTimeout = 50 * time.Millisecond
)

var framework = mesos.FrameworkInfo{User: "nobody", Name: "berth"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func receive[T any](t *testing.T, c <-chan T, what string) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

// fake is a master that answers as it is told to.
type fake struct {
	addr    string
	asked   atomic.Int32
	handler atomic.Pointer[http.HandlerFunc]
}

func startMaster(t *testing.T, handler http.HandlerFunc, certificates ...tls.Certificate) *fake {
	f := &fake{}
	f.become(handler)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.asked.Add(1)
		(*f.handler.Load())(w, r)
	}))
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	if len(certificates) > 0 {
		server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: certificates, NextProtos: []string{"h2", "http/1.1"}}, true
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	f.addr = server.Listener.Addr().String()
	return f
}

func (f *fake) become(handler http.HandlerFunc) { f.handler.Store(&handler) }

func wantAsked(t *testing.T, want string, masters ...*fake) {
	t.Helper()
	var counts []string
	for _, m := range masters {
		counts = append(counts, fmt.Sprint(m.asked.Load()))
	}
	if got := strings.Join(counts, " "); got != want {
		t.Errorf("the masters were asked %s times, want %s", got, want)
	}
}

// deadMaster refuses connections. Its port is bound, so that nothing else takes it.
func deadMaster(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	must(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	name, err := syscall.Getsockname(socket)
	must(t, err)
	return fmt.Sprint("127.0.0.1:", name.(*syscall.SockaddrInet4).Port)
}

func answers(status int, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}
}

// follows redirects in the form that Mesos uses.
func follows(leader string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "//"+leader+"/master"+r.URL.Path)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}

// freezes returns once the client hangs up.
func freezes(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// crashes takes the request and drops the connection.
func crashes(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	panic(http.ErrAbortHandler)
}

type message interface{ Marshal() ([]byte, error) }

func encode(m message) []byte {
	data, err := m.Marshal()
	if err != nil {
		panic(err)
	}
	return data
}

func record(event *scheduler.Event) string {
	data := encode(event)
	return fmt.Sprintf("%d\n%s", len(data), data)
}

func subscribed(heartbeatSeconds float64) string {
	return record(&scheduler.Event{Type: scheduler.Event_SUBSCRIBED, Subscribed: &scheduler.Event_Subscribed{
		FrameworkID: &mesos.FrameworkID{Value: "F1"}, HeartbeatIntervalSeconds: &heartbeatSeconds}})
}

func errorEvent(text string) string {
	return record(&scheduler.Event{Type: scheduler.Event_ERROR, Error: &scheduler.Event_Error{Message: text}})
}

func rescind(offer string) string {
	return record(&scheduler.Event{Type: scheduler.Event_RESCIND, Rescind: &scheduler.Event_Rescind{OfferID: mesos.OfferID{Value: offer}}})
}

var heartbeat = record(&scheduler.Event{Type: scheduler.Event_HEARTBEAT})

// ends answers SUBSCRIBE with these chunks, and then ends the stream.
func ends(chunks ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Mesos-Stream-Id", "stream-1")
		for _, chunk := range chunks {
			_, _ = io.WriteString(w, chunk)
			_ = http.NewResponseController(w).Flush()
		}
	}
}

// streams is ends with the stream left open.
func streams(chunks ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ends(chunks...)(w, r)
		freezes(w, r)
	}
}

// leads answers all three kinds of request.
func leads(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/api/v1":
		_, _ = w.Write(encode(&master.Response{Type: master.Response_GET_AGENTS, GetAgents: &master.Response_GetAgents{}}))
	case r.URL.Path != "/api/v1/scheduler":
		w.WriteHeader(http.StatusNotFound)
	case r.Header.Get("Mesos-Stream-Id") == "":
		streams(subscribed(3600))(w, r)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func connect(t *testing.T, cfg Config, masters ...string) *Client {
	t.Helper()
	if cfg.Masters = masters; cfg.Timeout == 0 {
		cfg.Timeout = patience
	}
	c, err := New(cfg)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func subscribe(t *testing.T, c *Client, hooks Hooks) *Subscription {
	t.Helper()
	s, err := c.Subscribe(patient(t), framework, nil, hooks)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// firstFailure subscribes until one attempt has failed, and says why it did.
func firstFailure(t *testing.T, c *Client) (failure error) {
	t.Helper()
	ctx, cancel := context.WithCancel(patient(t))
	defer cancel()
	if _, err := c.Subscribe(ctx, framework, nil, Hooks{Failed: func(err error) { failure = err; cancel() }}); failure == nil {
		t.Fatalf("no attempt failed, and Subscribe returned %v", err)
	}
	return failure
}
