package integration

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

// setKeys writes an EncryptionConfiguration, and has the manager read it now.
func (c cluster) setKeys(names ...string) {
	c.t.Helper()
	var keys []string
	for _, name := range names {
		keys = append(keys, fmt.Sprintf("{name: %s, secret: %s}", name, base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%32s", name))))
	}
	file := "{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, " +
		"resources: [{resources: [secrets], providers: [{secretbox: {keys: [" + strings.Join(keys, ", ") + "]}}]}]}"
	c.apply("{apiVersion: v1, kind: Secret, metadata: {name: keys, labels: {cluster.x-k8s.io/cluster-name: dev}}, "+
		"stringData: {file: %q}}", file)
	if c.exists(controlPlane) {
		c.patch(controlPlane, "{metadata: {annotations: {look: %s}}}", unique("now"))
	}
}

func TestAnEncryptionKeyCannotBeDroppedWhileDataNeedsIt(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.setKeys("old")
	dev := home.declare("", "apiServer: {encryption: {secretKeyRef: {name: keys, key: file}}}").open()
	dev.apply("{apiVersion: v1, kind: Secret, metadata: {name: note}, stringData: {a: b}}")
	copied := home.get("secret/dev-inputs", "{.data}")

	home.setKeys("new")
	home.awaitCondition(controlPlane, "InputsAvailable", `it lacks the key "old", with which the API server writes`)
	home.Expect(home.get("secret/dev-inputs", "{.data}")).To(gomega.Equal(copied))

	home.setKeys("new", "old")
	home.awaitCondition(controlPlane, "InputsAvailable", "True/")
	home.setKeys("new")
	home.awaitCondition(controlPlane, "InputsAvailable", `it lacks the key "old", which /registry/secrets/default/note still needs`)

	dev.Eventually(func() error {
		return dev.tryApply("{apiVersion: v1, kind: Secret, metadata: {name: note}, stringData: {a: c}}")
	}).Should(gomega.Succeed())
	home.setKeys("new")
	home.awaitCondition(controlPlane, "InputsAvailable", "True/")

	t.Log("nor by a NestedControlPlane that is made again without it")
	copied = home.get("secret/dev-inputs", "{.data}")
	home.delete(controlPlane)
	home.awaitGone(controlPlane)
	home.putControlPlane("")
	home.awaitCondition(controlPlane, "InputsAvailable", "spec.apiServer.encryption: it is missing")
	home.Expect(home.get("secret/dev-inputs", "{.data}")).To(gomega.Equal(copied))
	dev.await("secret/note", "{.data.a}", "Yw==")
}
