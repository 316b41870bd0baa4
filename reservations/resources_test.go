package reservations

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

var (
	pathDisk  = Source{PathDisk, "/srv/a"}
	mountDisk = Source{MountDisk, "/mnt/a"}
)

func scalar(name string, value float64) Resource {
	return Resource{Name: name, Amount: AmountOf(value)}
}

func ports(ranges ...Range) Resource { return Resource{Name: Ports, Ranges: ranges} }

func cards(items ...string) Resource { return Resource{Name: "cards", Items: items} }

func disk(source Source, size MiB, volume string) Resource {
	return Resource{Name: Disk, Amount: size.Amount(), Source: source, Volume: volume}
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func same[T any](t failer, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// drawResources has few kinds and small numbers, so that two draws overlap.
func drawResources(t *rapid.T) Resources {
	one := rapid.Custom(func(t *rapid.T) Resource {
		amount := Amount(rapid.IntRange(0, 3000).Draw(t, "amount"))
		begin := rapid.Uint64Range(0, 20).Draw(t, "begin")
		return rapid.SampledFrom([]Resource{
			{Name: CPUs, Amount: amount},
			{Name: Memory, Amount: amount},
			{Name: Disk, Amount: amount},
			{Name: Disk, Amount: amount, Source: pathDisk},
			disk(mountDisk, 100, ""),
			disk(Source{}, 5, "on-root"),
			disk(pathDisk, 7, "on-path"),
			disk(Source{MountDisk, "/mnt/b"}, 200, "on-mount"),
			ports(Range{begin, begin + uint64(amount%5)}),
			cards(fmt.Sprint(begin%5), fmt.Sprint(amount%5)),
		}).Draw(t, "resource")
	})
	return Sum(rapid.SliceOfN(one, 0, 16).Draw(t, "resources")...)
}

// tally is a second model of resources: a count for each thing that can be
// held by itself. Only the counts of divisible scalars go above 1.
type tally map[thing]Amount

type thing struct {
	name      string
	divisible bool
}

func tallyOf(rs Resources) tally {
	counts := tally{}
	for _, r := range rs {
		kind := fmt.Sprint(r.Name, r.Source, r.Volume, " ")
		for _, run := range r.Ranges {
			for n := run.Begin; n <= run.End; n++ {
				counts[thing{name: fmt.Sprint(kind, n)}]++
			}
		}
		for _, item := range r.Items {
			counts[thing{name: kind + item}]++
		}
		if r.Volume != "" || r.Source.Type == MountDisk {
			counts[thing{name: fmt.Sprint(kind, r.Amount)}]++
		} else if r.Amount != 0 {
			counts[thing{kind, true}] += r.Amount
		}
	}
	return counts
}

func TestArithmeticAgreesWithCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawResources(t), drawResources(t)
		sum, rest, contains := tallyOf(a), tallyOf(a), true
		for key, n := range tallyOf(b) {
			contains = contains && sum[key] >= n
			if sum[key] += n; !key.divisible {
				sum[key] = 1
			}
			if rest[key] -= n; rest[key] <= 0 {
				delete(rest, key)
			}
		}
		same(t, "Plus", sum, tallyOf(a.Plus(b)))
		same(t, "Minus", rest, tallyOf(a.Minus(b)))
		same(t, "Contains", contains, a.Contains(b))
	})
}

func TestArithmeticLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := drawResources(t), drawResources(t), drawResources(t)
		before := fmt.Sprint(a, b, c)
		same(t, "a+b = b+a", a.Plus(b), b.Plus(a))
		same(t, "(a+b)+c = a+(b+c)", a.Plus(b).Plus(c), a.Plus(b.Plus(c)))
		same(t, "a-b-c = a-(b+c)", a.Minus(b).Minus(c), a.Minus(b.Plus(c)))
		same(t, "a-a", nil, a.Minus(a))
		same(t, "a+b holds a", true, a.Plus(b).Contains(a))
		part := a.Minus(b)
		same(t, "a part goes out and back", a, a.Minus(part).Plus(part))
		same(t, "a-b is canonical", part, Sum(part...))
		same(t, "volumes after Plain", nil, a.Plain().Volumes())
		same(t, "the arguments afterwards", before, fmt.Sprint(a, b, c))
	})
}

