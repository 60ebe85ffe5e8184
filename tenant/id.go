// Package tenant holds what the manager and the vn-agent must agree on: a tenant's ID, the names and
// marks of its host objects, and the agent's configuration. It is pure and imports nothing else of ours.
package tenant

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxStemLength = 16
	hashLength    = 12
	separator     = "--"
)

var (
	dashRuns   = regexp.MustCompile(`[.-]+`)
	idShape    = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*-[a-z2-7]{12}$`)
	endsInHash = regexp.MustCompile(`-[a-z2-7]{12}$`)
)

// ID names a tenant on its host. It never holds "--".
type ID string

// NewID returns the ID of the Cluster with this namespace and name.
func NewID(namespace, name string) ID {
	stem := dashRuns.ReplaceAllString(name, "-")
	return ID(cut(stem, maxStemLength) + "-" + Hash(namespace+"/"+name))
}

// ParseID reads an ID, such as the common name of an agent's certificate.
func ParseID(text string) (ID, error) {
	if len(text) > maxStemLength+1+hashLength || !idShape.MatchString(text) {
		return "", fmt.Errorf("%q is not a tenant ID, which looks like dev-k3x6q2mzt7ab", text)
	}
	return ID(text), nil
}

// Prefix starts the name of each of the tenant's host namespaces.
func (id ID) Prefix() string { return string(id) + separator }

// HostNamespace returns the host namespace that stands for one of the tenant's namespaces.
func (id ID) HostNamespace(namespace string) string {
	const limit = validation.DNS1123LabelMaxLength
	name := id.Prefix() + namespace
	// A name that only looks shortened is shortened too, or it could spell another namespace's.
	if len(name) < limit || len(name) == limit && !endsInHash.MatchString(name) {
		return name
	}
	return name[:limit-1-hashLength] + "-" + Hash(namespace)
}

// Hash returns twelve lower-case base32 characters of the SHA-256 of text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}

func cut(name string, length int) string {
	return strings.TrimRight(name[:min(len(name), length)], "-")
}
