package devmesos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/berth/berth/internal/localmesos"
	"github.com/berth/berth/internal/localmesos/process"
	"github.com/berth/berth/internal/localmesos/wire"
)

const (
	loopback     = "127.0.0.1"
	pollInterval = 20 * time.Millisecond
)

// realMesos is a running mesos-master and its mesos-agents.
type realMesos struct {
	cfg      Config
	programs installation
	address  string
	guard    *process.Guard

	daemons  []*exec.Cmd
	waiting  sync.WaitGroup
	stopping atomic.Bool
	// abort ends the start, with the reason why a daemon exited.
	abort context.CancelCauseFunc
}

func startReal(ctx context.Context, cfg Config, programs installation, agents []localmesos.Agent) (*realMesos, error) {
	r := &realMesos{cfg: cfg, programs: programs}
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	if err := r.sweep(); err != nil {
		return nil, fmt.Errorf("end the processes of an earlier run: %w", err)
	}
	var err error
	if r.guard, err = process.NewGuard(); err != nil {
		return nil, err
	}
	if err := r.start(ctx, agents); err != nil {
		return nil, errors.Join(err, r.Stop())
	}
	return r, nil
}

func (r *realMesos) start(ctx context.Context, agents []localmesos.Agent) error {
	port, err := masterPort(r.cfg.Port)
	if err != nil {
		return err
	}
	r.address = fmt.Sprintf("%s:%d", loopback, port)
	flags, err := r.masterFlags(port)
	if err != nil {
		return err
	}
	if err := r.spawn("master", r.programs.master, flags); err != nil {
		return err
	}
	// An agent that finds no master waits before it tries again.
	if err := r.await(ctx, nil); err != nil {
		return err
	}
	var hostnames []string
	for _, agent := range agents {
		flags, err := r.prepareAgent(agent)
		if err != nil {
			return fmt.Errorf("agent %s: %w", agent.Hostname, err)
		}
		if err := r.spawn("agent."+agent.Hostname, r.programs.agent, flags); err != nil {
			return err
		}
		hostnames = append(hostnames, agent.Hostname)
	}
	return r.await(ctx, hostnames)
}

func (r *realMesos) Address() string { return r.address }

// Stop kills the daemons before the tasks, so that no framework hears of a
// failure and launches again. Mesos has no orderly shutdown to wait for.
func (r *realMesos) Stop() error {
	r.stopping.Store(true)
	for _, daemon := range r.daemons {
		_ = daemon.Process.Kill() // It may have exited already.
	}
	r.waiting.Wait()
	return errors.Join(r.sweep(), r.guard.Close())
}

// daemonMark is in the environment of this directory's master and agents.
func (r *realMesos) daemonMark() string {
	return "BERTH_DEV_MESOS_LOCK=" + filepath.Join(r.cfg.Dir, "mesos.lock")
}

// sweep asks the tasks to end before it kills by the daemons' mark, because
// each task descends from a launcher that has inherited that mark.
func (r *realMesos) sweep() error {
	family := process.Family{Marks: []string{localmesos.TaskMark(r.cfg.Dir)}}
	err := family.End(localmesos.StopGrace)
	family.Marks = append(family.Marks, r.daemonMark())
	return errors.Join(err, family.Kill())
}

func (r *realMesos) logDir() string { return filepath.Join(r.cfg.Dir, "logs") }

func (r *realMesos) spawn(name, program string, flags []string) error {
	if err := os.MkdirAll(r.logDir(), 0o755); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(r.logDir(), name+".log"))
	if err != nil {
		return err
	}
	cmd := exec.Command(program, flags...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.cfg.Dir, log, log
	// Mesos reads every MESOS_ variable as a flag, and hands LIBPROCESS_IP to its executors.
	cmd.Env = []string{r.daemonMark(), "LIBPROCESS_IP=" + loopback, "PATH=" + os.Getenv("PATH")}
	for name, value := range loaderEnvironment() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	err = r.guard.Start(cmd)
	_ = log.Close() // Nothing was written through this handle.
	if err != nil {
		return err
	}
	r.daemons = append(r.daemons, cmd)
	r.waiting.Go(func() {
		err := r.guard.Wait(cmd)
		if !r.stopping.Load() {
			err = errors.Join(fmt.Errorf("%s ended with %s: %s (see %s)", filepath.Base(program), cmd.ProcessState, causeIn(log.Name()), log.Name()), err)
			r.cfg.Log.Error("a Mesos process ended", "error", err)
			r.abort(err)
		}
	})
	return nil
}

// await returns once the master leads and has these agents active.
func (r *realMesos) await(ctx context.Context, hostnames []string) error {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		agents, err := r.agents(ctx)
		missing := slices.DeleteFunc(slices.Clone(hostnames), func(hostname string) bool {
			return slices.ContainsFunc(agents, func(a master.Response_GetAgents_Agent) bool {
				return a.Active && a.AgentInfo.Hostname == hostname
			})
		})
		if err == nil && len(missing) == 0 {
			return nil
		}
		if err == nil {
			err = fmt.Errorf("%s not registered", strings.Join(missing, ", "))
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
				return cause
			}
			return fmt.Errorf("wait for Mesos: %w (%w; see %s)", ctx.Err(), err, r.logDir())
		}
	}
}

// directClient ignores proxy variables, and leaves no connection open.
var directClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func (r *realMesos) agents(ctx context.Context) ([]master.Response_GetAgents_Agent, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+r.address+"/api/v1", strings.NewReader(`{"type":"GET_AGENTS"}`))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", string(wire.JSON))
	request.Header.Set("Accept", string(wire.Protobuf))
	for principal, secret := range r.cfg.Credentials {
		request.SetBasicAuth(principal, secret)
	}
	response, err := directClient.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the master answered %s: %s", response.Status, bytes.TrimSpace(body))
	}
	var answer master.Response
	err = wire.Protobuf.Unmarshal(body, &answer)
	return answer.GetAgents.GetAgents(), err
}