func TestSum(t *testing.T) {
	for want, parts := range map[string][]Resource{
		"nothing":                       {scalar(CPUs, 0), scalar(Memory, -1), ports()},
		"cpus 1":                        slices.Repeat([]Resource{scalar(CPUs, 0.1)}, 10),
		"cpus 0.5, mem 1GiB":            {scalar(Memory, 1000), scalar(CPUs, 0.5), scalar(Memory, 24)},
		"cards {a,b,c}":                 {cards("c", "a"), cards("b", "a")},
		"ports 0-6,8":                   {ports(Range{8, 8}, Range{4, 6}), ports(Range{0, 3}, Range{1, 2})},
		"ports 0-18446744073709551615":  {ports(Range{0, math.MaxUint64}), ports(Range{0, 0}, Range{math.MaxUint64, math.MaxUint64})},
		"disk 1MiB, disk[v] 2MiB":       {disk(Source{}, 2, "v"), disk(Source{}, 1, ""), disk(Source{}, 2, "v")},
		"disk(mount /mnt/a) 1TiB":       {disk(mountDisk, 1<<20, ""), disk(mountDisk, 1<<20, "")},
		"disk(path /srv/a) 1536MiB":     {disk(pathDisk, 1024, ""), disk(pathDisk, 512, "")},
		"disk 1MiB, disk(path /b) 1MiB": {disk(Source{PathDisk, "/b"}, 1, ""), disk(Source{}, 1, "")},
	} {
		if got := Sum(parts...).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestVolumesAndMountDisksAreNeverSplit(t *testing.T) {
	for _, whole := range []Resource{disk(mountDisk, 100, ""), disk(mountDisk, 100, "v"), disk(pathDisk, 100, "v"), disk(Source{}, 100, "v")} {
		for _, size := range []MiB{99, 101} {
			other := Sum(disk(whole.Source, size, whole.Volume))
			same(t, fmt.Sprint(whole, " less ", other), Sum(whole), Sum(whole).Minus(other))
			same(t, fmt.Sprint(whole, " holds ", other), false, Sum(whole).Contains(other))
		}
	}
}

func TestAVolumeIsNotItsDisk(t *testing.T) {
	volume := disk(pathDisk, 10, "v")
	moved := volume
	moved.Path = "elsewhere"
	rs := Sum(volume, disk(pathDisk, 5, ""))
	same(t, "it holds the volume at another path", true, rs.Contains(Sum(moved)))
	same(t, "it holds another volume", false, rs.Contains(Sum(disk(pathDisk, 10, "w"))))
	same(t, "it holds the disk under the volume", false, rs.Contains(Sum(disk(pathDisk, 10, ""))))
	same(t, "Volumes", Sum(volume), rs.Volumes())
	same(t, "Plain", Sum(disk(pathDisk, 15, "")), rs.Plain())
}

func TestResourcesSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// 2^40 MiB is a thousand times the largest disk that a file can ask for.
		large := Amount(rapid.Int64Range(1, int64(MiB(1<<40).Amount())).Draw(t, "large"))
		want := drawResources(t).Plus(Resources{{Name: "large", Amount: large}})
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got Resources
		if err := json.Unmarshal(text, &got); err != nil {
			t.Fatal(err)
		}
		same(t, string(text), want, got)
	})
}

func TestAmountRoundsAsMesosDoes(t *testing.T) {
	for value, want := range map[float64]string{0.30000000000000004: "0.3", 0.0004: "0", 0.0005: "0.001", 1.9999: "2", 1e9: "1000000000"} {
		if got := AmountOf(value).String(); got != want {
			t.Errorf("%v: got %s, want %s", value, got, want)
		}
	}
}

func TestDamagedAmountDoesNotLoad(t *testing.T) {
	for _, text := range []string{`"1"`, `true`, `[]`, `1e16`, `-1e300`, `1e999`} {
		var a Amount
		if err := json.Unmarshal([]byte(text), &a); err == nil {
			t.Errorf("%s loaded as %s", text, a)
		}
	}
}
