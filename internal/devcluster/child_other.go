//go:build !linux

package devcluster

import "syscall"

// childAttributes keep Ctrl-C from a scheduler, which is stopped in its turn.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
