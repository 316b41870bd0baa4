package sim

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the stories' transcripts anew")

// listing is where Mesos spells out a whole offer.
var listing = regexp.MustCompile(`(the task needs|\{).*(does not contain.*|…)`)

// TestStories plays each script in testdata under all the checkers. A line that
// starts with ">" is a statement, one with "#" a comment, and the indented rest
// is the transcript.
func TestStories(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/*/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(path, "testdata/"), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			told, failure := tell(t, string(text))
			if failure != nil {
				t.Fatalf("%v\n%s", failure, told)
			}
			if *update {
				if err := os.WriteFile(path, []byte(told), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if told != string(text) {
				t.Errorf("the transcript changed; if that is right, run `go test ./internal/sim -run TestStories -update` and read the diff:\n%s", told)
			}
		})
	}
}

func tell(t *testing.T, script string) (string, *Failure) {
	s := &story{sim: newSim(1, true), t: t}
	s.trace.detailed = false
	var told strings.Builder
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		told.WriteString(line)
		// What follows ">>" only sets the scene, so its transcript is left out.
		statement, spoken := strings.CutPrefix(line, "> ")
		if quiet, found := strings.CutPrefix(line, ">> "); found {
			statement = quiet
		} else if !spoken {
			continue
		}
		s.do(strings.TrimSpace(statement))
		for said := range strings.Lines(s.trace.String()) {
			if spoken || s.Failure != nil {
				told.WriteString("  " + listing.ReplaceAllString(said, "… does not contain …"))
			}
		}
		if s.trace.Reset(); s.Failure != nil {
			break
		}
	}
	return told.String(), s.Failure
}
