package devmesos

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gogo/protobuf/proto"
	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/berth/berth/internal/mesosclient"
)

const realPatience = 2 * time.Minute

func TestRealAgents(t *testing.T) {
	cfg := realConfig(t, 3)
	cfg.Agents[2] = Agent{
		Hostname: "odd", Attributes: map[string]string{"level": "1.5", "rack": "c"}, CPUs: 1, MemMiB: 64,
		Disks:   []Disk{{Root: "fast", SizeMiB: 10}},
		Scalars: map[string]float64{"licences": 2}, Sets: map[string][]string{"cards": {"x"}},
	}
	got := map[string]string{}
	for _, agent := range startRealCluster(t, cfg).agents() {
		var words []string
		for _, a := range agent.AgentInfo.Attributes {
			words = append(words, fmt.Sprintf("%s=%s", a.Name, a.Type))
		}
		for _, r := range agent.TotalResources {
			words = append(words, fmt.Sprintf("%s:%g", r.Name, r.Scalar.GetValue()+float64(len(r.Set.GetItem()))+float64(mesos.Ranges(r.Ranges.GetRange()).Size())))
		}
		slices.Sort(words)
		got[agent.AgentInfo.Hostname] = strings.Join(words, " ")
	}
	want := map[string]string{
		"agent-1": "cpus:8 disk:102400 mem:16384 ports:400 rack=TEXT",
		"agent-2": "cpus:8 disk:102400 mem:16384 ports:400 rack=TEXT",
		"odd":     "cards:1 cpus:1 disk:10 level=SCALAR licences:2 mem:64 rack=TEXT",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("agents (-want +got):\n%s", diff)
	}
}

func TestRealListensOnlyOnLoopback(t *testing.T) {
	c := startRealCluster(t, realConfig(t, 3))
	c.subscribe(nil).run("exec sleep 600")
	addresses := listenersOf(t, processesIn(t, c.cfg.Dir))
	if len(addresses) != 5 {
		t.Errorf("listeners are %v, want those of a master, three agents and an executor", addresses)
	}
	for _, address := range addresses {
		if !strings.HasPrefix(address, "0100007F:") {
			t.Errorf("%s is not on loopback", address)
		}
	}
}

func TestRealRestartIsAReboot(t *testing.T) {
	cfg := realConfig(t, 3)
	first := startRealCluster(t, cfg)
	f := first.subscribe(nil)
	data := f.run("echo kept > data/file; exec sleep 600")
	awaitFile(t, filepath.Join(data, "file"), "kept\n")
	before := first.holdings()
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}

	second := startRealCluster(t, cfg)
	if diff := cmp.Diff(before, second.holdings()); diff != "" {
		t.Errorf("agent IDs and resources (-before +after):\n%s", diff)
	}
	awaitFile(t, filepath.Join(data, "file"), "kept\n")
	second.subscribe(&mesos.FrameworkID{Value: f.FrameworkID()}).await(mesos.TASK_FAILED, mesos.TASK_GONE)
}

func TestRealStopEndsEveryProcess(t *testing.T) {
	c := startRealCluster(t, realConfig(t, 1))
	// One child leaves the task's session and parentage, and one ignores SIGTERM.
	data := c.subscribe(nil).run(`(setsid sleep 600 &)
		trap 'echo asked > data/end; exit' TERM
		(trap '' TERM; echo up > data/start; exec sleep 600) &
		wait`)
	awaitFile(t, filepath.Join(data, "start"), "up\n")
	if err := c.Stop(); err != nil {
		t.Fatal(err)
	}
	if left := processesIn(t, c.cfg.Dir); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
	if end, err := os.ReadFile(filepath.Join(data, "end")); string(end) != "asked\n" {
		t.Errorf("the task got no SIGTERM: %v", err)
	}
}

func TestRealEndsWithItsOwner(t *testing.T) {
	const dirVariable = "BERTH_TEST_OWNER_DIR"
	cfg := realConfig(t, 1)
	if dir := os.Getenv(dirVariable); dir != "" {
		cfg.Dir = dir
		startRealCluster(t, cfg).subscribe(nil).run("exec sleep 600")
		fmt.Println("running")
		_, _ = io.Copy(io.Discard, os.Stdin) // Until killed, or the test above has gone.
		return
	}
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), dirVariable+"="+cfg.Dir, "TMPDIR="+t.TempDir())
	_, inErr := owner.StdinPipe()
	out, outErr := owner.StdoutPipe()
	if err := errors.Join(inErr, outErr, owner.Start()); err != nil {
		t.Fatal(err)
	}
	reader := bufio.NewReader(out)
	if line, _ := reader.ReadString('\n'); line != "running\n" {
		rest, _ := io.ReadAll(reader)
		t.Fatalf("the owner ended (%v): %s%s", owner.Wait(), line, rest)
	}
	if len(processesIn(t, cfg.Dir)) == 0 {
		t.Fatal("the cluster's processes were not found")
	}
	if err := owner.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = owner.Wait() // It was killed.
	awaitReal(t, "every process to end", func() bool { return len(processesIn(t, cfg.Dir)) == 0 })
	startRealCluster(t, cfg)
}

