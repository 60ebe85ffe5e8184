package apiconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/server/options/encryptionconfig"
	"k8s.io/apiserver/pkg/storage/value"
)

func TestTheManagerReadsWhatTheAPIServerStores(t *testing.T) {
	const keys = "{keys: [{name: one, secret: dGhpcyBrZXkgaXMgZm9yIHRlc3RzIGFuZCBubyBtb3I=}]}"
	g, resource, key := gomega.NewWithT(t), rbacv1.Resource("rolebindings"), value.DefaultContext("/registry/rolebindings/a/b")
	for _, listed := range []string{resource.String(), "*." + resource.Group, "*.*", "secrets"} {
		for _, provider := range []string{"aescbc: " + keys, "aesgcm: " + keys, "secretbox: " + keys, "identity: {}"} {
			checked, err := Encryption("the test", fmt.Appendf(nil, "{apiVersion: apiserver.config.k8s.io/v1, "+
				"kind: EncryptionConfiguration, resources: [{resources: [%q], providers: [{%s}]}]}", listed, provider))
			g.Expect(err).NotTo(gomega.HaveOccurred())
			file := filepath.Join(t.TempDir(), "encryption.json")
			g.Expect(os.WriteFile(file, checked, 0o600)).To(gomega.Succeed())
			config, err := encryptionconfig.LoadEncryptionConfig(t.Context(), file, false, "")
			g.Expect(err).NotTo(gomega.HaveOccurred())
			writer := encryptionconfig.StaticTransformers(config.Transformers).TransformerForResource(resource)
			stored, err := writer.TransformToStorage(t.Context(), []byte("object"), key)
			g.Expect(err).NotTo(gomega.HaveOccurred())

			reader, err := Transformer(checked, resource.String())
			g.Expect(err).NotTo(gomega.HaveOccurred())
			plain, _, err := reader.TransformFromStorage(t.Context(), stored, key)
			g.Expect(string(plain), err).To(gomega.Equal("object"), "%s with %s", listed, provider)
		}
	}
}
