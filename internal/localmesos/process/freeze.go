package process

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// Freeze sends SIGSTOP and waits until every thread has stopped, so that the
// process reads nothing that is sent to it afterwards.
func Freeze(p *os.Process) error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	for deadline := time.Now().Add(killTimeout); time.Now().Before(deadline); time.Sleep(pollInterval) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.Pid)) // The pattern is valid.
		if !slices.ContainsFunc(threads, awake) {
			return nil
		}
	}
	return fmt.Errorf("process %d did not stop within %s", p.Pid, killTimeout)
}

func awake(statFile string) bool {
	stat, _ := os.ReadFile(statFile) // It may just have exited.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return len(fields) > 0 && !bytes.ContainsAny(fields[0], "TtZX")
}
