package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// process is a server that a test started, and that ends with the test.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func startProcess(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	must(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	must(t, log.Close())
	go func() { _ = cmd.Wait(); close(p.exited) }()
	t.Cleanup(func() {
		p.signal(syscall.SIGCONT)
		p.stop(syscall.SIGTERM)
		checkLog(t, strings.Join(cmd.Args[1:], " "), p.output())
	})
	return p
}

func checkLog(t testing.TB, name, text string) {
	for _, sign := range []string{"DATA RACE", "panic:", "internal error"} {
		if strings.Contains(text, sign) {
			t.Errorf("%s logged %q", name, sign)
		}
	}
	if t.Failed() {
		t.Logf("--- log of %s\n%s", name, text[max(0, len(text)-20_000):])
	}
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// signal does nothing to a process that has ended.
func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// stop returns the exit status.
func (p *process) stop(s syscall.Signal) int {
	p.signal(s)
	return p.wait()
}

func (p *process) wait() int {
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Errorf("%s did not end", p.cmd)
		p.signal(syscall.SIGKILL)
		<-p.exited
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// alive is false for a zombie, which is all that is left where nobody reaps.
func alive(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// processesIn lists the live processes that work in a directory or below it, as tasks do.
func processesIn(dir string) (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
		if cwd, err := os.Readlink(link); err == nil && strings.HasPrefix(cwd+"/", dir+"/") && alive(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}
