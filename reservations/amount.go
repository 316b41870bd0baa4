package reservations

import (
	"fmt"
	"math"
	"strconv"
)

// Amount is a scalar quantity in thousandths, the precision that Mesos keeps.
type Amount int64

// Unit is one whole cpu, GPU or MiB.
const Unit Amount = 1000

// AmountOf rounds a Mesos scalar to thousandths, as the master does.
func AmountOf(value float64) Amount { return Amount(math.Round(value * float64(Unit))) }

// Float is the amount as a Mesos scalar.
func (a Amount) Float() float64 { return float64(a) / float64(Unit) }

func (a Amount) String() string { return strconv.FormatFloat(a.Float(), 'f', -1, 64) }

// MarshalJSON writes the amount as a person would: 0.5, not 500.
func (a Amount) MarshalJSON() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalJSON reads what MarshalJSON wrote.
func (a *Amount) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.Abs(value*float64(Unit)) >= math.MaxInt64 {
		return fmt.Errorf("%s is not an amount", text)
	}
	*a = AmountOf(value)
	return nil
}

// MiB is a size of memory or disk in the unit that Mesos counts.
type MiB int64

// Amount is the size as a scalar quantity.
func (m MiB) Amount() Amount { return Amount(m) * Unit }

// String uses the largest unit that divides the size.
func (m MiB) String() string {
	switch {
	case m != 0 && m%(1<<20) == 0:
		return fmt.Sprintf("%dTiB", m>>20)
	case m != 0 && m%(1<<10) == 0:
		return fmt.Sprintf("%dGiB", m>>10)
	}
	return fmt.Sprintf("%dMiB", int64(m))
}
