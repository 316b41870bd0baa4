package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Refusals holds, by host, why a service last failed to fit there.
type Refusals map[string][]Refusal

// String gives each cause once, with the first host that had it and a count of the others.
func (r Refusals) String() string {
	var causes []string
	example, others := map[string]string{}, map[string]int{}
	for _, host := range slices.Sorted(maps.Keys(r)) {
		for _, refusal := range r[host] {
			cause := refusal.Cause()
			if example[cause] != "" {
				others[cause]++
				continue
			}
			causes = append(causes, cause)
			example[cause] = fmt.Sprintf("%s on %s", refusal, host)
		}
	}
	for i, cause := range causes {
		if causes[i] = example[cause]; others[cause] > 0 {
			causes[i] += fmt.Sprintf(" (and likewise on %d more)", others[cause])
		}
	}
	return strings.Join(causes, "; ")
}
