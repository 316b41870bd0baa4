package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// A fixture stands for directories that users already have. Rewrite one only if no release wrote its format.
var rewriteFixture = flag.Bool("rewrite-fixture", false, "write testdata/dev-format-1.* anew with the current binary")

const (
	fixtureArchive   = "testdata/dev-format-1.tar.gz"
	fixtureInstances = "testdata/dev-format-1.json"
	fixtureData      = "written by an earlier berth\n"
)

// The directory is the stand-in's, whichever Mesos the other tests use.
var fixtureFlags = []string{"--agents", "2", "--mesos-bin", ""}

func TestAnEarlierDevDirectoryOpens(t *testing.T) {
	t.Parallel()
	if *rewriteFixture {
		writeFixture(t)
	}
	text, err := os.ReadFile(fixtureInstances)
	must(t, err)
	then := decode[status](t, string(text))
	before := then.Services[0].Instances

	d := &dev{user: newUser(t), dir: t.TempDir()}
	tar(t, "-xzf", fixtureArchive, "-C", d.dir, "--no-same-owner")
	d.start(fixtureFlags...)
	if now := d.awaitCalm().Framework; now != then.Framework {
		t.Fatalf("framework %s became %s", then.Framework, now)
	}
	contains(t, d.apply(keeper("db", 2)), "unchanged")
	d.awaitStatus("scaled in; its data is kept")
	d.run("scale", "db", "3")
	samePlaces(t, before, d.awaitReady("db", 3, before...))
	must(t, d.reservedFor(before...))
	for _, i := range before {
		contains(t, d.read(i, "kept"), i.Name+" "+fixtureData)
		if pids := d.pids(i); len(pids) != 2 || !alive(pids[1]) {
			t.Fatalf("%s has launches %v", i.Name, pids)
		}
	}
	contains(t, d.phases("db-2"), "Init Reserved Launched Finished Reserved Launched")
	d.run("delete", "db", "--purge", "--yes", "--wait")
	d.checkNothingReserved()
}

func writeFixture(t *testing.T) {
	d := startDev(t, fixtureFlags...)
	d.apply(keeper("db", 3), "--wait")
	d.run("scale", "db", "2", "--wait")
	for _, i := range d.instances("db") {
		must(t, os.WriteFile(d.volumeFile(i, "kept"), []byte(i.Name+" "+fixtureData), 0o600))
	}
	must(t, os.MkdirAll(filepath.Dir(fixtureArchive), 0o750))
	must(t, os.WriteFile(fixtureInstances, []byte(d.run("status", "-o", "json")), 0o600))
	d.process.stop(syscall.SIGTERM)
	// Sandboxes and logs name the directory that they were in, and the token is a secret.
	tar(t, "-czf", fixtureArchive, "-C", d.dir, "--sparse", "--owner=0", "--group=0", "--numeric-owner",
		"--exclude=slaves", "--exclude=*.log", "--exclude=token", ".")
}

func tar(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command(need(t, "tar"), args...).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, out)
	}
}
