package integration

import (
	"fmt"

	"github.com/onsi/gomega"
)

// newShares offers a pull Secret, and to a real tenant also an ordinary one. An offer ends at once, even during a pause or a sleep.
func newShares(s *sequence) feature {
	platform, offered, password := newHome(s.home.t, ""), false, 0
	rotate := func() {
		password++
		platform.apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: '%d'}}", password)
	}
	platform.apply("{apiVersion: v1, kind: Secret, metadata: {name: registry}, type: kubernetes.io/dockerconfigjson, " +
		`stringData: {.dockerconfigjson: '{"auths": {"registry.test": {"auth": "YTpi"}}}'}}`)
	offer := func() {
		offered = true
		s.home.offer("secrets: [{namespace: %s, name: registry, usage: ImagePull}, "+
			"{namespace: %[1]s, name: login, targetNamespace: default}]", platform.namespace)
	}
	awaitPullSecret := func() {
		want := map[bool]string{true: "kubernetes.io/dockerconfigjson"}[offered]
		s.onHost().awaitOutput(want, "get", "secrets", "--field-selector=type=kubernetes.io/dockerconfigjson", "-o", "jsonpath={..type}")
	}
	check := func() {
		awaitPullSecret()
		switch {
		case s.store == "":
		case offered:
			s.Eventually(func() string { return s.secret("login", "password") }).Should(gomega.Equal(fmt.Sprint(password)))
		default:
			s.awaitGone("secret/login")
		}
	}
	rotate()
	offer()
	check()
	return feature{check: check, change: func() {
		s.oneOf(map[string]func(){
			"offer the share":   offer,
			"change its Secret": rotate,
			"withdraw the share": func() {
				offered = false
				s.home.delete("nestedshare/" + s.home.namespace)
				if !s.deleted[infra] && !s.deleted[controlPlane] {
					awaitPullSecret()
				}
			},
		})
	}}
}
