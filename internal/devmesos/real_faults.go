package devmesos

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/berth/berth/internal/localmesos"
	"github.com/berth/berth/internal/localmesos/model"
	"github.com/berth/berth/internal/localmesos/process"
)

// realAgent is a mesos-agent and the machine that it pretends to have.
type realAgent struct {
	localmesos.Agent
	daemon
	workDir string
	frozen  bool
	// poweredOff makes the next start a reboot.
	poweredOff bool
}

// latest is the link by which an agent remembers its ID.
func (a *realAgent) latest() string { return filepath.Join(a.workDir, "meta", "slaves", "latest") }

func (r *realMesos) agent(hostname string) (*realAgent, error) {
	if a := r.agents[hostname]; a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("there is no agent %q", hostname)
}

func (r *realMesos) AgentState(hostname string) (model.AgentState, error) {
	switch a, err := r.agent(hostname); {
	case err != nil:
		return "", err
	case !a.running():
		return model.Down, nil
	case a.frozen:
		return model.Frozen, nil
	}
	return model.Running, nil
}

func (r *realMesos) AgentID(hostname string) string {
	if a := r.agents[hostname]; a != nil {
		if target, err := os.Readlink(a.latest()); err == nil {
			return filepath.Base(target)
		}
	}
	return ""
}

func (r *realMesos) Inflict(hostname string, fault model.Fault) error {
	a, err := r.agent(hostname)
	if err != nil {
		return err
	}
	switch fault {
	case model.Start:
		return r.startAgent(a)
	case model.Freeze, model.Thaw:
		return a.setFrozen(fault == model.Freeze)
	case model.Kill:
		a.kill()
		return nil
	case model.PowerOff:
		a.kill()
		a.poweredOff = true
		return (&process.Family{Marks: []string{localmesos.AgentTaskMark(r.cfg.Dir, hostname)}}).Kill()
	case model.ForgetID:
		a.kill()
		if err := os.Remove(a.latest()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	case model.WipeMeta:
		a.kill()
		return os.RemoveAll(filepath.Join(a.workDir, "meta"))
	}
	return errors.ErrUnsupported
}

func (a *realAgent) setFrozen(frozen bool) error {
	if !a.running() {
		return nil
	}
	a.frozen = frozen
	if frozen {
		return process.Freeze(a.cmd.Process)
	}
	return a.cmd.Process.Signal(syscall.SIGCONT)
}

func (r *realMesos) startAgent(a *realAgent) error {
	if a.running() {
		return nil
	}
	flags, err := r.prepareAgent(a)
	if err != nil {
		return fmt.Errorf("agent %s: %w", a.Hostname, err)
	}
	a.frozen, a.poweredOff = false, false
	return r.spawn(&a.daemon, flags)
}

func (r *realMesos) StopMaster() error {
	r.master.kill()
	return nil
}

func (r *realMesos) StartMaster() error {
	if r.master.running() {
		return nil
	}
	// A stranger who has the port must never be mistaken for the master.
	if err := tryPort(r.port); err != nil {
		return err
	}
	flags, err := r.masterFlags()
	if err != nil {
		return err
	}
	return r.spawn(&r.master, flags)
}
