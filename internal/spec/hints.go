package spec

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// closest returns the known word that a misspelt one is nearest to, or "".
func closest(word string, known []string) string {
	// Far longer than any known word, and comparing it would be slow.
	if len(word) > 2*MaxNameLength {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", 3
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		if distance > 1 && anagrams(word, lower) {
			distance = 1
		}
		if distance < least && 2*distance < len(candidate) {
			best, least = candidate, distance
		}
	}
	return best
}

// anagrams catches swapped letters, which cost two edits for one slip.
func anagrams(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// choices is the fix for a word that is none of the known ones.
func choices(word string, known []string) string {
	if match := closest(word, known); match != "" {
		return fmt.Sprintf("did you mean %q?", match)
	}
	if len(known) == 1 {
		return "use " + known[0]
	}
	last := len(known) - 1
	return fmt.Sprintf("use %s or %s", strings.Join(known[:last], ", "), known[last])
}

// lookalike describes, with its fix, the first character that a word processor
// or web page may have put in place of plain punctuation. Without one it is "".
func lookalike(text string) string {
	for _, c := range text {
		switch {
		case c <= unicode.MaxASCII:
		case strings.ContainsRune("‘’‚“”„", c):
			return fmt.Sprintf("a curly quote (%U); type a straight one", c)
		case strings.ContainsRune("–—−", c):
			return fmt.Sprintf("a typographic dash (%U); type a hyphen", c)
		case unicode.Is(unicode.Zs, c):
			return fmt.Sprintf("a no-break or wide space (%U); type a plain space", c)
		case unicode.Is(unicode.Cf, c):
			return fmt.Sprintf("an invisible character (%U); delete it", c)
		}
	}
	return ""
}

// keyAdvice is for keys that are spelt well but belong elsewhere, or to
// another scheduler's files.
var keyAdvice = map[string]string{
	"services":    "write each service at the top level, as a list or with --- between them",
	"cpus":        "put it under resources",
	"memory":      "put it under resources",
	"disk":        "put it under resources",
	"gpus":        "put it under resources",
	"mem":         "write memory, under resources",
	"id":          `did you mean "name"?`,
	"cmd":         `did you mean "command"?`,
	"args":        "put the arguments in command",
	"replicas":    `did you mean "instances"?`,
	"count":       `did you mean "instances"?`,
	"environment": `did you mean "env"?`,
	"constraints": `did you mean "placement"?`,
	"readiness":   `did you mean "ready"?`,
	"healthcheck": `did you mean "health"?`,
	"retention":   `did you mean "retain"?`,
}
