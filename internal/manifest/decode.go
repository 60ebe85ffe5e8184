// Package manifest reads Kubernetes objects from the files that people write.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// The limits of one file.
const (
	MaxBytes = 16 << 20
	MaxDepth = 100
)

// Object is an object with the place where it was written.
type Object struct {
	*unstructured.Unstructured
	Position Position
}

// Position is a place in a source. Documents and lines count from 1.
type Position struct {
	Source         string
	Document, Line int
}

func (p Position) String() string {
	if p.Document == 0 {
		return p.Source
	}
	return fmt.Sprintf("%s, document %d, line %d", p.Source, p.Document, p.Line)
}

var (
	documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	parserLine     = regexp.MustCompile(`(?s)^.*?line (\d+): `)
	// The parser quotes values in some complaints, and a value may be a secret.
	quotedValue = regexp.MustCompile("(?s)`.*`|'[^']{2,}'|(key|value): .*")
)

// Decode reads YAML or JSON, in UTF-8 or with a byte order mark. It skips empty documents and opens Lists.
func Decode(source string, data []byte) (objects []Object, err error) {
	err = eachDocument(source, data, func(value any, position Position) (err error) {
		objects, err = collect(objects, value, position)
		return err
	})
	return objects, err
}

// DecodeValues reads a file of maps, such as Helm values, in the same way, and returns each of its documents as JSON.
func DecodeValues(source string, data []byte) (documents []json.RawMessage, err error) {
	err = eachDocument(source, data, func(value any, _ Position) error {
		if _, isMap := value.(map[string]any); !isMap && value != nil {
			return errors.New("not a map of keys and values")
		}
		encoded, err := json.Marshal(value)
		documents = append(documents, encoded)
		return err
	})
	return documents, err
}

func eachDocument(source string, data []byte, visit func(any, Position) error) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("%s is larger than %d MiB; split it", source, MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return fmt.Errorf("%s is not text: %w", source, err)
	}
	for i, document := range split(text) {
		position := Position{source, i + 1, document.contentLine}
		value, err := document.parse(&position)
		if err == nil {
			err = visit(value, position)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", position, err)
		}
	}
	return nil
}

// Unstructured drops the objects' positions.
func Unstructured(objects []Object) []*unstructured.Unstructured {
	bare := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		bare[i] = object.Unstructured
	}
	return bare
}

type document struct {
	text                   []byte
	firstLine, contentLine int
}

// split returns the documents that hold more than comments.
func split(text []byte) []document {
	var documents []document
	current, number := document{firstLine: 1}, 0
	for line := range bytes.Lines(text) {
		number++
		if documentMarker.Match(line) {
			documents = append(documents, current.parts()...)
			current, line = document{firstLine: number}, line[len("---"):]
		}
		if content := bytes.TrimSpace(line); current.contentLine == 0 && (len(content) == 0 || content[0] == '#' || content[0] == '%') {
			line = []byte("\n")
		} else if current.contentLine == 0 {
			current.contentLine = number
		}
		current.text = append(current.text, line...)
	}
	return append(documents, current.parts()...)
}

// parts splits JSON values that follow one another without a separator, as jq and kubectl print them.
func (d document) parts() []document {
	if d.contentLine == 0 {
		return nil
	}
	var parts []document
	decoder, line, counted := json.NewDecoder(bytes.NewReader(d.text)), d.firstLine, 0
	for len(bytes.TrimSpace(d.text[decoder.InputOffset():])) > 0 {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			if len(parts) == 0 || parts[0].text[0] != '{' {
				return []document{d}
			}
			rest := d.text[decoder.InputOffset():]
			line += bytes.Count(d.text[counted:decoder.InputOffset()], []byte("\n"))
			return append(parts, document{rest, line, line})
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(d.text[counted:start], []byte("\n")), start
		parts = append(parts, document{value, line, line})
	}
	return parts
}

// parse moves the position to the line that the parser complains about.
func (d document) parse(position *Position) (value any, err error) {
	content := d.text
	if !json.Valid(content) {
		if content, err = yaml.YAMLToJSON(d.text); err != nil {
			complaint := strings.TrimPrefix(err.Error(), "yaml: ")
			if match := parserLine.FindStringSubmatch(complaint); match != nil {
				line, _ := strconv.Atoi(match[1])
				position.Line, complaint = d.firstLine+line-1, complaint[len(match[0]):]
			}
			return nil, errors.New("not valid YAML: " + quotedValue.ReplaceAllString(complaint, "…"))
		}
		if err := refuseRepeatedKeys(d, position); err != nil {
			return nil, err
		}
	}
	if utiljson.Unmarshal(content, &value) != nil || tooDeep(value, MaxDepth) {
		return nil, fmt.Errorf("nested deeper than %d levels, or holds a number out of range", MaxDepth)
	}
	return value, nil
}

func tooDeep(value any, levels int) bool {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			children = append(children, child)
		}
	case []any:
		children = value
	default:
		return false
	}
	for _, child := range children {
		if levels == 0 || tooDeep(child, levels-1) {
			return true
		}
	}
	return false
}

func collect(objects []Object, value any, position Position) (_ []Object, err error) {
	switch value := value.(type) {
	case nil:
		return objects, nil
	case []any:
		for _, item := range value {
			if objects, err = collect(objects, item, position); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		object := &unstructured.Unstructured{Object: value}
		if items, isList := value["items"]; isList && strings.HasSuffix(object.GetKind(), "List") && object.GetName() == "" {
			return collect(objects, items, position)
		}
		return append(objects, Object{object, position}), validate(object)
	}
	return nil, errors.New("not a Kubernetes object; it needs apiVersion, kind and metadata.name")
}

func validate(object *unstructured.Unstructured) error {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if text, _, _ := unstructured.NestedString(object.Object, path...); text == "" {
			return fmt.Errorf("%s is missing or is not a string; set it, in quotes if it looks like a number", strings.Join(path, "."))
		}
	}
	// Unstructured would silently read each of these as empty.
	if _, _, err := unstructured.NestedString(object.Object, "metadata", "namespace"); err != nil && object.Object["metadata"].(map[string]any)["namespace"] != nil {
		return errors.New("metadata.namespace is not a string; put it in quotes")
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", field); err != nil {
			return fmt.Errorf("metadata.%s must map strings to strings; put numbers, true and false in quotes", field)
		}
	}
	return nil
}
