package reservations

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Range is a run of numbers, both ends included.
type Range struct {
	Begin uint64 `json:"begin"`
	End   uint64 `json:"end"`
}

// unite returns the sorted, coalesced union.
func unite(a, b []Range) []Range {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(x, y Range) int { return cmp.Compare(x.Begin, y.Begin) })
	var union []Range
	for _, r := range all {
		if n := len(union) - 1; n >= 0 && (r.Begin <= union[n].End || r.Begin-1 == union[n].End) {
			union[n].End = max(union[n].End, r.End)
		} else {
			union = append(union, r)
		}
	}
	return union
}

// exclude returns the numbers of from that are not in less. Both are sorted.
func exclude(from, less []Range) []Range {
	var rest []Range
next:
	for _, r := range from {
		for _, cut := range less {
			if cut.End < r.Begin || cut.Begin > r.End {
				continue
			}
			if cut.Begin > r.Begin {
				rest = append(rest, Range{r.Begin, cut.Begin - 1})
			}
			if cut.End >= r.End {
				continue next
			}
			r.Begin = cut.End + 1
		}
		rest = append(rest, r)
	}
	return rest
}

func rangesString(ranges []Range) string {
	words := make([]string, len(ranges))
	for i, r := range ranges {
		words[i] = fmt.Sprint(r.Begin)
		if r.End != r.Begin {
			words[i] += fmt.Sprint("-", r.End)
		}
	}
	return strings.Join(words, ",")
}
