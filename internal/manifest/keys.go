package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// refuseRepeatedKeys catches two objects that lack the "---" between them, of which a parser would keep
// only the second. Deeper repeats are left alone, as kubectl leaves them: published manifests have some.
func refuseRepeatedKeys(d document, position *Position) error {
	var root yaml.Node
	if yaml.Unmarshal(d.text, &root) != nil || len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode {
		return nil //nolint:nilerr // The document has been parsed already, by Kubernetes' own rules.
	}
	seen := map[string]bool{}
	for entries := root.Content[0].Content; len(entries) > 1; entries = entries[2:] {
		key := entries[0]
		if seen[key.Value] {
			position.Line = d.firstLine + key.Line - 1
			return fmt.Errorf("%q appears twice; put a line with --- between objects", key.Value)
		}
		seen[key.Value] = true
	}
	return nil
}
