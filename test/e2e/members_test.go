package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// members is a cluster of the etcd program, as operators run it.
type members struct {
	t              testing.TB
	rig            *rig
	dir            string
	clients, peers []string
	flags          []string
	// ctlFlags are what etcdctl needs to get in.
	ctlFlags []string
	running  []*process
}

// startEtcd gives the rig an etcd. With certificates, clients must use TLS and show one.
func (r *rig) startEtcd(n int, tls *certificates, flags ...string) *members {
	t := r.tb
	t.Helper()
	e := &members{t: t, rig: r, dir: t.TempDir(), flags: flags, running: make([]*process, n)}
	scheme := "http"
	if tls != nil {
		scheme = "https"
		e.flags = append(e.flags, "--cert-file", tls.cert, "--key-file", tls.key, "--trusted-ca-file", tls.ca, "--client-cert-auth")
		e.ctlFlags = []string{"--cacert", tls.ca, "--cert", tls.cert, "--key", tls.key}
	}
	for range n {
		e.clients = append(e.clients, fmt.Sprintf("%s://127.0.0.1:%d", scheme, freePort(t)))
		e.peers = append(e.peers, fmt.Sprintf("http://127.0.0.1:%d", freePort(t)))
	}
	var all []int
	for i := range n {
		all = append(all, i)
	}
	e.start(all...)
	r.etcd = strings.Join(e.clients, ",")
	return e
}

// identity is the flags that both a member and its restore take.
func (e *members) identity(i int) []string {
	var cluster []string
	for k, peer := range e.peers {
		cluster = append(cluster, fmt.Sprintf("m%d=%s", k, peer))
	}
	return []string{"--name", fmt.Sprint("m", i), "--data-dir", e.dataDir(i),
		"--initial-advertise-peer-urls", e.peers[i], "--initial-cluster", strings.Join(cluster, ",")}
}

func (e *members) dataDir(i int) string { return filepath.Join(e.dir, strconv.Itoa(i)) }

// start returns once those members answer with a quorum.
func (e *members) start(which ...int) {
	e.t.Helper()
	for _, i := range which {
		args := append(e.identity(i), "--listen-peer-urls", e.peers[i], "--listen-client-urls", e.clients[i], "--advertise-client-urls", e.clients[i])
		e.running[i] = startProcess(e.t, exec.Command(need(e.t, "etcd"), append(args, e.flags...)...))
	}
	// The schedulers must end first, or each would wait a lease for etcd to hear it resign.
	e.t.Cleanup(func() {
		for _, s := range e.rig.replicas {
			s.signal(syscall.SIGCONT)
			s.stop(syscall.SIGTERM)
		}
	})
	for _, i := range which {
		eventually(e.t, func() error {
			if e.running[i].ended() {
				e.t.Fatalf("etcd ended:\n%s", e.running[i].output())
			}
			_, err := e.try(e.clients[i], "get", "anything", "--dial-timeout", "500ms")
			return err
		})
	}
}

func (e *members) kill(which ...int) {
	for _, i := range which {
		e.running[i].stop(syscall.SIGKILL)
	}
}

func (e *members) try(endpoint string, args ...string) (string, error) {
	cmd := exec.Command(need(e.t, "etcdctl"), append(append([]string{"--endpoints", endpoint}, e.ctlFlags...), args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("etcdctl %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), err
}

// ctl runs etcdctl against the first member.
func (e *members) ctl(args ...string) string {
	e.t.Helper()
	out, err := e.try(e.clients[0], append([]string{"--command-timeout", patience.String()}, args...)...)
	must(e.t, err)
	return out
}

func (e *members) value(key string) string {
	e.t.Helper()
	return strings.TrimSpace(e.ctl("get", key, "--print-value-only"))
}

// compact drops all history.
func (e *members) compact() {
	e.t.Helper()
	now := decode[struct{ Header struct{ Revision int } }](e.t, e.ctl("get", "anything", "-w", "json"))
	e.ctl("compact", "--physical", strconv.Itoa(now.Header.Revision))
}

// raftLeader returns the member that leads etcd itself.
func (e *members) raftLeader() int {
	e.t.Helper()
	for i, client := range e.clients {
		out, err := e.try(client, "endpoint", "status")
		must(e.t, err)
		if strings.Split(out, ", ")[4] == "true" {
			return i
		}
	}
	e.t.Fatal("no member leads")
	return 0
}

func (e *members) snapshot() string {
	e.t.Helper()
	file := filepath.Join(e.t.TempDir(), "snapshot")
	e.ctl("snapshot", "save", file)
	return file
}

// lose replaces the data of a lone member with a snapshot or, given "", with nothing.
func (e *members) lose(snapshot string) {
	e.t.Helper()
	e.kill(0)
	must(e.t, os.RemoveAll(e.dataDir(0)))
	if snapshot != "" {
		// Restoring moved to etcdutl in etcd 3.6.
		program, err := exec.LookPath("etcdutl")
		if err != nil {
			program = need(e.t, "etcdctl")
		}
		if out, err := exec.Command(program, append([]string{"snapshot", "restore", snapshot}, e.identity(0)...)...).CombinedOutput(); err != nil {
			e.t.Fatalf("restore: %v\n%s", err, out)
		}
	}
	e.start(0)
}
