package spec

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads the services of a YAML or JSON file, in file order. The name is
// used only in messages. An error is always an *Invalid, and comes with no
// services.
//
// The result is canonical: defaults are filled in and empty collections are
// nil, so files that mean the same give deeply equal services.
func Parse(filename string, text []byte) ([]Service, error) {
	r := &reader{file: filename}
	services := r.services(r.documents(text))
	if len(services) == 0 && len(r.problems) == 0 {
		r.report(1, "the file declares no service; write at least a name and a command")
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return services, nil
}

// documents returns the root of each document, once all are safe to walk.
func (r *reader) documents(raw []byte) []*yaml.Node {
	if len(raw) > MaxFileSize {
		r.report(1, "the file is larger than %d MiB; split it into several", MaxFileSize>>20)
		return nil
	}
	text, ok := r.decode(raw)
	if !ok {
		return nil
	}
	// The YAML library refuses some valid JSON (\/, surrogate pairs, values
	// back to back), so JSON has the first turn.
	roots, mistake := jsonDocuments(text)
	if mistake != nil {
		if roots, ok = r.yamlDocuments(text, mistake); !ok {
			return nil
		}
	}
	budget := maxExpanded
	for _, root := range roots {
		if !r.bounded(root, 0, &budget) {
			return nil
		}
	}
	return roots
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (r *reader) decode(raw []byte) (string, bool) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		r.report(1, "the file is not text (%v); save it as UTF-8", err)
		return "", false
	}
	text := newlines.Replace(string(decoded))
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			r.report(number, "the text is not UTF-8; save the file as UTF-8")
			return "", false
		}
	}
	return text, true
}

// bounded walks a tree with its aliases written out and stops at the first
// limit, so that nothing after it meets a cycle or an alias bomb.
func (r *reader) bounded(node *yaml.Node, depth int, budget *int) bool {
	if depth > maxDepth {
		r.report(node.Line, "%s", tooDeep)
		return false
	}
	if *budget -= nodeCost + len(node.Value); *budget < 0 {
		r.report(node.Line, "the file is too large once its aliases are written out; use fewer aliases, or split the file")
		return false
	}
	if node.Kind == yaml.AliasNode {
		return r.bounded(node.Alias, depth+1, budget)
	}
	for _, child := range node.Content {
		if !r.bounded(child, depth+1, budget) {
			return false
		}
	}
	return true
}

const tooDeep = "values are nested too deeply; close each bracket, and keep an alias outside its own anchor"

func (r *reader) services(roots []*yaml.Node) []Service {
	var declared []*yaml.Node
	for _, root := range roots {
		if target := resolve(root); target.Kind == yaml.SequenceNode {
			declared = append(declared, target.Content...)
		} else if !isNull(target) {
			declared = append(declared, root)
		}
	}
	if len(declared) > MaxServices {
		r.report(declared[MaxServices].Line, "the file has more than %d services; split it into several", MaxServices)
		return nil
	}
	var services []Service
	names := firstLines{}
	for _, node := range declared {
		if r.full() {
			break
		}
		services = append(services, r.service(field{node: resolve(node), line: node.Line}, names))
	}
	return services
}
