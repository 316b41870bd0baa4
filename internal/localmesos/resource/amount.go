package resource

import (
	"cmp"
	"math"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// maxScalar keeps a scalar's thousandths exact in a float64.
const maxScalar = 1e12

// Milli returns a scalar in thousandths, the precision that Mesos keeps.
func Milli(value float64) int64 {
	return int64(math.Round(min(max(value, -maxScalar), maxScalar) * 1000))
}

func scalarOf(milli int64) *mesos.Value_Scalar {
	return &mesos.Value_Scalar{Value: float64(milli) / 1000}
}

// amount is how much there is of one kind. A kind uses one field and leaves
// the others empty, so the operations need not ask which. The slices are
// shared between amounts and never written to.
type amount struct {
	units  int64               // thousandths, or copies of an indivisible kind
	ranges []mesos.Value_Range // sorted, neither overlapping nor adjacent
	items  []string            // sorted, distinct
}

func (a amount) empty() bool {
	return a.units == 0 && len(a.ranges) == 0 && len(a.items) == 0
}

func (a amount) plus(b amount) amount {
	items := slices.Concat(a.items, b.items)
	slices.Sort(items)
	return amount{
		units:  a.units + min(b.units, math.MaxInt64-a.units),
		ranges: coalesce(slices.Concat(a.ranges, b.ranges)),
		items:  slices.Compact(items),
	}
}

// minus removes from a as much of b as a has.
func (a amount) minus(b amount) amount {
	rest := amount{units: max(a.units-b.units, 0), ranges: without(a.ranges, b.ranges)}
	for _, item := range a.items {
		if _, found := slices.BinarySearch(b.items, item); !found {
			rest.items = append(rest.items, item)
		}
	}
	return rest
}

// size counts in thousandths, with a port or a set item as one whole.
func (a amount) size() int64 {
	n := a.units + 1000*int64(len(a.items))
	for _, r := range a.ranges {
		n += 1000 * (int64(min(r.End-r.Begin, maxScalar)) + 1)
	}
	return n
}

func byBegin(a, b mesos.Value_Range) int { return cmp.Compare(a.Begin, b.Begin) }

// coalesce sorts and merges ranges in place.
func coalesce(ranges []mesos.Value_Range) []mesos.Value_Range {
	slices.SortFunc(ranges, byBegin)
	merged := ranges[:0]
	for _, r := range ranges {
		if n := len(merged); n > 0 && (r.Begin <= merged[n-1].End || r.Begin-1 == merged[n-1].End) {
			merged[n-1].End = max(merged[n-1].End, r.End)
			continue
		}
		merged = append(merged, r)
	}
	return merged
}

func without(ranges, holes []mesos.Value_Range) []mesos.Value_Range {
	var rest []mesos.Value_Range
next:
	for _, r := range ranges {
		for len(holes) > 0 && holes[0].End < r.Begin {
			holes = holes[1:]
		}
		for _, hole := range holes {
			if hole.Begin > r.End {
				break
			}
			if hole.Begin > r.Begin {
				rest = append(rest, mesos.Value_Range{Begin: r.Begin, End: hole.Begin - 1})
			}
			if hole.End >= r.End {
				continue next
			}
			r.Begin = hole.End + 1
		}
		rest = append(rest, r)
	}
	return rest
}
