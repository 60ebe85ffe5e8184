package admission

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/manifest"
)

var components = sync.OnceValues(func() ([]manifest.Object, error) { return config.Components(config.Options{}) })

// Shipped returns the objects of the provider's manifests whose kind/name starts with this text.
func Shipped(t testing.TB, prefix string) (found []manifest.Object) {
	t.Helper()
	objects, err := components()
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range objects {
		if strings.HasPrefix(object.GetKind()+"/"+object.GetName(), prefix) {
			found = append(found, object)
		}
	}
	return found
}

// Prefixes for Shipped. All stands for the policies, their bindings and the webhooks.
const (
	All      = "Validating"
	Policies = "ValidatingAdmissionPolicy/"
	Pods     = Policies + "nestling-agent-pods"
	Webhooks = "ValidatingWebhookConfiguration/"
)

// Find returns the first group of each match in those objects, as fmt prints them. There must be a match.
func Find(t testing.TB, prefix, pattern string) (found []string) {
	t.Helper()
	for _, object := range Shipped(t, prefix) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(fmt.Sprint(object.Object), -1) {
			found = append(found, match[1])
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", prefix, pattern)
	}
	return found
}

// Repeats checks that Find gives all the wanted words and no other. A match may be a list of them.
func Repeats(t testing.TB, prefix, pattern string, want ...string) {
	t.Helper()
	words := regexp.MustCompile(`[^\s',]+`).FindAllString(strings.Join(Find(t, prefix, pattern), " "), -1)
	if inYAML, inGo := sets.New(words...), sets.New(want...); !inYAML.Equal(inGo) {
		t.Errorf("%s, at %s: only the manifests have %q, and only Go has %q",
			prefix, pattern, sets.List(inYAML.Difference(inGo)), sets.List(inGo.Difference(inYAML)))
	}
}
