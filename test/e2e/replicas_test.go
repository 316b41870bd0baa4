package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/devmesos"
	"github.com/berth/berth/internal/mesosclient"
)

// leader waits until one of the rig's replicas leads, other than those named.
func (r *rig) leader(not ...*replica) (leader *replica) {
	r.tb.Helper()
	eventually(r.tb, func() error {
		url := r.status().Leader
		for _, leader = range r.replicas {
			if leader.url == url && !leader.ended() && !slices.Contains(not, leader) {
				return nil
			}
		}
		return fmt.Errorf("the leader is %q", url)
	})
	return leader
}

// through returns the user with one replica to talk to.
func (u *user) through(s *replica) *user { return u.with("BERTH_API=" + s.url) }

// handOver ends the only replica and starts another, whose term begins with an audit.
func (r *rig) handOver(args ...string) {
	r.tb.Helper()
	r.leader().stop(syscall.SIGTERM)
	r.startScheduler(args...)
	r.leader()
}

func TestDevWithThreeSchedulers(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--schedulers", "3")
	text, err := os.ReadFile(filepath.Join(d.dir, "cluster.json"))
	must(t, err)
	urls := decode[struct{ Schedulers []string }](t, string(text)).Schedulers
	if len(urls) != 3 {
		t.Fatalf("the schedulers are %v", urls)
	}
	leader := d.status().Leader
	for n, url := range urls {
		u := d.with("BERTH_API=" + url)
		u.apply(keeper("db", n+1), "--wait")
		if got := u.status().Leader; got != leader || len(u.instances("db")) != n+1 {
			t.Fatalf("%s takes %s for the leader, not %s", url, got, leader)
		}
		contains(t, u.run("events", "db"), fmt.Sprint("db-", n))
		contains(t, u.expect(1, "", "delete", "db", "--purge"), "destroyed for good", "--yes")
		contains(t, u.expect(1, "", "status", "nobody"), "no service")
	}
	before := d.instances("db")

	t.Log("a command sits out the election, and dev brings the killed replica back")
	pid, err := strconv.Atoi(regexp.MustCompile(regexp.QuoteMeta(leader) + ` is process (\d+)`).FindStringSubmatch(d.process.output())[1])
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	d.awaitDeath(pid)
	d.run("scale", "db", "4", "--wait")
	eventually(t, func() error { return lacks(d.with("BERTH_API="+leader).try("", "status").stdout, "db: 4 of 4 ready") })
	after := d.instances("db")
	undisturbed(t, before, after[:3])
	d.checkUntouched(after...)
}

func TestTheLeaderFailsInTheMiddleOfItsWork(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSTOP} {
		t.Run(strings.Fields(signal.String())[0], func(t *testing.T) {
			t.Parallel()
			r := startRig(t, devmesos.Config{})
			tap := startTap(t, r.master)
			r.startScheduler("--master", tap.address)
			r.startScheduler("--master", tap.address)
			r.apply(keeper("bystander", 1), "--wait")
			bystander := r.instances("bystander")

			// interrupt returns once the next leader has finished what the command began.
			interrupt := func(kind mesos.Offer_Operation_Type, arrives bool, command, finished func()) {
				victim := r.leader()
				standby := r.replicas[slices.IndexFunc(r.replicas, func(s *replica) bool { return s != victim && !s.ended() })]
				sprung := tap.set(t, kind, arrives, func() { victim.signal(signal) })
				r.user = r.through(standby)
				command()
				sprung()
				finished()
				if signal == syscall.SIGSTOP {
					victim.signal(syscall.SIGCONT)
					r.through(victim).awaitStatus("Leader: " + standby.url)
					return
				}
				if status := victim.wait(); signal == syscall.SIGTERM && status != 0 {
					t.Fatalf("SIGTERM gave status %d", status)
				}
				r.startScheduler("--master", tap.address)
			}
			for _, arrives := range []bool{false, true} {
				t.Logf("the ACCEPT arrives: %t", arrives)
				var db []instance
				interrupt(mesos.Offer_Operation_RESERVE, arrives, func() { r.apply(keeper("db", 4)) }, func() { db = r.awaitReady("db", 4) })
				r.checkUntouched(slices.Concat(bystander, db)...)

				interrupt(mesos.Offer_Operation_DESTROY, arrives, func() { r.run("delete", "db", "--purge", "--yes") }, func() { r.awaitReady("db", 0) })
				r.checkUntouched(bystander...)
				r.checkDestroyed(db...)
			}
			undisturbed(t, bystander, r.instances("bystander"))
		})
	}
}

