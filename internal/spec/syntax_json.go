package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonMistake says why a text is not JSON.
type jsonMistake struct {
	line    int
	message string
	// meant is whether the failed value opens as JSON does. If the text is no
	// YAML either, that decides which of the two errors helps.
	meant bool
}

var (
	jsonGap     = regexp.MustCompile(`^(?:[ \t\n]|(?m:^---[ \t]*$))*`)
	jsonOpening = regexp.MustCompile(`^(?:\[\s*)?\{\s*["/]`)
)

// jsonDocuments reads objects and arrays, back to back or between --- lines,
// into the tree that the YAML library would make.
func jsonDocuments(text string) ([]*yaml.Node, *jsonMistake) {
	var roots []*yaml.Node
	for line := 1; ; {
		gap := jsonGap.FindString(text)
		line += strings.Count(gap, "\n")
		if text = text[len(gap):]; text == "" {
			return roots, nil
		}
		if strings.HasPrefix(text, "//") || strings.HasPrefix(text, "/*") {
			return nil, &jsonMistake{line: line, message: pastedCause(text[:2]), meant: true}
		}
		if text[0] != '{' && text[0] != '[' {
			return nil, &jsonMistake{}
		}
		// Unlike Token, Decode bounds the depth and says exactly where it failed.
		var raw json.RawMessage
		if err := json.NewDecoder(strings.NewReader(text)).Decode(&raw); err != nil {
			return nil, explainJSON(text, line, err)
		}
		tree := jsonTree{text: text[:len(raw)], line: line}
		tree.tokens = json.NewDecoder(strings.NewReader(tree.text))
		tree.tokens.UseNumber()
		root, err := tree.next()
		if err != nil {
			return nil, explainJSON(text, line, err)
		}
		roots, line, text = append(roots, root), tree.line, text[len(raw):]
	}
}

func explainJSON(text string, line int, err error) *jsonMistake {
	mistake := &jsonMistake{line: line, meant: jsonOpening.MatchString(text)}
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		mistake.message = "the JSON that starts here never ends; close each quote and bracket"
		return mistake
	}
	at := max(int(syntax.Offset)-1, 0)
	mistake.line += strings.Count(text[:at], "\n")
	mistake.message = fmt.Sprintf("this is not valid JSON (%v); check the commas, quotes and brackets here and on the line before", err)
	if strings.Contains(err.Error(), "exceeded max depth") {
		mistake.message = tooDeep
	} else if pasted := pastedCause(lineAt(text[at:], 1)); pasted != "" {
		mistake.message = pasted
	}
	return mistake
}

// jsonTree builds nodes from the tokens of one valid value.
type jsonTree struct {
	tokens *json.Decoder
	text   string
	offset int // the end of the last token
	line   int // of offset
}

func (t *jsonTree) next() (*yaml.Node, error) {
	token, err := t.tokens.Token()
	if err != nil {
		return nil, err
	}
	end := int(t.tokens.InputOffset())
	t.line += strings.Count(t.text[t.offset:end], "\n")
	t.offset = end

	node := &yaml.Node{Kind: yaml.ScalarNode, Line: t.line}
	switch token := token.(type) {
	case nil:
		node.Tag, node.Value = nullTag, "null"
	case string:
		node.Style, node.Value = yaml.DoubleQuotedStyle, token
	case json.Delim:
		switch token {
		case '{':
			return t.collection(node, yaml.MappingNode)
		case '[':
			return t.collection(node, yaml.SequenceNode)
		}
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (t *jsonTree) collection(node *yaml.Node, kind yaml.Kind) (*yaml.Node, error) {
	node.Kind = kind
	for t.tokens.More() {
		child, err := t.next()
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err := t.next() // the closing bracket
	return node, err
}
