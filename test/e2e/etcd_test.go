package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/devmesos"
)

// insist repeats a command that etcd's own election may catch. Each failure must say what became of it.
func (u *user) insist(args ...string) {
	u.t.Helper()
	eventually(u.t, func() error {
		out := u.try("", args...)
		if out.status == 0 {
			return nil
		}
		if !strings.Contains(out.stderr, "nothing was changed") {
			contains(u.t, out.stderr, "may or may not have taken effect")
		}
		return errors.New(out.stderr)
	})
}

func TestAnEtcdMemberFallsSilent(t *testing.T) {
	t.Parallel()
	r := startMesos(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	e := r.startEtcd(3, nil)
	r.startScheduler()
	r.apply(keeper("db", 1), "--wait")
	before := r.instances("db")

	// Unlike a dead one, it keeps its connections open.
	silent := e.running[e.raftLeader()]
	silent.signal(syscall.SIGSTOP)
	r.insist("scale", "db", "2")
	after := r.awaitReady("db", 2)
	r.awaitCalm()
	r.canary(1)
	silent.stop(syscall.SIGKILL)
	undisturbed(t, before, after[:1])
	r.checkUntouched(after...)
}

func TestEtcdLosesAMemberAndThenItsQuorum(t *testing.T) {
	t.Parallel()
	r := startMesos(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	e := r.startEtcd(3, nil)
	r.startScheduler()
	r.startScheduler()
	r.apply(keeper("db", 2), "--wait")
	before := r.instances("db")

	first := e.raftLeader()
	e.kill(first)
	r.insist("scale", "db", "3")
	three := r.awaitReady("db", 3)
	undisturbed(t, before, three[:2])
	r.awaitCalm()

	second := (first + 1) % 3
	e.kill(second)
	for _, s := range r.replicas {
		r.through(s).awaitStatus("Leader: none", "no quorum", "tasks run on", "db: 3 of 3 ready")
	}
	contains(t, r.expect(1, "", "delete", "db", "--purge", "--yes"), "no quorum", "nothing was changed")
	r.checkUntouched(three...)
	r.crash(three[0])

	e.start(second)
	after := r.awaitReady("db", 3, three[0])
	r.awaitCalm()
	samePlaces(t, three, after)
	r.checkLaunches(2, after[0])
	r.checkLaunches(1, after[1:]...)
	must(t, r.reservedFor(after...))
}

func TestEtcdRunsOutOfSpace(t *testing.T) {
	t.Parallel()
	r := startMesos(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	e := r.startEtcd(1, nil, "--quota-backend-bytes", "1048576")
	r.startScheduler()
	r.apply(keeper("db", 2), "--wait")
	before := r.instances("db")

	eventually(t, func() error {
		_, err := e.try(e.clients[0], "put", "/neighbour", strings.Repeat("x", 100_000))
		return lacks(fmt.Sprint(err), "space exceeded")
	})
	r.awaitStatus("out of space", "alarm disarm", "db: 2 of 2 ready")
	r.crash(before[0])
	r.awaitStatus("Leader: none", "out of space", "tasks run on")
	contains(t, r.expect(1, "", "delete", "db", "--purge", "--yes"), "out of space", "nothing was changed")
	r.checkLaunches(1, before[1])

	e.compact()
	e.ctl("defrag")
	e.ctl("alarm", "disarm")
	samePlaces(t, before, r.awaitReady("db", 2, before[0]))
	r.awaitCalm()
	r.checkLaunches(2, before[0])
	r.checkLaunches(1, before[1])
	must(t, r.reservedFor(before...))
}

func TestEtcdWithCertificatesAndPasswords(t *testing.T) {
	t.Parallel()
	r := startMesos(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	files := newCertificates(t)
	e := r.startEtcd(1, files, "--bcrypt-cost", "4")
	for _, line := range []string{"user add root:r", "user grant-role root root", "user add berth:right", "role add berth",
		"role grant-permission berth --prefix readwrite /berth/", "user grant-role berth berth", "auth enable"} {
		e.ctl(strings.Fields(line)...)
	}
	e.ctlFlags = append(e.ctlFlags, "--user", "root:r")
	r.user = r.with("BERTH_ETCD_CA="+files.ca, "BERTH_ETCD_CERT="+files.cert, "BERTH_ETCD_KEY="+files.key,
		"BERTH_ETCD_USER=berth", "BERTH_ETCD_PASSWORD=right")

	t.Log("each mistake is named")
	dump := []string{"state", "dump", "--etcd", r.etcd}
	contains(t, r.expect(1, "", append(dump, "--etcd-password", "wrong")...), "invalid user ID or password")
	contains(t, r.expect(1, "", append(dump, "--name", "other")...), "permission denied")
	contains(t, r.expect(1, "", append(dump, "--etcd-ca", newCertificates(t).ca)...), "unknown authority")
	contains(t, r.expect(1, "", "scheduler", "--master", r.master, "--etcd", r.etcd, "--listen", "127.0.0.1:0", "--etcd-password", "wrong"),
		"invalid user ID or password")
	stranger := r.startScheduler("--etcd-ca", newCertificates(t).ca)
	r.awaitStatus("unknown authority")

	t.Log("one replica that is cut off does not hide the leader")
	first := r.startScheduler()
	r.apply(keeper("db", 1), "--wait")
	before := r.instances("db")
	strangerFirst := r.with("BERTH_API=" + stranger.url + "," + first.url)
	strangerFirst.awaitStatus("Leader: " + first.url)
	contains(t, strangerFirst.apply(keeper("db", 1)), "unchanged")
	if status := stranger.stop(syscall.SIGTERM); status != 0 {
		t.Fatalf("SIGTERM gave status %d", status)
	}

	t.Log("a restart voids the tokens, and a replica that starts meanwhile waits")
	e.kill(0)
	r.awaitStatus("unreachable", "db: 1 of 1 ready")
	second := r.startScheduler()
	r.through(second).awaitStatus("unreachable", "has not read the store")
	e.start(0)
	r.awaitCalm()
	r.through(first).run("scale", "db", "2", "--wait")
	r.through(second).run("scale", "db", "3", "--wait")
	r.leader().stop(syscall.SIGTERM)
	r.run("scale", "db", "4", "--wait")

	t.Log("so does a change to any user or role")
	e.ctl("role", "add", "unrelated")
	r.run("scale", "db", "5", "--wait")
	r.awaitCalm()
	after := r.instances("db")
	undisturbed(t, before, after[:1])
	r.checkUntouched(after...)
	contains(t, r.run(dump...), "/berth/services/db")
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	r := startMesos(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	e := r.startEtcd(1, nil)
	leader := r.startScheduler()
	r.apply(keeper("db", 1), "--wait")
	before := r.instances("db")
	standby := r.startScheduler()

	e.ctl("put", "/berth/format", "2")
	for _, s := range []*replica{leader, standby} {
		if status := s.wait(); status != 1 {
			t.Fatalf("a running replica ended with status %d", status)
		}
		contains(t, s.output(), "newer berth", "upgrade berth")
	}
	stored := r.run("state", "dump", "--etcd", r.etcd)
	contains(t, r.expect(1, "", "scheduler", "--master", r.master, "--etcd", r.etcd, "--listen", "127.0.0.1:0"), "format 2", "upgrade berth")
	contains(t, r.expect(1, "", "state", "export", "--etcd", r.etcd), "format 2")
	if now := r.run("state", "dump", "--etcd", r.etcd); now != stored {
		t.Fatalf("the store was\n%s\nand is\n%s", stored, now)
	}
	r.checkUntouched(before...)
}

func TestAnUnreadableRecordIsSetAsideUntilItIsMended(t *testing.T) {
	t.Parallel()
	r := startMesos(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	e := r.startEtcd(1, nil)
	r.startScheduler()
	r.apply(keeper("db", 2), "--wait")
	before := r.instances("db")

	for _, key := range []string{"/berth/instances/db/0/" + before[0].Claim, "/berth/services/db", "/berth/framework", "/berth/format"} {
		t.Log(key)
		r.leader().stop(syscall.SIGTERM)
		good := e.value(key)
		e.ctl("put", key, "{"+good[:len(good)/2])
		r.startScheduler()
		r.awaitStatus("unreadable", strings.TrimPrefix(key, "/berth/"))
		// Nothing can be done without the other two.
		if strings.Contains(key, "/db") {
			r.awaitStatus(key)
			r.canary(1)
		}
		r.checkUntouched(before...)

		e.ctl("put", key, good)
		r.awaitCalm()
		undisturbed(t, before, r.awaitReady("db", 2))
	}
	r.run("restart", "db", "--wait")
	r.checkLaunches(2, before...)
	if frameworks := r.frameworks(); len(frameworks) != 1 {
		t.Fatalf("the frameworks are %v", frameworks)
	}
}
