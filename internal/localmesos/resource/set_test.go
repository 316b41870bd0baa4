package resource

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"pgregory.net/rapid"
)

// cases is how many seeds each property is tried on. They are fixed, so that a
// failure repeats.
const cases = 150

func forAll(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	check := rapid.MakeFuzz(property)
	for seed := range uint64(cases) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, choices(seed)) })
		if t.Failed() {
			return
		}
	}
}

func choices(seed uint64) []byte {
	data := make([]byte, 32<<10)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data) // It never fails.
	return data
}

func scalar(name string, milli int64) mesos.Resource {
	return mesos.Resource{Name: name, Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: float64(milli) / 1000}}
}

func span(first, last uint64) mesos.Resource {
	return mesos.Resource{Name: "ports", Type: mesos.RANGES.Enum(), Ranges: &mesos.Value_Ranges{Range: []mesos.Value_Range{{Begin: first, End: last}}}}
}

func reservedAs(label string, r mesos.Resource) mesos.Resource {
	if label != "" {
		r.Reservations = []mesos.Resource_ReservationInfo{{
			Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new("role"),
			Labels: &mesos.Labels{Labels: []mesos.Label{{Key: "claim", Value: &label}}},
		}}
	}
	return r
}

func volumeOf(id string, disk mesos.Resource) mesos.Resource {
	disk.Disk = &mesos.Resource_DiskInfo{
		Source:      disk.Disk.GetSource(),
		Persistence: &mesos.Resource_DiskInfo_Persistence{ID: id},
		Volume:      &mesos.Volume{ContainerPath: "data", Mode: mesos.RW.Enum()},
	}
	return disk
}

func mount(milli int64) mesos.Resource {
	r := scalar("disk", milli)
	r.Disk = &mesos.Resource_DiskInfo{Source: &mesos.Resource_DiskInfo_Source{
		Type: mesos.Resource_DiskInfo_Source_MOUNT, Mount: &mesos.Resource_DiskInfo_Source_Mount{Root: new("/mount")},
	}}
	return r
}

// anyResource draws from few kinds and small amounts, so that they often meet.
var anyResource = rapid.Custom(func(t *rapid.T) mesos.Resource {
	label := rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "label")
	amount := rapid.Int64Range(1, 3).Draw(t, "amount")
	switch rapid.IntRange(0, 5).Draw(t, "shape") {
	case 0:
		return reservedAs(label, scalar("cpus", 100*amount+1))
	case 1:
		return reservedAs(label, scalar("disk", 1000*amount))
	case 2:
		return volumeOf("v", reservedAs("a", scalar("disk", 1000*amount)))
	case 3:
		return reservedAs(label, mount(1000*amount))
	case 4:
		first := rapid.SampledFrom([]uint64{0, math.MaxUint64 - 12}).Draw(t, "base") + rapid.Uint64Range(0, 10).Draw(t, "first")
		return reservedAs(label, span(first, first+uint64(amount)-1))
	default:
		items := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"w", "x", "y", "z"}), 1, 3, rapid.ID).Draw(t, "items")
		return reservedAs(label, mesos.Resource{Name: "slots", Type: mesos.SET.Enum(), Set: &mesos.Value_Set{Item: items}})
	}
})

var anyResources = rapid.SliceOfN(anyResource, 0, 12)

// atoms is the oracle: it counts every thousandth, port, item and indivisible disk by name.
type atoms map[string]int64

func atomsOf(resources []mesos.Resource) atoms {
	a := atoms{}
	for _, r := range resources {
		name := r.Name
		if len(r.Reservations) > 0 {
			name += " " + r.Reservations[0].Labels.Labels[0].GetValue()
		}
		if r.Disk != nil {
			a[fmt.Sprint(name, " whole ", r.Disk.Persistence.GetID(), r.Disk.Source.GetType(), r.Scalar.Value)]++
		} else if r.Scalar != nil {
			a[name] += int64(math.Round(r.Scalar.Value * 1000))
		}
		for _, ports := range r.Ranges.GetRange() {
			for i := range ports.End - ports.Begin + 1 {
				a[fmt.Sprint(name, " ", ports.Begin+i)] = 1
			}
		}
		for _, item := range r.Set.GetItem() {
			a[name+" "+item] = 1
		}
	}
	return a
}

func (a atoms) combine(b atoms, op func(x, y int64) int64) atoms {
	result := atoms{}
	for name, x := range a {
		if n := op(x, b[name]); n > 0 {
			result[name] = n
		}
	}
	return result
}

func (a atoms) minus(b atoms) atoms { return a.combine(b, func(x, y int64) int64 { return x - y }) }

func agree(t *rapid.T, what string, got Set, want atoms) {
	t.Helper()
	if counted := atomsOf(got.List()); !maps.Equal(counted, want) {
		t.Fatalf("%s gave %s (-want +got):\n%s", what, got, cmp.Diff(want, counted))
	}
}

