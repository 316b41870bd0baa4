package conformance

import (
	"bytes"
	"context"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gogo/protobuf/proto"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/berth/berth/internal/devmesos"
)

const (
	host     = "agent-1"
	protobuf = "application/x-protobuf"
	// patience bounds every wait. Only a failing test uses it up.
	patience     = 45 * time.Second
	pollInterval = 25 * time.Millisecond
)

// mesosBin is no variable, because the test cache notices only what is read while tests run.
func mesosBin() string { return os.Getenv("BERTH_MESOS_BIN") }

// TestMain runs more tests at once than there are cores, since they mostly wait.
func TestMain(m *testing.M) {
	parallel := "16"
	if mesosBin() != "" {
		parallel = "4"
	}
	if err := flag.Set("test.parallel", parallel); err != nil {
		panic(err)
	}
	m.Run()
}

// cluster is one test's own Mesos.
type cluster struct {
	*devmesos.Cluster
	t   *testing.T
	cfg devmesos.Config
	// scratch is where tasks leave signs for the test.
	scratch string
	clock   *framework
}

// start makes the test parallel and gives it a cluster of one agent.
func start(t *testing.T, options ...func(*devmesos.Config)) *cluster {
	t.Helper()
	t.Parallel()
	c := newCluster(t, options...)
	c.boot()
	return c
}

func newCluster(t *testing.T, options ...func(*devmesos.Config)) *cluster {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{t: t, scratch: t.TempDir(), cfg: devmesos.Config{Dir: dir, Bin: mesosBin(), Agents: []devmesos.Agent{{
		Hostname: host, Attributes: map[string]string{"rack": "a", "level": "2"},
		CPUs: 4, MemMiB: 1024, DiskMiB: 1024, FirstPort: 31000, LastPort: 31099,
	}}}}
	for _, option := range options {
		option(&c.cfg)
	}
	return c
}

func (c *cluster) boot() {
	c.t.Helper()
	running, err := devmesos.Start(c.context(), c.cfg)
	c.must(err)
	c.Cluster = running
	c.t.Cleanup(func() {
		if err := running.Stop(); err != nil {
			c.t.Error(err)
		}
	})
}

func quick(cfg *devmesos.Config) { cfg.Quick = true }

// withClock adds an agent that is offered only to the framework of [cluster.allocate].
func withClock(cfg *devmesos.Config) {
	cfg.Agents = append(cfg.Agents, devmesos.Agent{Hostname: "clock", Scalars: map[string]float64{"ticks": 1}})
}

// allocate returns once the master has allocated again, which lets a test
// prove that an offer is withheld without waiting for nothing to happen.
func (c *cluster) allocate() {
	c.t.Helper()
	if c.clock == nil {
		c.clock = c.subscribe(inRole("clock"), offerMinimum(map[string]mesos.Value_Scalar{"ticks": {Value: 1}}))
	}
	// The first offer may be an old one, and the second's allocation may have begun too early.
	for range 2 {
		c.clock.decline(0, c.clock.offer())
		c.clock.revive()
	}
	c.clock.barrier()
}

func (c *cluster) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	c.t.Cleanup(cancel)
	return ctx
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// cause inflicts faults, such as c.KillAgent, on the agent.
func (c *cluster) cause(faults ...func(context.Context, string) error) {
	c.t.Helper()
	for _, fault := range faults {
		c.must(fault(c.context(), host))
	}
}

func (c *cluster) agentID() mesos.AgentID {
	c.t.Helper()
	id, err := c.AgentID(host)
	c.must(err)
	return id
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// request builds a valid call. Its principal authenticates if the cluster has credentials.
func (c *cluster) request(path, principal string, call proto.Message) *http.Request {
	body, err := proto.Marshal(call)
	if err != nil {
		panic(err)
	}
	request, err := http.NewRequest(http.MethodPost, "http://"+c.Master()+path, bytes.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Content-Type", protobuf)
	request.Header.Set("Accept", protobuf)
	if secret, ok := c.cfg.Credentials[principal]; ok {
		request.SetBasicAuth(principal, secret)
	}
	return request
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func try(request *http.Request) (answer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, body}, err
}

func (c *cluster) send(request *http.Request) answer {
	c.t.Helper()
	a, err := try(request)
	c.must(err)
	return a
}

func (c *cluster) operate(call *master.Call) int {
	c.t.Helper()
	return c.send(c.request("/api/v1", principal, call)).status
}

func (c *cluster) viewAs(who string, call master.Call_Type) *master.Response {
	c.t.Helper()
	a := c.send(c.request("/api/v1", who, &master.Call{Type: call}))
	if a.status != http.StatusOK {
		c.t.Fatalf("%s: %d %s", call, a.status, a.body)
	}
	var response master.Response
	c.must(proto.Unmarshal(a.body, &response))
	return &response
}

func (c *cluster) view(call master.Call_Type) *master.Response {
	c.t.Helper()
	return c.viewAs(principal, call)
}

// held describes the reservations that the master believes in.
func (c *cluster) held() []string {
	c.t.Helper()
	return reservedOn(c.view(master.Call_GET_AGENTS))
}

func reservedOn(view *master.Response) []string {
	var all []mesos.Resource
	for _, agent := range view.GetAgents.GetAgents() {
		all = append(all, agent.TotalResources...)
	}
	return reserved(all)
}

// holds waits, because a master answers an ACCEPT before it applies it.
func (c *cluster) holds(want ...string) {
	c.t.Helper()
	if !eventually(func() bool { return slices.Equal(c.held(), want) }) {
		c.t.Fatalf("the master holds %q, want %q", c.held(), want)
	}
}

func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	if !eventually(done) {
		c.t.Fatalf("gave up waiting until %s", what)
	}
}

// eventually polls, for the conditions that no event announces.
func eventually(done func() bool) bool {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for deadline := time.Now().Add(patience); !done(); <-poll.C {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !cmp.Equal(got, want, cmpopts.EquateEmpty()) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
