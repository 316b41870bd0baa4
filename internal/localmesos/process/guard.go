package process

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// guardScript keeps a list of process groups and kills them when its input
// ends, which the kernel sees to however the writer dies. Then it kills by its
// arguments, again while any are found, since they may have forked meanwhile.
const guardScript = `
groups=' '
while read -r verb group; do
	case $verb in
	add) groups="$groups$group " ;;
	drop) groups="${groups%% $group *} ${groups#* $group }" ;;
	esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
for mark; do
	for try in 1 2 3 4 5; do
		files=$(grep -lszxF -e "$mark" /proc/[0-9]*/environ)
		[ -n "$files" ] || break
		for file in $files; do
			pid=${file#/proc/}
			kill -s KILL -- "-${pid%/*}" "${pid%/*}"
		done
	done
done
`

// Guard starts processes that do not outlive this one, even if it is killed.
// It is safe for concurrent use.
type Guard struct {
	watchdog *exec.Cmd
	input    io.WriteCloser
}

// NewGuard starts the small shell process that does the killing. Besides
// what the guard starts, it kills any process whose environment has one of the
// marks, as a whole NAME=value. No other run may use the same mark.
func NewGuard(marks ...string) (*Guard, error) {
	watchdog := exec.Command("/bin/sh", append([]string{"-c", guardScript, "berth-guard"}, marks...)...)
	watchdog.Dir, watchdog.Env = "/", []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the process guard: %w", err)
	}
	return &Guard{watchdog, input}, nil
}

// Start starts cmd in a session of its own, out of reach of a terminal's
// Ctrl-C. Wait must be called after it.
func (g *Guard) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	// If someone killed the watchdog, running unguarded is better than not running.
	fmt.Fprintln(g.input, "add", cmd.Process.Pid)
	return nil
}

// Wait waits for cmd, then kills what it left in its session or with one of
// the marks. The exit status is in cmd.ProcessState, not in the error.
func (g *Guard) Wait(cmd *exec.Cmd, marks ...string) error {
	err := cmd.Wait()
	if cmd.ProcessState != nil {
		err = nil
	}
	family := Family{Sessions: []int{cmd.Process.Pid}, Marks: marks}
	err = errors.Join(err, family.Kill())
	fmt.Fprintln(g.input, "drop", cmd.Process.Pid)
	return err
}

// Close kills whatever has not been waited for, and ends the watchdog.
func (g *Guard) Close() error {
	err := g.input.Close()
	_ = g.watchdog.Wait() // Its status is that of the last kill, which may have found nothing.
	return err
}
