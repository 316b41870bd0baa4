package devmesos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/berth/berth/internal/localmesos"
	"github.com/berth/berth/internal/localmesos/process"
)

const (
	loopback = "127.0.0.1"
	// runVariable marks every process of one run, tasks included, for the guard.
	runVariable = "BERTH_DEV_MESOS_RUN"
)

// realMesos is a running mesos-master and its mesos-agents. [Cluster] calls
// one method at a time.
type realMesos struct {
	cfg      Config
	programs installation
	port     int
	run      string
	guard    *process.Guard

	master daemon
	agents map[string]*realAgent
	// abort ends the start, with the reason why a daemon exited.
	abort context.CancelCauseFunc
}

func startReal(ctx context.Context, cfg Config, programs installation, agents []localmesos.Agent) (*realMesos, error) {
	r := &realMesos{
		cfg: cfg, programs: programs, run: rand.Text(),
		master: daemon{name: "master", program: programs.master}, agents: map[string]*realAgent{},
	}
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	if err := r.sweep(); err != nil {
		return nil, fmt.Errorf("end the processes of an earlier run: %w", err)
	}
	var err error
	// Executors leave their agent's session, and would wait 15 minutes for it.
	if r.guard, err = process.NewGuard(runVariable + "=" + r.run); err != nil {
		return nil, err
	}
	if err := r.start(ctx, agents); err != nil {
		return nil, errors.Join(err, r.Stop())
	}
	return r, nil
}

func (r *realMesos) start(ctx context.Context, agents []localmesos.Agent) error {
	// The last run's registry could ban an agent, or wait for one that is no longer configured.
	err := os.RemoveAll(r.masterDir())
	if r.port = r.cfg.Port; err == nil && r.port == 0 {
		r.port, err = freePort()
	}
	if err == nil {
		err = r.StartMaster()
	}
	if err != nil {
		return err
	}
	// An agent that finds no master waits before it tries again.
	if err := r.await(ctx); err != nil {
		return err
	}
	for _, agent := range agents {
		a := &realAgent{
			Agent: agent, daemon: daemon{name: "agent." + agent.Hostname, program: r.programs.agent},
			workDir: AgentDir(r.cfg.Dir, agent.Hostname), poweredOff: true,
		}
		r.agents[agent.Hostname] = a
		if err := r.startAgent(a); err != nil {
			return err
		}
	}
	return r.await(ctx)
}

func (r *realMesos) masterDir() string { return filepath.Join(r.cfg.Dir, "master") }

func (r *realMesos) Address() string { return fmt.Sprintf("%s:%d", loopback, r.port) }

// Stop kills the daemons before the tasks, so that no framework hears of a
// failure and launches again. Mesos has no orderly shutdown to wait for.
func (r *realMesos) Stop() error {
	r.master.kill()
	for _, a := range r.agents {
		a.kill()
	}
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

// await returns once the master leads and every agent started so far is active.
func (r *realMesos) await(ctx context.Context) error {
	var missing []string
	err := operator{r.Address(), r.cfg.Credentials}.await(ctx, func(view *master.Response_GetAgents) (bool, error) {
		missing = nil
		for hostname := range r.agents {
			if !active(view, r.AgentID(hostname)) {
				missing = append(missing, hostname)
			}
		}
		return len(missing) == 0, nil
	})
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return cause
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		err = fmt.Errorf("%w: %v not registered", err, missing)
	}
	if err != nil {
		return fmt.Errorf("%w (see %s)", err, r.logDir())
	}
	return nil
}
