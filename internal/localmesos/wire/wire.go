// Package wire reads and writes Mesos messages in the two encodings of the v1 HTTP APIs.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/gogo/protobuf/proto"
)

// Encoding is a media type that Mesos speaks.
type Encoding string

// The two encodings.
const (
	JSON     Encoding = "application/json"
	Protobuf Encoding = "application/x-protobuf"
)

// Negotiate picks the encoding that an Accept header allows, preferring JSON as Mesos does.
func Negotiate(accept string) (Encoding, bool) {
	if accept == "" {
		return JSON, true
	}
	for _, e := range []Encoding{JSON, Protobuf} {
		for option := range strings.SplitSeq(accept, ",") {
			media, _, _ := strings.Cut(option, ";")
			if media = strings.TrimSpace(media); media == string(e) || media == "*/*" || media == "application/*" {
				return e, true
			}
		}
	}
	return "", false
}

// Marshal encodes a message. Its JSON leaves out empty lists, as Mesos's does.
func (e Encoding) Marshal(message proto.Message) ([]byte, error) {
	if e == Protobuf {
		return proto.Marshal(message)
	}
	data, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	tree, err := parse(data)
	if err != nil {
		return nil, err
	}
	prune(tree)
	return json.Marshal(tree)
}

// Unmarshal decodes a call, event or response, and refuses one that lacks a required field.
func (e Encoding) Unmarshal(data []byte, message proto.Message) error {
	if e == Protobuf {
		return proto.Unmarshal(data, message)
	}
	if err := json.Unmarshal(data, message); err != nil {
		return err
	}
	tree, err := parse(data)
	if err != nil {
		return err
	}
	if top, _ := tree.(map[string]any); top["type"] == nil {
		return errors.New("the message has no type")
	}
	return checkRequired(tree, reflect.TypeOf(message))
}

func parse(data []byte) (tree any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // Nanoseconds do not survive a float64.
	err = decoder.Decode(&tree)
	return tree, err
}

func prune(tree any) {
	switch node := tree.(type) {
	case []any:
		for _, child := range node {
			prune(child)
		}
	case map[string]any:
		for name, child := range node {
			if list, isList := child.([]any); child == nil || isList && len(list) == 0 {
				delete(node, name)
			}
			prune(child)
		}
	}
}

// checkRequired does for JSON what the generated code does only for protobuf.
func checkRequired(tree any, t reflect.Type) error {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	switch node := tree.(type) {
	case []any:
		for _, child := range node {
			if err := checkRequired(child, t); err != nil {
				return err
			}
		}
	case map[string]any:
		if t.Kind() != reflect.Struct {
			return nil
		}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if node[name] == nil && strings.Contains(field.Tag.Get("protobuf"), ",req,") {
				return fmt.Errorf("%s is required", name)
			}
			if err := checkRequired(node[name], field.Type); err != nil {
				return fmt.Errorf("%s.%w", name, err)
			}
		}
	}
	return nil
}
