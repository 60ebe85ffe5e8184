package translate

import (
	"fmt"
	"slices"
)

// RequireHostname refuses a name that the policy does not allow, or that another tenant or an API has.
func (t Tenant) RequireHostname(field, name string) error {
	if slices.Contains(t.Limits.TakenHostnames, name) {
		return &Refusal{field, fmt.Sprintf("another cluster on the host has the name %q, or it leads to an API; choose another", name)}
	}
	return t.Require(field, name, t.Limits.Hostnames)
}
