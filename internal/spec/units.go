package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/berth/berth/reservations"
)

// The errors in this file continue a sentence that starts with the value.

var (
	// The bounds on digits keep exact arithmetic cheap.
	numberAndUnit = regexp.MustCompile(`^([+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][+-]?\d{1,2})?)[\t\p{Zs}]*([A-Za-z]*)$`)
	commaInNumber = regexp.MustCompile(`\d,\d`)
	groupedDigits = regexp.MustCompile(`\d[_'\p{Zs}]\d`)

	errComma    = errors.New("has a comma, which could mark decimals or thousands; write decimals with a point, and thousands with no separator")
	errGrouped  = errors.New("has a separator between its digits; write them together")
	errTooLarge = errors.New("is too large; check its digits and unit")
)

// splitNumber reads a decimal number exactly, and the unit after it.
func splitNumber(text string, malformed error) (*big.Rat, string, error) {
	if match := numberAndUnit.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		if number, ok := new(big.Rat).SetString(match[1]); ok {
			return number, match[2], nil
		}
	}
	switch {
	case commaInNumber.MatchString(text):
		return nil, "", errComma
	case groupedDigits.MatchString(text):
		return nil, "", errGrouped
	}
	return nil, "", malformed
}

func times(number *big.Rat, numerator, denominator int64) *big.Rat {
	return new(big.Rat).Mul(number, big.NewRat(numerator, denominator))
}

var (
	errNotNumber = errors.New("is not a number; write one like 2 or 0.5")
	errNotWhole  = errors.New("is not a whole number; write one like 3")
	errNotSize   = errors.New("is not a size; write one like 512MiB or 1.5GiB")
	errNotTime   = errors.New("is not a duration; write one like 30s, 5m, 72h or 7d")

	pointedThousands = regexp.MustCompile(`^[1-9]\d{0,2}\.000$`)
	sizeUnit         = regexp.MustCompile(`^(?:b|([kmgtp])i?b?)$`)
)

func parseWhole(text string) (int64, error) {
	number, unit, err := splitNumber(text, errNotWhole)
	switch {
	case err != nil:
		return 0, err
	case unit != "" || !number.IsInt():
		return 0, errNotWhole
	case pointedThousands.MatchString(text):
		return 0, errors.New("has a point, which could mark decimals or thousands; write only digits")
	case !number.Num().IsInt64():
		return 0, errTooLarge
	}
	return number.Num().Int64(), nil
}

func parseAmount(text string) (reservations.Amount, error) {
	number, unit, err := splitNumber(text, errNotNumber)
	if err != nil {
		return 0, err
	}
	thousandths := times(number, int64(reservations.Unit), 1)
	switch {
	case unit == "m" && number.IsInt() && number.Num().IsInt64():
		return 0, fmt.Errorf("has the unit m, which Mesos lacks; for thousandths, write %s", reservations.Amount(number.Num().Int64()))
	case unit != "":
		return 0, errors.New("has a unit; write a plain number, in the unit that the agents use")
	case !thousandths.IsInt():
		return 0, errors.New("is finer than the 0.001 that Mesos keeps; round it to three decimals")
	case !thousandths.Num().IsInt64():
		return 0, errTooLarge
	}
	return reservations.Amount(thousandths.Num().Int64()), nil
}

// bareSizeLimit is where a bare number is likelier to be bytes than MiB.
const bareSizeLimit = 10_000_000

// parseSize rounds away from zero, to whole MiB.
func parseSize(text string) (Size, error) {
	number, unit, err := splitNumber(text, errNotSize)
	if err != nil {
		return 0, err
	}
	switch match := sizeUnit.FindStringSubmatch(strings.ToLower(unit)); {
	case match != nil:
		number = times(number, 1<<(10*strings.IndexByte("bkmgtp", match[0][0])), 1<<20)
	case unit != "":
		return 0, errors.New("has an unknown unit; use MiB, GiB or TiB")
	case number.Cmp(big.NewRat(bareSizeLimit, 1)) >= 0:
		return 0, errors.New("looks like bytes, but a bare size is MiB; add a unit, such as B or GiB")
	case number.Sign() > 0 && number.Cmp(big.NewRat(1, 1)) < 0:
		return 0, errors.New("is less than 1MiB, since a bare size is MiB; add a unit, such as GiB")
	}
	whole := new(big.Int).Quo(number.Num(), number.Denom())
	if !number.IsInt() {
		whole.Add(whole, big.NewInt(int64(number.Sign())))
	}
	if !whole.IsInt64() {
		return 0, errTooLarge
	}
	return Size(whole.Int64()), nil
}

// String uses the largest unit that divides the size.
func (s Size) String() string { return reservations.MiB(s).String() }

const day = 24 * time.Hour

var (
	spaceAtUnit = regexp.MustCompile(`(\d)\p{Zs}+([a-z])|([dhms])\p{Zs}+(\d)`)
	leadingDays = regexp.MustCompile(`^([+-]?\d*\.?\d+)d(\d.*[hms])?$`)
)

// parseDuration is time.ParseDuration, with days and with spaces at units.
func parseDuration(text string) (Duration, error) {
	if _, unit, err := splitNumber(text, errNotTime); err == nil && unit == "" {
		return 0, fmt.Errorf("has no unit; add s, m, h or d, as in %ss", strings.TrimSpace(text))
	} else if errors.Is(err, errComma) {
		return 0, err
	}
	// Twice, because a one-letter unit can have a space on each side.
	for range 2 {
		text = spaceAtUnit.ReplaceAllString(strings.TrimSpace(text), "$1$2$3$4")
	}
	var days time.Duration
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		hours, err := time.ParseDuration(match[1] + "h")
		if err != nil || hours.Abs() > math.MaxInt64/24 {
			return 0, errTooLarge
		}
		days, text = 24*hours, cmp.Or(match[2], "0s")
	}
	rest, err := time.ParseDuration(text)
	switch {
	case err != nil:
		return 0, errNotTime
	case rest > math.MaxInt64-days.Abs():
		return 0, errTooLarge
	case days < 0:
		rest = -rest
	}
	return Duration(days + rest), nil
}

// String leaves out the parts that are zero: 30s, 1h30m, 7d.
func (d Duration) String() string {
	span := time.Duration(d)
	switch {
	case span == 0:
	case span%day == 0:
		return fmt.Sprintf("%dd", span/day)
	case span%time.Hour == 0:
		return strings.TrimSuffix(span.String(), "0m0s")
	case span%time.Minute == 0:
		return strings.TrimSuffix(span.String(), "0s")
	}
	return span.String()
}
