package spec

import (
	"strings"
	"testing"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]string{
		"512": "512MiB", "512M": "512MiB", "512m": "512MiB", "512 MiB": "512MiB", "512\u00a0MB": "512MiB",
		"0.5Gi": "512MiB", ".5g": "512MiB", "1gb": "1GiB", "1024.0": "1GiB", "1e3": "1000MiB", "2TB": "2TiB",
		"0.1GiB": "103MiB", "1.5": "2MiB", "1KiB": "1MiB", "1073741824B": "1GiB", "1048577 b": "2MiB", "0": "0MiB",
		"9999999": "9999999MiB",

		"10000000": "looks like bytes", "0.5": "is less than 1MiB", "1,024": "has a comma", "1 024 MiB": "has a separator",
		"1Gbit": "has an unknown unit", "big": "is not a size", "": "is not a size", "0x10": "is not a size", "1e30P": "is too large",
	} {
		size, err := parseSize(text)
		if err == nil && size.String() != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %s", text, size, err, want)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"30s": "30s", "30 s": "30s", "0s": "0s", "0d": "0s", "250ms": "250ms", "90s": "1m30s", "600s": "10m", "1.5h": "1h30m",
		"10h": "10h", "72h": "3d", "7d": "7d", "0.5d": "12h", "1d12h": "36h", "1 d 2 h 3 m": "26h3m", "-1d12h": "-36h",

		"30": "has no unit", "0": "has no unit", "1,5h": "has a comma", "1M": "is not a duration", "1w": "is not a duration",
		"1d5": "is not a duration", "1d-5h": "is not a duration", "1 0s": "is not a duration", "1.2.3d": "is not a duration",
		"999999d": "is too large", "106751d2562047h": "is too large",
	} {
		duration, err := parseDuration(text)
		if err == nil && duration.String() != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %s", text, duration, err, want)
		}
	}
}
