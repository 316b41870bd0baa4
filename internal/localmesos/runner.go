package localmesos

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/berth/berth/internal/localmesos/model"
	"github.com/berth/berth/internal/localmesos/process"
)

// runner runs the processes of tasks and checks. Its methods do not wait:
// results go to report, from other goroutines.
type runner struct {
	log    *slog.Logger
	guard  *process.Guard
	report func(model.Host, model.RunID, model.Report)
	work   sync.WaitGroup

	mu   sync.Mutex
	runs map[model.RunID]*run
}

type run struct {
	pid     int
	sandbox string
	// ctx ends the task's checks.
	ctx    context.Context
	cancel context.CancelFunc
}

func newRunner(log *slog.Logger, report func(model.Host, model.RunID, model.Report)) (*runner, error) {
	guard, err := process.NewGuard()
	if err != nil {
		return nil, err
	}
	return &runner{log: log, guard: guard, report: report, runs: map[model.RunID]*run{}}, nil
}

func (r *runner) start(e model.StartProcess) {
	report := func(report model.Report) { r.report(e.Host, e.Run, report) }
	box, err := makeSandbox(e.Command.Sandbox, e.Volumes)
	if err != nil {
		r.work.Go(func() { report(model.LaunchFailed{Cause: "Cannot prepare the sandbox: " + err.Error()}) })
		return
	}
	defer box.close()
	cmd := command(&e.Command, box.stdout, box.stderr)
	if err := r.guard.Start(cmd); err != nil {
		// Mesos forks before it looks for the program, so the task runs and then fails.
		fmt.Fprintln(box.stderr, "Failed to execute the command:", err)
		r.work.Go(func() {
			report(model.ProcessStarted{})
			report(model.ProcessExited{Status: 1})
		})
		return
	}
	task := &run{pid: cmd.Process.Pid, sandbox: e.Command.Sandbox}
	task.ctx, task.cancel = context.WithCancel(context.Background())
	r.mu.Lock()
	r.runs[e.Run] = task
	r.mu.Unlock()
	r.work.Go(func() {
		report(model.ProcessStarted{})
		if err := r.guard.Wait(cmd, sandboxMark(task.sandbox)); err != nil {
			r.log.Warn("a task did not end cleanly", "task", e.Task.Task.Value, "error", err)
		}
		r.mu.Lock()
		delete(r.runs, e.Run)
		r.mu.Unlock()
		task.cancel()
		report(exitOf(cmd.ProcessState))
	})
}

func exitOf(state *os.ProcessState) model.ProcessExited {
	if state != nil {
		if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
			name := status.Signal().String()
			return model.ProcessExited{Signal: strings.ToUpper(name[:1]) + name[1:]}
		}
	}
	return model.ProcessExited{Status: state.ExitCode()}
}

func (r *runner) find(id model.RunID) *run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[id]
}

func (r *runner) signal(e model.SignalProcess) {
	task := r.find(e.Run)
	if task == nil {
		return
	}
	sig := syscall.SIGTERM
	if e.Force {
		sig = syscall.SIGKILL
	}
	r.work.Go(func() { (&process.Family{Sessions: []int{task.pid}}).Signal(sig) })
}

func (r *runner) check(e model.RunCheck) {
	task := r.find(e.Run)
	if task == nil {
		return
	}
	r.work.Go(func() {
		ctx := task.ctx
		if e.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, e.Timeout)
			defer cancel()
		}
		code, err := r.probe(ctx, e.Probe)
		// A check that died with its task has no result.
		if task.ctx.Err() == nil {
			r.report(e.Host, e.Run, model.CheckFinished{Health: e.Health, Answered: err == nil, Code: code})
		}
	})
}

// stop ends every task. No other method may be called from then on.
func (r *runner) stop(mark string) error {
	family := process.Family{Marks: []string{mark}}
	r.mu.Lock()
	for _, task := range r.runs {
		task.cancel()
		family.Sessions = append(family.Sessions, task.pid)
	}
	r.mu.Unlock()
	if err := family.End(StopGrace); err != nil {
		return errors.Join(err, r.guard.Close())
	}
	r.work.Wait()
	return r.guard.Close()
}
