package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Invalid is the error for a file that cannot be applied.
type Invalid struct {
	// Problems are in line order. Past MaxProblems, a last one says so.
	Problems []Problem `json:"problems"`
}

// Error prints one problem on each line.
func (e *Invalid) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// Problem is one mistake in a file.
type Problem struct {
	File string `json:"file"`
	Line int    `json:"line"` // from 1
	// Message is "what is wrong; the fix", and safe to print on a terminal.
	Message string `json:"message"`
}

// String prints the problem as file:line: message.
func (p Problem) String() string {
	file := p.File
	if strings.ContainsFunc(file, func(c rune) bool { return !strconv.IsPrint(c) }) {
		file = strconv.Quote(file)
	}
	return fmt.Sprintf("%s:%d: %s", file, p.Line, p.Message)
}

// reader collects a file's problems. Its methods report a bad value and carry
// on with whatever they have, so their results count only if none was reported.
type reader struct {
	file     string
	problems []Problem
}

func (r *reader) report(line int, format string, args ...any) {
	if r.full() {
		return
	}
	// A mistake under an anchor is met again at every alias.
	problem := Problem{File: r.file, Line: line, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}

func (r *reader) full() bool { return len(r.problems) > MaxProblems }

func (r *reader) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if r.full() {
		r.problems[MaxProblems].Message = fmt.Sprintf("there are more than %d problems; fix those above and try again", MaxProblems)
	}
	return &Invalid{Problems: r.problems}
}

// quote makes a user's text short and safe to print.
func quote(text string) string {
	const keep = 70
	if len(text) > keep {
		return strconv.Quote(strings.ToValidUTF8(text[:keep], "")) + "..."
	}
	return strconv.Quote(text)
}
