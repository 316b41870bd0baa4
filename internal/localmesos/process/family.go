// Package process finds and ends all the processes that descend from a task
// or a local cluster, including those that an earlier owner left behind.
package process

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 5 * time.Millisecond
	killTimeout  = 10 * time.Second
)

// Family selects processes by session or by environment. The children of a
// member, and the others in its session, are members too.
//
// No process ID is ever stored, so none can have been reused: a family that
// outlived its owner is found again by its marks. Without /proc, a family is
// only the process groups that lead its sessions.
type Family struct {
	// Sessions are the IDs of processes that were started with setsid.
	Sessions []int
	// Marks are prefixes of NAME=value entries in the environment.
	Marks []string
}

// Signal sends sig to every member, and returns how many there were. It adds
// their sessions to f, so that a later call finds those whose parents have died.
func (f *Family) Signal(sig syscall.Signal) int {
	all := snapshot()
	if len(all) == 0 {
		return f.signalGroups(sig)
	}
	members := f.members(all)
	for _, p := range members {
		p.signal(sig)
	}
	return len(members)
}

// Kill sends SIGKILL until no member is left.
func (f *Family) Kill() error {
	if !f.await(syscall.SIGKILL, killTimeout) {
		return fmt.Errorf("%d processes survived SIGKILL for %s", f.Signal(0), killTimeout)
	}
	return nil
}

// End sends SIGTERM, and kills whatever is left after grace.
func (f *Family) End(grace time.Duration) error {
	if f.Signal(syscall.SIGTERM) == 0 || f.await(0, grace) {
		return nil
	}
	return f.Kill()
}

// await polls, because members need not be children of this process.
func (f *Family) await(sig syscall.Signal, limit time.Duration) bool {
	for deadline := time.Now().Add(limit); f.Signal(sig) > 0; time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (f *Family) signalGroups(sig syscall.Signal) int {
	n := 0
	for _, leader := range f.Sessions {
		if syscall.Kill(-leader, sig) == nil {
			n++
		}
	}
	return n
}

func (f *Family) members(all []process) []process {
	self, _ := inspect(os.Getpid())
	chosen := map[int]bool{}
	var members []process
	for first, found := true, -1; found != len(members); first = false {
		found = len(members)
		for _, p := range all {
			if chosen[p.pid] || p.session == self.session {
				continue
			}
			related := chosen[p.parent] || slices.Contains(f.Sessions, p.session)
			// A mark on a terminal is someone's shell, with a task's environment copied in.
			if related || first && !p.onTerminal && p.marked(f.Marks) {
				chosen[p.pid], members = true, append(members, p)
				if p.session > 1 && !slices.Contains(f.Sessions, p.session) {
					f.Sessions = append(f.Sessions, p.session)
				}
			}
		}
	}
	return members
}

type process struct {
	pid, parent, session int
	onTerminal           bool
	started              string
}

func snapshot() []process {
	entries, _ := os.ReadDir("/proc") // Callers take no entries to mean no /proc.
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := inspect(pid); alive {
				all = append(all, p)
			}
		}
	}
	return all
}

func inspect(pid int) (p process, alive bool) {
	// The fields of proc_pid_stat(5), counted from after the command's name.
	const state, parent, session, terminal, threads, started = 0, 1, 3, 4, 17, 19
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // It may just have exited.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return p, false
	}
	p = process{pid: pid, onTerminal: fields[terminal] != "0", started: fields[started]}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	// A zombie holds its ports and locks until its last thread is gone.
	return p, fields[state] != "Z" || fields[threads] != "1"
}

func (p process) marked(marks []string) bool {
	if len(marks) == 0 {
		return false
	}
	environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.pid)) // Another user's is unreadable, and not ours.
	for entry := range strings.SplitSeq(string(environ), "\x00") {
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(entry, mark) }) {
			return true
		}
	}
	return false
}

// signal takes a handle first and checks the start time second, so that it
// cannot hit a process that has since been given the same ID.
func (p process) signal(sig syscall.Signal) {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	if now, _ := inspect(p.pid); now.started == p.started {
		_ = handle.Signal(sig) // Failure means that it has exited, which the next look shows.
	}
	_ = handle.Release()
}
