// Package seeded makes the property tests of a package repeatable.
package seeded

import (
	"flag"
	"os"
	"testing"
)

// Main runs the tests with a fixed seed, unless -rapid.seed or RAPID_SEED gives one.
func Main(m *testing.M) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
