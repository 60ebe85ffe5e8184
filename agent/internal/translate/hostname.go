package translate

import (
	"fmt"
	"slices"
)

// requireHostname refuses a name that the policy does not allow, or that another tenant or an API has.
func (t Tenant) requireHostname(field, name string) error {
	if slices.Contains(t.Limits.TakenHostnames, name) {
		return &Refusal{field, fmt.Sprintf("another cluster on the host has the name %q, or it leads to an API; choose another", name)}
	}
	return t.require(field, name, t.Limits.Hostnames)
}