func TestRealCredentials(t *testing.T) {
	cfg := realConfig(t, 1)
	cfg.Credentials = map[string]string{"berth": "right"}
	c := startRealCluster(t, cfg)
	c.subscribe(nil).run("exec sleep 600")

	stranger := realClient(t, c.Master(), "wrong")
	_, operatorErr := stranger.Operator(c.ctx, &master.Call{Type: master.Call_GET_AGENTS})
	_, schedulerErr := stranger.Subscribe(c.ctx, realFrameworkInfo(nil), nil, mesosclient.Hooks{})
	for _, err := range []error{operatorErr, schedulerErr} {
		if _, refused := errors.AsType[*mesosclient.Refused](err); !refused {
			t.Errorf("a wrong secret gave %v, want a refusal", err)
		}
	}
}

func TestRealAgentRefusesToStart(t *testing.T) {
	cfg := realConfig(t, 2)
	cfg.Agents[1].Disks = []Disk{{Mount: true, Root: "plain-folder", SizeMiB: 10}}
	wantStartError(t, cfg, "mesos-agent ended with exit status 1", "plain-folder", "agent.agent-2.log")
}

// The remaining tests need no Mesos.

func TestRealBrokenInstallation(t *testing.T) {
	const hangs = "#!/bin/sh\nexec sleep 600\n"
	for name, test := range map[string]struct {
		program, content string
		want             []string
	}{
		"no master":        {"mesos-master", "", []string{"does not hold", "mesos-master"}},
		"no executor":      {"mesos-executor", "", []string{"neither", "mesos-executor"}},
		"not a program":    {"mesos-master", "text", []string{"mesos-master", "exec format error"}},
		"exits at once":    {"mesos-master", "#!/bin/sh\necho no libmesos.so >&2; exit 127", []string{"exit status 127: no libmesos.so", "master.log"}},
		"logs, then exits": {"mesos-master", "#!/bin/sh\necho noise; echo 'E0102 03:04:05.6 7 main.cpp:8] disk full'; exit 1", []string{"exit status 1: disk full"}},
	} {
		t.Run(name, func(t *testing.T) {
			programs := map[string]string{"mesos-master": hangs, "mesos-agent": hangs, "mesos-executor": hangs, "mesos-containerizer": hangs}
			programs[test.program] = test.content
			wantStartError(t, Config{Dir: realDir(t), Bin: fakeInstallation(t, programs)}, test.want...)
		})
	}
}

func TestRealPortInUse(t *testing.T) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	bin := fakeInstallation(t, map[string]string{"mesos-master": "x", "mesos-agent": "x", "mesos-executor": "x", "mesos-containerizer": "x"})
	wantStartError(t, Config{Dir: realDir(t), Bin: bin, Port: listener.Addr().(*net.TCPAddr).Port}, listener.Addr().String(), "in use")
}

