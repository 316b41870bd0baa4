//go:build linux

package mesosclient

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const realSecret = "s3cr ét"

var leading = regexp.MustCompile(`(?s)started on (127\.0\.0\.1:\d+)\n.*Recovered 0 agents`)

// startRealMaster runs a mesos-master that wants credentials on every request,
// and TLS too if it is given a certificate. It returns the address once it leads.
func startRealMaster(t *testing.T, certificate *tls.Certificate) string {
	t.Helper()
	bin := os.Getenv("BERTH_MESOS_BIN")
	if bin == "" {
		t.Skip("NOT RUN against real Mesos: set BERTH_MESOS_BIN to the directory of mesos-master")
	}
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	credentials := write("credentials.json", fmt.Appendf(nil, `{"credentials":[{"principal":"berth","secret":%q},{"principal":"colon","secret":"one:two"}]}`, realSecret))
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "mesos-master"),
		"--ip=127.0.0.1", "--hostname=127.0.0.1", "--port=0", "--registry=in_memory", "--credentials=file://"+credentials,
		"--authenticate_http_readonly", "--authenticate_http_readwrite",
		"--authenticate_http_frameworks", "--http_framework_authenticators=basic")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// Mesos reads every MESOS_ and LIBPROCESS_ variable as a flag.
	cmd.Env = []string{"LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	if certificate != nil {
		key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
		must(t, err)
		cmd.Env = append(cmd.Env, "LIBPROCESS_SSL_ENABLED=true",
			"LIBPROCESS_SSL_KEY_FILE="+write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
			"LIBPROCESS_SSL_CERT_FILE="+write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	must(t, errors.Join(cmd.Start(), log.Close()))
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	t.Cleanup(func() {
		<-exited
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("mesos-master wrote:\n%s", text)
		}
	})

	for poll, deadline := time.Tick(10*time.Millisecond), time.After(patience); ; {
		text, err := os.ReadFile(log.Name())
		must(t, err)
		if match := leading.FindSubmatch(text); match != nil {
			return string(match[1])
		}
		select {
		case <-poll:
		case <-exited:
			t.Fatal("mesos-master exited")
		case <-deadline:
			t.Fatal("mesos-master does not start")
		}
	}
}

func TestRealMasterWithBasicAuthentication(t *testing.T) {
	addr := startRealMaster(t, nil)
	c := connect(t, Config{Principal: "berth", Secret: realSecret}, addr)
	wantServed(t, c)
	wantUnauthorized(t, connect(t, Config{Principal: "berth", Secret: "mistyped"}, addr), `does not accept principal "berth"`)
	wantUnauthorized(t, connect(t, Config{}, addr), "none is configured")
	wantUnauthorized(t, connect(t, Config{Principal: "colon", Secret: "one:two"}, addr), "has a colon")

	info := framework
	info.Principal = new("another")
	_, err := c.Subscribe(patient(t), info, nil, Hooks{})
	if refused, ok := errors.AsType[*Refused](err); !ok || refused.Status != http.StatusBadRequest {
		t.Errorf("subscribing as another principal: %v", err)
	}
}

// Each case has a master of its own. Built without libevent, Mesos 1.12 can stop
// answering any TLS client once one of them has closed a connection.
func TestRealMasterWithTLS(t *testing.T) {
	trust, certificate := privateCA(t, "127.0.0.1")
	wantServed(t, connect(t, Config{TLS: trust, Principal: "berth", Secret: realSecret}, startRealMaster(t, &certificate)))

	_, err := connect(t, Config{TLS: trust}, startRealMaster(t, &certificate)).Subscribe(patient(t), framework, nil, Hooks{})
	wantError(t, err, "none is configured")

	distrust, _ := privateCA(t, "127.0.0.1")
	wantError(t, firstFailure(t, connect(t, Config{TLS: distrust}, startRealMaster(t, &certificate))), "unknown authority")

	_, err = connect(t, Config{Principal: "berth", Secret: realSecret}, startRealMaster(t, &certificate)).Operator(patient(t), getAgents)
	wantError(t, err, "no master leads")
}

// ERROR events are known only by their text, so this holds ours to Mesos's.
func TestRealMastersErrorEvents(t *testing.T) {
	c := connect(t, Config{Principal: "berth", Secret: realSecret}, startRealMaster(t, nil))
	first := subscribe(t, c, Hooks{})
	info := framework
	info.ID = &mesos.FrameworkID{Value: first.FrameworkID()}
	second, err := c.Subscribe(patient(t), info, nil, Hooks{})
	must(t, err)
	if _, err := first.Next(); !errors.Is(err, ErrFailedOver) {
		t.Errorf("after another subscribed: %v", err)
	}

	must(t, second.Call(patient(t), &scheduler.Call{Type: scheduler.Call_TEARDOWN}))
	if event, err := second.Next(); err == nil {
		t.Errorf("TEARDOWN is followed by %v", event)
	}
	if _, err := c.Subscribe(patient(t), info, nil, Hooks{}); !errors.Is(err, ErrFrameworkRemoved) {
		t.Errorf("after TEARDOWN: %v", err)
	}
}
