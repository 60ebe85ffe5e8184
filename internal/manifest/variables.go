package manifest

import (
	"fmt"
	"regexp"
)

var variable = regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)(:=([^}]*))?\}`)

// Expand fills in clusterctl's ${NAME} and ${NAME:=default}. The caller must have checked that the
// values are safe in YAML.
func Expand(template []byte, values map[string]string) (expanded []byte, err error) {
	expanded = variable.ReplaceAllFunc(template, func(match []byte) []byte {
		parts := variable.FindSubmatch(match)
		if value, set := values[string(parts[1])]; set {
			return []byte(value)
		}
		if len(parts[2]) == 0 {
			err = fmt.Errorf("the variable %s has no value", parts[1])
		}
		return parts[3]
	})
	return expanded, err
}
