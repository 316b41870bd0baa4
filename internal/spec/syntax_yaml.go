package spec

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// yamlDocuments reads a text that is not JSON, for the reason given.
func (r *reader) yamlDocuments(text string, notJSON *jsonMistake) ([]*yaml.Node, bool) {
	roots, err := decodeYAML(text)
	switch {
	case err == nil:
		markBareTags(text, roots)
		return roots, true
	case notJSON.meant:
		r.report(notJSON.line, "%s", notJSON.message)
	default:
		line, message := explainYAML(text, err)
		r.report(line, "%s", message)
	}
	return nil, false
}

func decodeYAML(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// markBareTags restores the tag "!", which the library drops without a trace:
// `command: ! test -e lock` would run with its meaning reversed.
func markBareTags(text string, roots []*yaml.Node) {
	type position struct{ line, column int }
	marks := map[position]bool{}
	at := position{1, 1}
	for _, c := range text {
		if c == '!' {
			marks[at] = true
		}
		if at.column++; strings.ContainsRune("\n\u0085\u2028\u2029", c) {
			at = position{at.line + 1, 1}
		}
	}
	var mark func(nodes []*yaml.Node)
	mark = func(nodes []*yaml.Node) {
		for _, node := range nodes {
			if node.Kind == yaml.ScalarNode && node.Style&yaml.TaggedStyle == 0 && marks[position{node.Line, node.Column}] {
				node.Tag, node.Style = "!", node.Style|yaml.TaggedStyle
			}
			mark(node.Content)
		}
	}
	mark(roots)
}

// yamlAdvice rewords the library's errors, which are known only by their text.
var yamlAdvice = []struct {
	cause string
	// inCollection marks the errors whose line counts from 0 and is where the
	// enclosing mapping or list starts.
	inCollection bool
	message      string
}{
	{"expected key", true, "this line does not fit the ones above; line it up with its siblings, or quote the whole value if it starts with a quote or bracket"},
	{"expected '-' indicator", true, "this line does not fit the list above; start it with a dash, or line it up with its siblings"},
	{"expected ',' or ']'", true, "a list in [ ] is not closed, or lacks a comma; add the ] or the comma, or quote the value if it is text"},
	{"expected ',' or '}'", true, "a mapping in { } is not closed, or lacks a comma; add the } or the comma, and quote values that hold any of {}[],?"},
	{"expected node content", true, "a value is missing or starts with punctuation; close each bracket, and quote the value if it is text"},
	{"expected <document start>", true, "text follows the end of a document; line it up with the first key, or put --- between services"},
	{"incompatible YAML document", true, "this %YAML version is not supported; remove the line"},
	{"mapping values are not allowed", false, `a colon is out of place; quote a value that holds ": ", line keys up with their siblings, and put a space after each key's colon`},
	{"expected ':'", false, "this line is not a key and a value; write key: value, with a space after the colon"},
	{"block sequence entries", false, "a list starts in the middle of a line; put each dash on a line of its own, or quote the value"},
	{"cannot start any token", false, "a value starts with a character that YAML reserves; put the value in quotes"},
	{"alphabetic or numeric", false, "a value starts with * or &, which YAML reads as an alias or anchor; put the value in quotes"},
	{"end of stream", false, "a quote is never closed; add the closing quote"},
	{"document indicator", false, "a quote is never closed; add the closing quote"},
	{"escape", false, `a backslash in double quotes starts an escape that YAML lacks; write \\ for a backslash, or use single quotes`},
	{"exceeded max depth", false, tooDeep},
}

var (
	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`(?m)^ *(?:- *)?\t`)
)

// splitYAMLError returns an error's line, or 0 if it has none, and its cause.
func splitYAMLError(err error) (int, string) {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	return line, match[2]
}

func explainYAML(text string, err error) (int, string) {
	line, cause := splitYAMLError(err)
	if match := unknownAnchor.FindStringSubmatch(cause); match != nil {
		alias := "*" + match[1]
		return lineOf(text, strings.Index(text, alias)),
			fmt.Sprintf("the alias %s has no anchor above it; define the anchor first, or quote the value if it is text", quote(alias))
	}
	if strings.Contains(cause, "control characters") {
		return lineOf(text, strings.IndexFunc(text, forbiddenInYAML)),
			"this line has a control character; remove it, or write it as an escape in double quotes"
	}
	// After a plain value, the library blames that value's line for a tab.
	rest := fromLine(text, line)
	if tab := tabIndent.FindStringIndex(rest); tab != nil && (tab[0] == 0 || strings.Contains(cause, "tab character")) {
		return lineOf(text, len(text)-len(rest)+tab[0]), "this line is indented with a tab, which YAML forbids; indent with spaces"
	}

	message := fmt.Sprintf("this is not valid YAML (%s); check the indentation, and quote values that hold punctuation", cause)
	for _, advice := range yamlAdvice {
		if strings.Contains(cause, advice.cause) {
			if message = advice.message; advice.inCollection {
				line = lineInCollection(text, line+1, cause)
			}
			break
		}
	}
	line = min(max(line, 1), lineOf(text, len(text)-1))
	// A key with a false space after its colon fails only on the next line.
	for _, suspect := range []int{line, max(line-1, 1)} {
		content, _, _ := strings.Cut(lineAt(text, suspect), "#")
		if what := lookalike(content); what != "" {
			return suspect, "this line has " + what
		}
	}
	return line, message
}

// lineInCollection finds the line at fault in the collection that begins at
// start. The library names it only for a collection on the first line.
func lineInCollection(text string, start int, cause string) int {
	rest := fromLine(text, start)
	if _, err := decodeYAML(rest); err != nil {
		// An unclosed bracket is better shown where it opens.
		if line, again := splitYAMLError(err); again == cause && !strings.Contains(cause, "','") {
			return start + line
		}
	}
	return start
}

func forbiddenInYAML(c rune) bool {
	return unicode.IsControl(c) && c != '\t' && c != '\n' && c != '\u0085' || c == 0xFFFE || c == 0xFFFF
}

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }

func fromLine(text string, line int) string {
	for ; line > 1; line-- {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

func lineAt(text string, line int) string {
	content, _, _ := strings.Cut(fromLine(text, line), "\n")
	return content
}
