package devmesos

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"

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
