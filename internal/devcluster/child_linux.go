package devcluster

import "syscall"

// childAttributes keep Ctrl-C from a scheduler, which is stopped in its turn, and end it with its parent.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
