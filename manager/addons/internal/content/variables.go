package content

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/tenant"
)

var variable = regexp.MustCompile(`\$?\$\(cluster\.[^()\s]*\)`)

// substitution replaces variables in what has been parsed, so that a value is only ever text inside a string.
type substitution struct {
	cluster metav1.Object
	// used has each value that was put in, and unknown the first variable that has none.
	used    []string
	unknown string
}

func (s *substitution) inText(text string) string {
	return variable.ReplaceAllStringFunc(text, func(written string) (value string) {
		name := strings.TrimSuffix(strings.TrimPrefix(written, "$(cluster."), ")")
		switch label, isLabel := strings.CutPrefix(name, "labels."); {
		case strings.HasPrefix(written, "$$"):
			return written[1:]
		case name == "name":
			value = s.cluster.GetName()
		case name == "namespace":
			value = s.cluster.GetNamespace()
		case isLabel:
			value = s.cluster.GetLabels()[label]
		default:
			s.unknown = cmp.Or(s.unknown, written)
		}
		s.used = append(s.used, value)
		return value
	})
}

// in returns a copy of a JSON value.
func (s *substitution) in(value any) any {
	switch typed := value.(type) {
	case string:
		return s.inText(typed)
	case []any:
		items := make([]any, len(typed))
		for i, item := range typed {
			items[i] = s.in(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(typed))
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			fields[name] = s.in(typed[name])
		}
		return fields
	}
	return value
}

func (s *substitution) inObject(source Object) Object {
	source.Unstructured = &unstructured.Unstructured{Object: s.in(source.Object.Object).(map[string]any)}
	if data, _ := source.Object.Object["data"].(map[string]any); isSecret(source.Unstructured) {
		for _, key := range slices.Sorted(maps.Keys(data)) {
			encoded, _ := data[key].(string)
			if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil && variable.Match(plain) {
				data[key] = base64.StdEncoding.EncodeToString([]byte(s.inText(string(plain))))
			}
		}
	}
	return source
}

func (s *substitution) inValues(document json.RawMessage) json.RawMessage {
	var values any
	if utiljson.Unmarshal(document, &values) != nil {
		return document // There are none.
	}
	replaced, _ := json.Marshal(s.in(values)) // It was JSON.
	return replaced
}

// For returns the content with one cluster's values for its variables. Its revisions change with the values that it has used.
func (c *Content) For(cluster metav1.Object) (*Content, error) {
	if !c.hasVariables {
		return c, nil
	}
	own, s := *c, &substitution{cluster: cluster}
	revised := func(revision string) string { return tenant.Hash(strings.Join(append(s.used, revision), "\x00")) }
	if c.Chart != nil {
		chart := *c.Chart.Chart
		chart.Values, chart.SecretValues = s.inValues(chart.Values), slices.Clone(chart.SecretValues)
		for i, document := range chart.SecretValues {
			chart.SecretValues[i] = s.inValues(document)
		}
		own.Chart = &helm.Task{Release: c.Chart.Release, Chart: &chart, Revision: revised(c.Chart.Revision)}
	}
	own.Objects = slices.Clone(c.Objects)
	for i := c.copies; i < len(own.Objects); i++ {
		own.Objects[i] = s.inObject(own.Objects[i])
	}
	own.Revision, own.SourceRevision = revised(c.Revision), c.Revision
	if s.unknown != "" {
		return nil, invalidSource("%s is no variable; use $(cluster.name), $(cluster.namespace) or $(cluster.labels.KEY), "+
			"or write $%[1]s for the text itself", s.unknown)
	}
	return &own, nil
}
