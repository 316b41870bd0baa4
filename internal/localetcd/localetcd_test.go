package localetcd_test

import (
	"context"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/berth/berth/internal/localetcd"
)

func start(t *testing.T, dir string, port int) (*localetcd.Server, *clientv3.Client) {
	t.Helper()
	// The limit only turns a hang into a failure.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server, err := localetcd.Start(ctx, dir, port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Addr()}, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return server, client
}

func listen(t *testing.T) (net.Listener, int) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l, l.Addr().(*net.TCPAddr).Port
}

func TestDataSurvivesARestartOnAnotherPort(t *testing.T) {
	dir := t.TempDir()
	first, client := start(t, dir, 0)
	if _, err := client.Put(t.Context(), "key", "value"); err != nil {
		t.Fatal(err)
	}
	<-client.Watch(t.Context(), "key", clientv3.WithCreatedNotify())
	reserved, port := listen(t)
	first.Stop()

	_ = reserved.Close()
	second, client := start(t, dir, port)
	if got, want := second.Addr(), reserved.Addr().String(); got != want {
		t.Errorf("Addr() = %s, want %s", got, want)
	}
	resp, err := client.Get(t.Context(), "key")
	if err != nil || len(resp.Kvs) != 1 || string(resp.Kvs[0].Value) != "value" {
		t.Fatalf("after a restart: %v, %v", resp, err)
	}
}

func TestTakenPort(t *testing.T) {
	dir := t.TempDir()
	_, port := listen(t)
	if _, err := localetcd.Start(t.Context(), dir, port); err == nil || !strings.Contains(err.Error(), "is taken") {
		t.Fatalf("Start on a taken port: %v", err)
	}
	start(t, dir, 0) // the failure left the directory usable
}

func TestDirectoryInUse(t *testing.T) {
	dir := t.TempDir()
	start(t, dir, 0)
	if _, err := localetcd.Start(t.Context(), dir, 0); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatalf("second Start on one directory: %v", err)
	}
}

func TestCancelledStartLeavesTheDirectoryUsable(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	// Being ready can win the race against the cancellation.
	if server, err := localetcd.Start(ctx, dir, 0); err == nil {
		server.Stop()
	}
	_, client := start(t, dir, 0)
	if _, err := client.Put(t.Context(), "key", "value"); err != nil {
		t.Fatal(err)
	}
}

func TestEtcdctlReadsIt(t *testing.T) {
	etcdctl, err := exec.LookPath("etcdctl")
	if err != nil {
		t.Skip("etcdctl is not installed")
	}
	server, client := start(t, t.TempDir(), 0)
	if _, err := client.Put(t.Context(), "/berth/format", "1"); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), etcdctl, "--endpoints", server.Addr(), "get", "--prefix", "/berth/")
	cmd.Env = []string{"ETCDCTL_API=3"}
	if out, err := cmd.Output(); err != nil || string(out) != "/berth/format\n1\n" {
		t.Fatalf("etcdctl printed %q: %v", out, err)
	}
}
