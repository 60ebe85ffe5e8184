package helm

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Task is what the manager asks of one Job.
type Task struct {
	Addon      string  `json:"addon"`
	Kubeconfig []byte  `json:"kubeconfig"`
	Release    Release `json:"release"`
	// Chart is nil to uninstall.
	Chart *Chart `json:"chart,omitempty"`
	// Revision stands for the chart and its values.
	Revision string `json:"revision,omitempty"`
}

// Chart is a chart with its values.
type Chart struct {
	Repository   string            `json:"repository"`
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Username     string            `json:"username,omitempty"`
	Password     string            `json:"password,omitempty"`
	CA           []byte            `json:"ca,omitempty"`
	Values       json.RawMessage   `json:"values,omitempty"`
	SecretValues []json.RawMessage `json:"secretValues,omitempty"`
}

func (t Task) description() string { return "Managed by Nestling, revision " + t.Revision }

func (c *Chart) values() (map[string]any, error) {
	merged := map[string]any{}
	for _, document := range append([]json.RawMessage{c.Values}, c.SecretValues...) {
		var values map[string]any
		if len(document) > 0 {
			if err := json.Unmarshal(document, &values); err != nil {
				return nil, err
			}
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

// Shorter values would garble a message, and are no secrets worth the name.
const minSecretLength = 4

// redact removes the chart's secret values from a message. Templates and the cluster both quote them.
func (c *Chart) redact(message string) string {
	if c == nil {
		return message
	}
	secrets := []string{c.Password}
	for _, document := range c.SecretValues {
		var values any
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		_ = decoder.Decode(&values)
		secrets = append(secrets, scalars(values)...)
	}
	var spellings []string
	for _, secret := range secrets {
		spellings = append(spellings, secret, strings.Trim(strconv.Quote(secret), `"`))
		spellings = append(spellings, strings.Split(secret, "\n")...)
		if len(secret) >= minSecretLength {
			spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(secret)))
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, spelling := range spellings {
		if len(spelling) >= minSecretLength {
			message = strings.ReplaceAll(message, spelling, "***")
		}
	}
	return message
}

func scalars(value any) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			found = append(found, scalars(child)...)
		}
	case []any:
		for _, child := range value {
			found = append(found, scalars(child)...)
		}
	case string:
		found = append(found, value)
	case json.Number:
		found = append(found, value.String())
	}
	return found
}
