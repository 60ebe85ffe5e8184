package shares

import (
	"encoding/json"
	"reflect"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"nestling.example/nestling/tenant"
)

// asStored returns a value with the defaults that an API server fills in before admission. One that gains none keeps its bytes,
// which are part of its kind's ID.
func asStored(content json.RawMessage, schema *props) json.RawMessage {
	filled := withDefaults(decode(content), schema)
	if !reflect.DeepEqual(filled, decode(content)) {
		content, _ = json.Marshal(filled) // It has come from JSON.
	}
	return content
}

func decode(content json.RawMessage) (value any) {
	_ = utiljson.Unmarshal(content, &value) // It comes from the host's API.
	return value
}

// withDefaults changes the value that it is given.
func withDefaults(value any, schema *props) any {
	switch typed := value.(type) {
	case map[string]any:
		for name, child := range schema.Properties {
			if _, isSet := typed[name]; !isSet && child.Default != nil {
				typed[name] = decode(child.Default.Raw)
			}
			withDefaults(typed[name], &child)
		}
		if others := schema.AdditionalProperties; others != nil && others.Schema != nil {
			for _, entry := range typed {
				withDefaults(entry, others.Schema)
			}
		}
	case []any:
		if items := childSchema(schema, tenant.Items); items != nil {
			for _, item := range typed {
				withDefaults(item, items)
			}
		}
	}
	return value
}
