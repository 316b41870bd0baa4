package store

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

// written is the net effect of changes: each key's length, or -1 if deleted.
func written(changes ...Change) map[Key]int {
	state := map[Key]int{}
	for _, change := range changes {
		for _, r := range change {
			state[r.Key] = len(r.Value)
			if r.Value == nil {
				state[r.Key] = -1
			}
		}
	}
	return state
}

func withinLimits(changes ...Change) bool {
	state, bytes := written(changes...), 0
	for key, length := range state {
		bytes += len(key) + max(length, 0) + RecordOverhead
	}
	return len(state) <= MaxRecords && bytes <= MaxBytes
}

func TestPackProperties(t *testing.T) {
	zeros := make([]byte, MaxBytes)
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SampledFrom([]int{3, 150, 5000}).Draw(t, "keys")
		largest := rapid.SampledFrom([]int{10, MaxBytes / 50, MaxBytes / 4}).Draw(t, "largest")
		changes := make([]Change, rapid.IntRange(0, 30).Draw(t, "changes"))
		for i := range changes {
			for range rapid.IntRange(0, 60).Draw(t, "records") {
				r := Record{Key: Key(fmt.Sprint(rapid.IntRange(0, keys).Draw(t, "key")))}
				if length := rapid.IntRange(-1, largest).Draw(t, "length"); length >= 0 {
					r.Value = zeros[:length]
				}
				if withinLimits(changes[i], Change{r}) {
					changes[i] = append(changes[i], r)
				}
			}
		}

		transactions, err := pack(changes)
		if err != nil {
			t.Fatal(err)
		}
		rest := changes
		for i, transaction := range transactions {
			if len(transaction) == 0 || len(written(transaction)) != len(transaction) || !withinLimits(transaction) {
				t.Fatalf("transaction %d is empty, repeats a key or is too large", i)
			}
			n := 0
			for n < len(rest) && withinLimits(rest[:n+1]...) {
				n++
			}
			if !maps.Equal(written(transaction), written(rest[:n]...)) {
				t.Fatalf("transaction %d is not the next %d changes, which are all that fit", i, n)
			}
			rest = rest[n:]
		}
		if len(written(rest...)) > 0 {
			t.Fatalf("%d changes were left out", len(rest))
		}
	})
}

func TestPackRefusesWhatCannotLand(t *testing.T) {
	for name, change := range map[string]Change{
		"too many records": numbered(MaxRecords+1, 1),
		"too many bytes":   {{Key: "k", Value: make([]byte, MaxBytes)}},
		"an election key":  {put("leader/1", "{}")},
	} {
		if _, err := pack([]Change{{put("fine", "")}, change}); !errors.Is(err, ErrInvalidChange) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// numbered returns n records that each count for at least the given bytes.
func numbered(n, bytes int) Change {
	change := make(Change, n)
	for i := range change {
		key := EventsKey(uint64(i))
		change[i] = Record{Key: key, Value: make([]byte, max(0, bytes-len(key)-RecordOverhead))}
	}
	return change
}
