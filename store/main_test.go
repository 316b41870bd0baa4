package store

import (
	"flag"
	"os"
	"testing"
)

// TestMain seeds the properties, unless -rapid.seed or RAPID_SEED does.
func TestMain(m *testing.M) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
