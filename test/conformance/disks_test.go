package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/devmesos"
)

func withDisk(disk devmesos.Disk) func(*devmesos.Config) {
	return func(cfg *devmesos.Config) { cfg.Agents[0].Disks = []devmesos.Disk{disk} }
}

// sourced returns a maker of reserved pieces of the offer's PATH or MOUNT disk.
func sourced(t *testing.T, offer mesos.Offer) func(size float64) mesos.Resource {
	t.Helper()
	for _, r := range offer.Resources {
		if r.Disk.GetSource() != nil {
			return func(size float64) mesos.Resource {
				piece := labelled("a", scalar("disk", size))
				piece.Disk = &mesos.Resource_DiskInfo{Source: r.Disk.Source}
				return piece
			}
		}
	}
	t.Fatalf("no disk has a source in %q", unreserved(offer.Resources))
	return nil
}

// mountPoint is a plain directory for the stand-in. Real Mesos wants a real one.
func mountPoint(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if mesosBin() == "" {
		return dir
	}
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("MOUNT DISKS ARE NOT TESTED: real Mesos needs a mount point, and mounting a tmpfs needs root: %v: %s", err, output)
	}
	t.Cleanup(func() {
		if output, err := exec.Command("umount", dir).CombinedOutput(); err != nil {
			t.Errorf("umount: %v: %s", err, output)
		}
	})
	return dir
}

func TestPathDiskDividesAndResizes(t *testing.T) {
	root := t.TempDir()
	c := start(t, withDisk(devmesos.Disk{Root: root, SizeMiB: 100}))
	f := c.subscribe()
	offer := f.offer()
	piece := sourced(t, offer)
	file := filepath.Join(root, "volumes", "roles", role, "a", "file")
	f.accept(offer, reserve("", piece(40)), create("no source", persistent("a", labelled("a", scalar("disk", 40)))),
		create("", persistent("a", piece(40))), launch("t", append(plain(), persistent("a", piece(40))), "touch data/file"))
	f.feedback("no source", "ERROR")
	f.expect("t", starting, running, finished)

	free := piece(10)
	free.Reservations = nil
	f.accept(f.offerOf("a disk 40 PATH volume a"), grow("by unreserved disk", persistent("a", piece(40)), free),
		reserve("", piece(10)), grow("grow", persistent("a", piece(40)), piece(10)),
		launch("too soon", append(plain(), persistent("a", piece(50))), "true"))
	f.feedback("by unreserved disk", "ERROR")
	f.feedback("grow", "FINISHED+")
	f.expect("too soon", invalid)

	f.accept(f.offerOf("a disk 50 PATH volume a"), shrink("to nothing", persistent("a", piece(50)), 50), shrink("shrink", persistent("a", piece(50)), 20))
	f.feedback("to nothing", "ERROR")
	f.feedback("shrink", "FINISHED+")
	check(t, "the data exists after resizing", exists(file), true)

	f.accept(f.offerOf("a disk 20 PATH", "a disk 30 PATH volume a"), destroy("", persistent("a", piece(30))), unreserve("unreserve", piece(50)))
	f.feedback("unreserve", "FINISHED+")
	check(t, "the directory exists after DESTROY", exists(filepath.Dir(file)), false)
	c.holds()
}

func TestMountDiskIsWholeAndDestroyEmptiesIt(t *testing.T) {
	root := mountPoint(t)
	c := start(t, withDisk(devmesos.Disk{Mount: true, Root: root, SizeMiB: 10}))
	c.must(os.WriteFile(filepath.Join(root, "older"), nil, 0o600))
	f := c.subscribe()
	offer := f.offer()
	piece := sourced(t, offer)
	whole := persistent("a", piece(10))
	f.accept(offer, reserve("reserve a part", piece(5)), reserve("", piece(10)), create("create on a part", persistent("a", piece(5))),
		create("", whole), launch("t", append(plain(), whole), "test -e data/older && touch data/file"))
	f.feedback("reserve a part", "ERROR")
	f.feedback("create on a part", "ERROR")
	f.expect("t", starting, running, finished)
	check(t, "the data is at the root", exists(filepath.Join(root, "file")), true)

	f.accept(f.offerOf("a disk 10 MOUNT volume a"), shrink("shrink", whole, 5), destroy("", whole),
		unreserve("no source", labelled("a", scalar("disk", 10))), unreserve("unreserve", piece(10)))
	f.feedback("shrink", "ERROR")
	f.feedback("no source", "ERROR")
	f.feedback("unreserve", "FINISHED+")
	entries, err := os.ReadDir(root)
	c.must(err)
	check(t, "files left", len(entries), 0)
	c.holds()
}

func TestDestroyThenCreateGivesAnEmptyVolume(t *testing.T) {
	f, offer := start(t).idleVolume()
	f.accept(offer, destroy("", volume()), create("", volume()), launch("t", onVolume(), "test -d data && test ! -e data/file"))
	f.expect("t", starting, running, finished)
}

func TestVolumeInUseIsNeitherSharedNorDestroyed(t *testing.T) {
	c := start(t)
	f, _ := c.service()
	f.accept(f.offerOf(), destroy("destroy", volume()), launch("twin", append(plain(), volume()), "true"))
	f.feedback("destroy", "ERROR")
	f.expect("twin", invalid)
	c.holds(wholeClaim...)
}

func TestContainerPathMayChangeButASlashHidesTheVolume(t *testing.T) {
	f, offer := start(t).idleVolume()
	at := func(path string) []mesos.Resource {
		v := volume()
		v.Disk.Volume.ContainerPath = path
		return []mesos.Resource{cpus(), v}
	}
	f.accept(offer, launch("renamed", at("other"), "test -e other/file"))
	f.expect("renamed", starting, running, finished)
	f.accept(f.offerOf(wholeClaim...), launch("slash", at("a/b"), "test ! -e a/b/file"))
	f.expect("slash", starting, running, finished)
	f.findsData()
}

func TestAVolumeWhoseDirectoryIsGoneIsADanglingLink(t *testing.T) {
	root := t.TempDir()
	f := start(t, withDisk(devmesos.Disk{Root: root, SizeMiB: 100})).subscribe()
	offer := f.offer()
	piece := sourced(t, offer)(40)
	f.accept(offer, reserve("", piece), create("create", persistent("a", piece)))
	f.feedback("create", "FINISHED+")
	if err := os.Remove(filepath.Join(root, "volumes", "roles", role, "a")); err != nil {
		t.Fatal(err)
	}
	f.accept(f.offerOf("a disk 40 PATH volume a"), launch("t", append(plain(), persistent("a", piece)), "test -L data -a ! -e data"))
	f.expect("t", starting, running, finished)
}