func TestAWokenLeaderChangesNothingAndLaterLeadsFromTheStore(t *testing.T) {
	t.Parallel()
	r := startRig(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	tap := startTap(t, r.master)
	sleeper := r.startScheduler("--master", tap.address)
	r.apply(keeper("db", 2), "--wait")
	before := r.instances("db")
	other := r.startScheduler()

	// The news of the crash lies in the sleeper's socket, and by its memory calls for a launch.
	sleeper.signal(syscall.SIGSTOP)
	r.crash(before[0])
	r.leader(sleeper)
	r.awaitReady("db", 2, before[0])
	r.run("pause", "db-0", "--wait")
	r.run("scale", "db", "3", "--wait")
	changed := r.instances("db")
	deeds := []scheduler.Call_Type{scheduler.Call_SUBSCRIBE, scheduler.Call_ACCEPT, scheduler.Call_KILL}
	done := tap.count(deeds...)

	sleeper.signal(syscall.SIGCONT)
	r.user = r.through(sleeper)
	r.awaitStatus("Leader: " + other.url)
	r.canary(1)
	if n := tap.count(deeds...) - done; n > 0 {
		t.Fatalf("the woken leader made %d calls", n)
	}
	undisturbed(t, changed, r.instances("db"))

	other.stop(syscall.SIGTERM)
	r.leader(other)
	r.canary(1)
	undisturbed(t, changed, r.instances("db"))
	r.run("resume", "db", "--wait")
	r.checkLaunches(3, changed[0])
	r.checkLaunches(1, changed[1:]...)
	must(t, r.reservedFor(changed...))
}

func TestTheLeaderTakesItsSubscriptionBack(t *testing.T) {
	t.Parallel()
	r := startRig(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	r.startScheduler()
	r.apply(keeper("db", 1), "--wait")
	before := r.instances("db")

	// A deposed leader's SUBSCRIBE, held up on its way, would do the same.
	client, err := mesosclient.New(mesosclient.Config{Masters: []string{r.master}})
	must(t, err)
	defer client.Close()
	late, err := client.Subscribe(t.Context(), r.frameworks()[0], nil, mesosclient.Hooks{})
	must(t, err)
	defer late.Close()
	evicted := make(chan struct{})
	go func() {
		defer close(evicted)
		for err == nil {
			_, err = late.Next()
		}
	}()
	awaitClosed(t, evicted, "the leader's return")
	contains(t, err.Error(), "failed over")

	r.canary(1)
	undisturbed(t, before, r.instances("db"))
	r.checkUntouched(before...)
}

func TestAStandbysCopySurvivesACompaction(t *testing.T) {
	t.Parallel()
	r := startMesos(t, devmesos.Config{Agents: devmesos.DefaultAgents(1)})
	e := r.startEtcd(1, nil)
	leader := r.startScheduler()
	r.apply(keeper("db", 1), "--wait")
	standby := r.startScheduler()

	// The restart breaks the standby's watch, and the history is gone before it can resume.
	r.awaitStatus("db: 1 of 1 ready")
	standby.signal(syscall.SIGSTOP)
	e.kill(0)
	e.start(0)
	r.user = r.through(leader)
	eventually(t, func() error {
		if keys := e.ctl("get", "--prefix", "/berth/leader/"); strings.Contains(keys, standby.url) {
			return fmt.Errorf("the standby still stands for election:\n%s", keys)
		}
		return nil
	})
	r.awaitCalm()
	r.run("scale", "db", "2", "--wait")
	want := r.instances("db")
	e.compact()

	// A candidate that never takes up its term leaves the standby with only its copy to show.
	e.ctl("put", "/berth/leader/absent", fmt.Sprintf(`{"url":%q}`, leader.url))
	leader.stop(syscall.SIGTERM)
	standby.signal(syscall.SIGCONT)
	r.user = r.through(standby)
	r.awaitStatus("Leader: none", "db: 2 of 2 ready")
	undisturbed(t, want, r.instances("db"))
}

func TestALeaderThatCannotReachMesosGivesWay(t *testing.T) {
	t.Parallel()
	r := startRig(t, devmesos.Config{Agents: devmesos.DefaultAgents(1), Credentials: map[string]string{"berth": "right", observer: "o"}})
	stranded := r.startScheduler("--principal", "berth", "--secret", "wrong")
	r.awaitStatus("Leader: "+stranded.url, "does not accept principal")
	able := r.startScheduler("--principal", "berth", "--secret", "right")
	r.apply(keeper("db", 1), "--wait")
	if leader := r.status().Leader; leader != able.url {
		t.Fatalf("%s leads", leader)
	}
}
