package launch

import (
	"fmt"

	"github.com/berth/berth/volumes"
)

const shell = "/bin/sh"

// LockedStatus is the exit status of a task that found one of its volumes locked.
const LockedStatus = 199

// wrapper runs the command in $1 while it holds a lock on each directory that
// follows. The command and the names are arguments, so they are never parsed here.
//
// hold nests one redirection for each volume; the shell keeps the outer ones
// open. The command inherits the innermost, so the lock lasts for as long as
// any of its processes does.
//
// run mends two habits of Mesos. It ends a task as soon as its first process
// does, which for "sh -c database" is the shell, at SIGTERM: so the wrapper
// stays until all that inherited the lock are gone, and the database has its
// grace. And without cgroups it leaves the other processes of an ended task
// running: so a watcher kills the process group once the wrapper is gone.
var wrapper = fmt.Sprintf(`hold() {
  { flock -n 9 || exit $(($? == 1 ? %d : 127))
    if [ $# -gt 1 ]; then shift; hold "$@"; else last=$1; run; fi
  } 9<"./$1"
}
run() {
  flock 8
  flock .berth-wrapper /bin/sh -c "kill -s KILL -- -$$" 8>&- 9<&- 2>/dev/null &
  trap 'stopping=1' TERM
  /bin/sh -c "$berth_command" 8>&-
}
berth_command=$1 stopping= last=; shift
exec 8>.berth-wrapper
[ $# -gt 0 ] || { : >.berth-task; set -- .berth-task; }
hold "$@"
status=$?
[ -z "$stopping" ] || flock "./$last" true
exit $status`, LockedStatus)

// Arguments returns the argument vector, from argv[0] on, that runs a command
// under /bin/sh with its volumes locked.
func Arguments(command string, locked []volumes.Volume) []string {
	arguments := []string{"sh", "-c", wrapper, "berth", command}
	for _, v := range locked {
		arguments = append(arguments, v.Name)
	}
	return arguments
}
