package integration

import (
	"fmt"

	"github.com/onsi/gomega"
)

// newAddons has a baseline with a namespace that the tenant uses, and two addons with one claim. Neither a policy nor a label
// deletes those claims, and the cluster ends with the addons that pick it.
func newAddons(s *sequence) feature {
	admin, enforced, colour := newHome(s.home.t, ""), false, "blue"
	enforce := func(on bool) {
		enforced = on
		addons := map[bool]string{true: "{name: tools, namespace: " + admin.namespace + "}"}[on]
		s.putPolicy("-baseline", "kubernetes.io/metadata.name", "enforce: {addons: ["+addons+"]}")
	}
	choose := func(next string) { colour = next; s.setLabel(capiCluster, "colour", next) }
	admin.setSource("tools", namespaceDocument("tools")+configMap("tools", "baseline", "v"))
	admin.apply("%s", addon("tools", "baseline: {}, manifests: [{configMapRef: {name: tools}}]"))
	for _, name := range []string{"blue", "green"} {
		s.home.setSource(name, claimDocument("default", "shared")+configMap("default", "colour", name))
		spec := fmt.Sprintf("clusterSelector: {matchLabels: {colour: %s}}, manifests: [{configMapRef: {name: %[1]s}}]", name)
		s.home.apply("%s", addon(name, spec))
	}
	enforce(true)
	choose(colour)
	s.in("tools").awaitExists("configmap/baseline")
	s.in("tools").bindClaim("mine", "")
	s.home.awaitInstalled(colour)
	claims := func() []string {
		return []string{
			s.home.in(s.id.HostNamespace("tools")).identity("persistentvolumeclaim/mine"),
			s.onHost().identity("persistentvolumeclaim/shared"),
		}
	}
	before := claims()
	return feature{
		change: func() {
			s.oneOf(map[string]func(){
				"enforce the baseline":      func() { enforce(true) },
				"drop the baseline":         func() { enforce(false) },
				"choose the addon blue":     func() { choose("blue") },
				"choose the addon green":    func() { choose("green") },
				"remove the addons' choice": func() { choose("null") },
			})
			s.home.Expect(claims()).To(gomega.Equal(before))
		},
		check: func() {
			if enforced {
				admin.awaitInstalled("tools")
				s.in("tools").awaitExists("configmap/baseline")
			}
			if colour != "null" {
				s.home.awaitInstalled(colour)
				s.await("configmap/colour", "{.data.k}", colour)
			}
			s.home.Expect(claims()).To(gomega.Equal(before))
			s.in("tools").delete("persistentvolumeclaim/mine")
			s.home.in(s.id.HostNamespace("tools")).awaitGone("persistentvolumeclaim/mine")
		},
	}
}