func TestArithmeticAgreesWithCountingAtoms(t *testing.T) {
	forAll(t, func(t *rapid.T) {
		left, right := anyResources.Draw(t, "left"), anyResources.Draw(t, "right")
		a, b, x, y := Of(left...), Of(right...), atomsOf(left), atomsOf(right)

		sum, difference := a.Clone(), a.Clone()
		sum.Add(b)
		difference.Subtract(b)
		agree(t, "Add", sum, atomsOf(slices.Concat(left, right)))
		agree(t, "Subtract", difference, x.minus(y))
		agree(t, "Intersect", a.Intersect(b), x.combine(y, func(x, y int64) int64 { return min(x, y) }))
		if got, want := a.Contains(b), len(y.minus(x)) == 0; got != want {
			t.Fatalf("%s contains %s: got %v", a, b, got)
		}
		if !sum.Contains(a) || !sum.Contains(b) {
			t.Fatalf("the sum %s lacks %s or %s", sum, a, b)
		}
		agree(t, "the left operand, afterwards,", a, x)
		agree(t, "the right operand, afterwards,", b, y)
	})
}

func TestListIsCanonical(t *testing.T) {
	forAll(t, func(t *rapid.T) {
		resources := anyResources.Draw(t, "resources")
		list := Of(resources...).List()
		if err := Validate(list); err != nil {
			t.Fatal(err)
		}
		for _, r := range list {
			ranges := r.Ranges.GetRange()
			for i := 1; i < len(ranges); i++ {
				if ranges[i].Begin-1 <= ranges[i-1].End {
					t.Fatalf("%v are not sorted and coalesced", ranges)
				}
			}
		}
		for name, other := range map[string][]mesos.Resource{
			"another order":     rapid.Permutation(resources).Draw(t, "order"),
			"the legacy format": Write(list, Legacy, "role"),
			"both formats":      Write(list, Both, ""),
		} {
			if diff := cmp.Diff(list, Of(other...).List()); diff != "" {
				t.Fatalf("%s lists differently:\n%s", name, diff)
			}
		}
	})
}

func anyOperation(t *rapid.T, held []mesos.Resource) *mesos.Offer_Operation {
	r := rapid.OneOf(rapid.SampledFrom(held), rapid.SampledFrom(held), anyResource).Draw(t, "operand")
	label := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "label")
	if r.Scalar != nil && rapid.Bool().Draw(t, "only a part") {
		r.Scalar = &mesos.Value_Scalar{Value: 1}
	}
	addition := r
	addition.Disk, addition.Scalar = nil, &mesos.Value_Scalar{Value: 1}
	return rapid.SampledFrom([]*mesos.Offer_Operation{
		{Type: mesos.Offer_Operation_RESERVE, Reserve: &mesos.Offer_Operation_Reserve{Resources: []mesos.Resource{reservedAs(label, r)}}},
		{Type: mesos.Offer_Operation_CREATE, Create: &mesos.Offer_Operation_Create{Volumes: []mesos.Resource{volumeOf(label, r)}}},
		{Type: mesos.Offer_Operation_GROW_VOLUME, GrowVolume: &mesos.Offer_Operation_GrowVolume{Volume: r, Addition: addition}},
		{Type: mesos.Offer_Operation_SHRINK_VOLUME, ShrinkVolume: &mesos.Offer_Operation_ShrinkVolume{Volume: r, Subtract: mesos.Value_Scalar{Value: 1}}},
		{Type: mesos.Offer_Operation_DESTROY, Destroy: &mesos.Offer_Operation_Destroy{Volumes: []mesos.Resource{r}}},
		{Type: mesos.Offer_Operation_UNRESERVE, Unreserve: &mesos.Offer_Operation_Unreserve{Resources: []mesos.Resource{r}}},
	}).Draw(t, "operation")
}

func TestOperationsConserveTheAgent(t *testing.T) {
	applied := map[mesos.Offer_Operation_Type]int{}
	forAll(t, func(t *rapid.T) {
		agent := []mesos.Resource{scalar("cpus", 2000), scalar("disk", 6000), mount(2000), span(0, 12)}
		total := Of(agent...)
		for range 60 {
			before := total.List()
			op := anyOperation(t, before)
			c, err := Convert(op)
			if err == nil {
				err = total.Apply(c)
			}
			if err != nil {
				agree(t, "a refused "+op.Type.String(), total, atomsOf(before))
				continue
			}
			applied[op.Type]++
			agree(t, "the base after "+op.Type.String(), total.Base(), atomsOf(agent))
			if disk := total.Quantity("disk"); disk != 8000 {
				t.Fatalf("after %s there are %d thousandths of disk in %s", op.Type, disk, total)
			}
			if err := Validate(total.List()); err != nil {
				t.Fatalf("after %s: %v", op.Type, err)
			}
		}
	})
	if len(applied) != 6 {
		t.Errorf("only %v ever succeeded", slices.Sorted(maps.Keys(applied)))
	}
}
