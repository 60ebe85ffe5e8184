package pullsecret

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestALoginIsMadeOutToNestlingsOwnRepositoriesAlone(t *testing.T) {
	for _, c := range []struct{ repository, auths, want string }{
		{"mirror.test/k8s/coredns", `{"mirror.test": 1, "other.test": 2}`, `{"mirror.test/k8s/coredns":1}`},
		{"mirror.test/k8s/coredns", `{"https://mirror.test/v2/": 1}`, `{"mirror.test/k8s/coredns":1}`},
		{"mirror.test/k8s/coredns", `{"mirror.test": 1, "mirror.test/k8s": 2, "mirror.test/apps": 3}`, `{"mirror.test/k8s/coredns":2}`},
		{"eu.mirror.test/coredns", `{"*.mirror.test": 1}`, `{"eu.mirror.test/coredns":1}`},
		{"a.eu.mirror.test/coredns", `{"*.mirror.test": 1}`, `{}`},
		{"mirror.test:5000/coredns", `{"mirror.test": 1, "mirror.test:5000": 2}`, `{"mirror.test:5000/coredns":2}`},
		{"company/nestling", `{"https://index.docker.io/v1/": 1}`, `{"docker.io/company/nestling":1}`},
		{"attacker.test/coredns", `{"mirror.test": 1}`, `{}`},
	} {
		for _, secret := range []corev1.Secret{
			{
				Type: corev1.SecretTypeDockerConfigJson,
				Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(`{"auths": ` + c.auths + `}`)},
			},
			{Type: corev1.SecretTypeDockercfg, Data: map[string][]byte{corev1.DockerConfigKey: []byte(c.auths)}},
		} {
			if got, err := json.Marshal(loginsOf(secret).only([]string{c.repository})); err != nil || string(got) != c.want {
				t.Errorf("%s with %s: got %s, %v; want %s", c.repository, c.auths, got, err, c.want)
			}
		}
	}
}