// fakeInstallation leaves out the programs that have no content.
func fakeInstallation(t *testing.T, programs map[string]string) string {
	bin := t.TempDir()
	for name, content := range programs {
		if content == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(bin, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return bin
}

func wantStartError(t *testing.T, cfg Config, parts ...string) {
	t.Helper()
	cluster, err := Start(realContext(t), cfg)
	if err == nil {
		t.Fatalf("Start succeeded (and Stop returned %v)", cluster.Stop())
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	if left := processesIn(t, cfg.Dir); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
}

func realConfig(t *testing.T, agents int) Config {
	t.Helper()
	bin := os.Getenv("BERTH_MESOS_BIN")
	if bin == "" {
		t.Skip("NOT TESTED against real Mesos: set BERTH_MESOS_BIN to the folder of mesos-master and mesos-agent")
	}
	return Config{Dir: realDir(t), Bin: bin, Agents: DefaultAgents(agents)}
}

func realDir(t *testing.T) string {
	dir, err := resolveDir(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func realContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), realPatience)
	t.Cleanup(cancel)
	return ctx
}

func realClient(t *testing.T, address, secret string) *mesosclient.Client {
	client, err := mesosclient.New(mesosclient.Config{Masters: []string{address}, Principal: "berth", Secret: secret})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

type realCluster struct {
	*Cluster
	t      *testing.T
	ctx    context.Context
	cfg    Config
	client *mesosclient.Client
}

func startRealCluster(t *testing.T, cfg Config) *realCluster {
	t.Helper()
	ctx, began := realContext(t), time.Now()
	cluster, err := Start(ctx, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("started in %s", time.Since(began).Round(time.Millisecond))
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return &realCluster{cluster, t, ctx, cfg, realClient(t, cluster.Master(), cfg.Credentials["berth"])}
}

func (c *realCluster) agents() []master.Response_GetAgents_Agent {
	response, err := c.client.Operator(c.ctx, &master.Call{Type: master.Call_GET_AGENTS})
	if err != nil {
		c.t.Fatal(err)
	}
	return response.GetAgents.Agents
}

// holdings lists each agent's resources under its ID.
func (c *realCluster) holdings() map[string][]string {
	all := map[string][]string{}
	for _, agent := range c.agents() {
		id := agent.AgentInfo.ID.Value
		for _, r := range agent.TotalResources {
			all[id] = append(all[id], proto.CompactTextString(&r))
		}
		slices.Sort(all[id])
	}
	return all
}

type realFramework struct {
	*mesosclient.Subscription
	*realCluster
}

func realFrameworkInfo(id *mesos.FrameworkID) mesos.FrameworkInfo {
	return mesos.FrameworkInfo{
		ID: id, Name: "test", User: "nobody", Principal: new("berth"), Roles: []string{"test"}, Checkpoint: new(true), FailoverTimeout: new(3600.0),
		Capabilities: []mesos.FrameworkInfo_Capability{
			{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE},
			{Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
			{Type: mesos.FrameworkInfo_Capability_PARTITION_AWARE},
		},
	}
}

func (c *realCluster) subscribe(id *mesos.FrameworkID) realFramework {
	subscription, err := c.client.Subscribe(c.ctx, realFrameworkInfo(id), nil, mesosclient.Hooks{})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(subscription.Close)
	return realFramework{subscription, c}
}

func (f realFramework) next(kind scheduler.Event_Type) *scheduler.Event {
	for {
		event, err := f.Next()
		if err != nil {
			f.t.Fatalf("wait for %s: %v", kind, err)
		}
		if event.Type == kind {
			return event
		}
	}
}

func (f realFramework) send(call *scheduler.Call) {
	if err := f.Call(f.ctx, call); err != nil {
		f.t.Fatal(err)
	}
}

// run starts command on a new volume named data, and returns the volume's directory.
func (f realFramework) run(command string) string {
	offer := f.next(scheduler.Event_OFFERS).Offers.Offers[0]
	reserved := []mesos.Resource{scalar("cpus", 0.1), scalar("mem", 32), scalar("disk", 8)}
	for i := range reserved {
		reserved[i].Reservations = []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new("test"), Principal: new("berth")}}
	}
	volume := reserved[2]
	volume.Disk = &mesos.Resource_DiskInfo{
		Persistence: &mesos.Resource_DiskInfo_Persistence{ID: "volume", Principal: new("berth")},
		Volume:      &mesos.Volume{ContainerPath: "data", Mode: mesos.RW.Enum()},
	}
	task := mesos.TaskInfo{
		Name: "task", TaskID: mesos.TaskID{Value: "task"}, AgentID: offer.AgentID,
		Resources: []mesos.Resource{reserved[0], reserved[1], volume}, Command: &mesos.CommandInfo{Value: &command},
	}
	f.send(calls.Accept(calls.OfferOperations{calls.OpReserve(reserved...), calls.OpCreate(volume), calls.OpLaunch(task)}.WithOffers(offer.ID)))
	f.await(mesos.TASK_RUNNING)
	return filepath.Join(AgentDir(f.cfg.Dir, offer.Hostname), "volumes", "roles", "test", "volume")
}

func (f realFramework) await(want ...mesos.TaskState) {
	for {
		status := f.next(scheduler.Event_UPDATE).Update.Status
		if len(status.UUID) > 0 {
			f.send(calls.Acknowledge(status.AgentID.Value, status.TaskID.Value, status.UUID))
		}
		switch state := status.GetState(); {
		case slices.Contains(want, state):
			return
		case state != mesos.TASK_STARTING && state != mesos.TASK_RUNNING:
			f.t.Fatalf("the task is %s (%s), want %s", state, status.GetMessage(), want)
		}
	}
}

func awaitReal(t *testing.T, what string, done func() bool) {
	t.Helper()
	poll, deadline := time.Tick(pollInterval), time.After(realPatience)
	for !done() {
		select {
		case <-poll:
		case <-deadline:
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func awaitFile(t *testing.T, file, want string) {
	t.Helper()
	awaitReal(t, file, func() bool {
		content, _ := os.ReadFile(file)
		return bytes.Equal(content, []byte(want))
	})
}

// processesIn goes by working directory, so as not to share a blind spot with the code under test.
func processesIn(t *testing.T, dir string) []int {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		t.Skipf("NOT TESTED: %v", err)
	}
	var pids []int
	for _, entry := range entries {
		cwd, _ := os.Readlink(filepath.Join("/proc", entry.Name(), "cwd"))
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.HasPrefix(cwd+"/", dir+"/") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// listenersOf returns the processes' listening TCP addresses, in the kernel's hexadecimal.
func listenersOf(t *testing.T, pids []int) []string {
	open := map[string]bool{}
	for _, pid := range pids {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, link := range links {
			target, _ := os.Readlink(link)
			open[target] = true
		}
	}
	v4, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		t.Fatal(err)
	}
	v6, _ := os.ReadFile("/proc/net/tcp6") // IPv6 may be off.
	var addresses []string
	for line := range strings.Lines(string(v4) + string(v6)) {
		const local, state, inode, listening = 1, 3, 9, "0A"
		if fields := strings.Fields(line); fields[state] == listening && open["socket:["+fields[inode]+"]"] {
			addresses = append(addresses, fields[local])
		}
	}
	// The table is not a snapshot, and can repeat a row.
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
