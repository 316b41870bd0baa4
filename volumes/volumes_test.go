package volumes

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"pgregory.net/rapid"

	"github.com/berth/berth/reservations"
)

const (
	root  = reservations.RootDisk
	path  = reservations.PathDisk
	mount = reservations.MountDisk
)

var ledger = reservations.Label{Installation: "berth", Service: "ledger", Index: 2, Generation: 1, Claim: "c1"}

func disk(kind reservations.DiskType, at string, size float64) reservations.Resource {
	r := reservations.Resource{Name: reservations.Disk, Amount: reservations.AmountOf(size)}
	if kind != root {
		r.Source = reservations.Source{Type: kind, Root: at}
	}
	return r
}

func TestChoose(t *testing.T) {
	used := disk(mount, "/used", 1000)
	used.Volume = "another's"
	free := reservations.Sum(disk(root, "", 100), disk(path, "/p1", 80), disk(path, "/p2", 50),
		disk(mount, "/m1", 300), disk(mount, "/m2", 200.5), used,
		reservations.Resource{Name: reservations.Memory, Amount: 9000 * reservations.Unit})
	for name, test := range map[string]struct {
		needs []Need
		want  []string // the volumes, or else the shortfalls
	}{
		"none":                     {},
		"all of the root disk":     {[]Need{{"a", 40, root}, {"b", 60, root}}, []string{"a 40", "b 60"}},
		"no type is the root disk": {[]Need{{"a", 40, ""}}, []string{"a 40"}},
		"the smallest that fits":   {[]Need{{"a", 50, path}}, []string{"a/p2 50"}},
		"the largest goes first":   {[]Need{{"a", 30, path}, {"b", 40, path}, {"c", 50, path}}, []string{"a/p1 30", "b/p1 40", "c/p2 50"}},
		"a MOUNT is taken whole":   {[]Need{{"a", 1, mount}, {"b", 1, mount}}, []string{"a/m2 200.5", "b/m1 300"}},
		"a MOUNT is not shared": {[]Need{{"a", 1, mount}, {"b", 1, mount}, {"c", 1, mount}},
			[]string{"needs 1MiB of mount disk for volume c, and 0MiB is free"}},
		"disks are not joined, nor types swapped": {[]Need{{"a", 101, root}, {"b", 81, path}, {"c", 301, mount}}, []string{
			"needs 301MiB of mount disk for volume c, and 300MiB is free",
			"needs 101MiB of root disk for volume a, and 100MiB is free",
			"needs 81MiB of path disk for volume b, and 80MiB is free",
		}},
	} {
		chosen, short := Choose(ledger, test.needs, free)
		var got []string
		for _, s := range short {
			got = append(got, s.String())
		}
		if len(short) == 0 {
			for _, v := range chosen {
				got = append(got, fmt.Sprint(v.Name, v.Source.Root, " ", v.Size))
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestChosenVolumesFitTheirDisks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := func() float64 { return float64(rapid.IntRange(10, 100).Draw(t, "disk")) }
		free := reservations.Sum(disk(root, "", size()), disk(path, "/p1", size()), disk(path, "/p2", size()),
			disk(mount, "/m1", size()), disk(mount, "/m2", size()))
		before := free.String()
		needs := make([]Need, rapid.IntRange(1, 5).Draw(t, "needs"))
		for i := range needs {
			needs[i] = Need{fmt.Sprint("v", i), reservations.MiB(rapid.IntRange(1, 30).Draw(t, "size")),
				rapid.SampledFrom([]reservations.DiskType{root, path, mount}).Draw(t, "type")}
		}
		chosen, short := Choose(ledger, needs, free)
		if free.String() != before {
			t.Fatalf("free went from %s to %s", before, free)
		}
		if len(short) > 0 {
			return
		}
		left := map[reservations.Source]reservations.Amount{}
		for _, r := range free {
			left[r.Source] = r.Amount
		}
		for i, v := range chosen {
			need := needs[i]
			want := need.Size.Amount()
			if need.Type == mount {
				want = max(want, left[v.Source])
			}
			if v.Name != need.Name || v.ID != ID(ledger, need.Name) || v.Source.DiskType() != need.Type || v.Size != want || v.Size > left[v.Source] {
				t.Fatalf("%+v got %+v, with %s left there", need, v, left[v.Source])
			}
			left[v.Source] -= v.Size
		}
		if rs := Resources(chosen); len(rs) != len(needs) || !free.Contains(rs.Plain()) {
			t.Fatalf("%s does not come out of %s", rs, free)
		}
	})
}

// The ID names a directory of users' data, so its spelling can never change.
func TestID(t *testing.T) {
	if got, want := ID(ledger, "data"), "ledger-2.c1.data"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCreateAndDestroyNameOnlyTheVolumes(t *testing.T) {
	free := reservations.Sum(disk(root, "", 100), disk(path, "/p", 100), disk(mount, "/m", 100.5))
	chosen, _ := Choose(ledger, []Need{{"a", 10, root}, {"b", 20, mount}, {"c", 30, path}}, free)
	held := Resources(chosen).Plus(reservations.Sum(disk(root, "", 5), reservations.Resource{Name: reservations.CPUs, Amount: 1}))
	sources := []*mesos.Resource_DiskInfo_Source{nil,
		{Type: mesos.Resource_DiskInfo_Source_MOUNT, Mount: &mesos.Resource_DiskInfo_Source_Mount{Root: new("/m")}},
		{Type: mesos.Resource_DiskInfo_Source_PATH, Path: &mesos.Resource_DiskInfo_Source_Path{Root: new("/p")}}}

	for text, principal := range map[string]*string{"": nil, "berth": new("berth")} {
		var want []mesos.Resource
		for i, name := range []string{"a", "b", "c"} {
			want = append(want, mesos.Resource{
				Name: "disk", Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: []float64{10, 100.5, 30}[i]},
				Reservations: []mesos.Resource_ReservationInfo{{
					Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new("role"), Principal: principal, Labels: ledger.Mesos()}},
				Disk: &mesos.Resource_DiskInfo{
					Source:      sources[i],
					Persistence: &mesos.Resource_DiskInfo_Persistence{ID: "ledger-2.c1." + name, Principal: principal},
					Volume:      &mesos.Volume{Mode: mesos.RW.Enum(), ContainerPath: name},
				},
			})
		}
		owner := reservations.NewOwner(ledger, "role", text)
		if diff := cmp.Diff([]mesos.Offer_Operation{
			{Type: mesos.Offer_Operation_CREATE, Create: &mesos.Offer_Operation_Create{Volumes: want}},
			{Type: mesos.Offer_Operation_DESTROY, Destroy: &mesos.Offer_Operation_Destroy{Volumes: want}},
		}, []mesos.Offer_Operation{Create(owner, held), Destroy(owner, held)}); diff != "" {
			t.Errorf("principal %q:\n%s", text, diff)
		}

		slices.Reverse(want)
		if _, ours := reservations.Sort(want, "berth"); len(ours) != 1 || !cmp.Equal(ours[0].Resources, Resources(chosen)) {
			t.Errorf("principal %q: the volumes come back in an offer as %v", text, ours)
		}
	}
}
