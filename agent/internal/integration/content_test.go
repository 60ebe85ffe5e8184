package integration

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
)

func TestTheAgentCachesNoContentAndReadsTheLatest(t *testing.T) {
	g, config := gomega.NewWithT(t), startAPIServer(t)
	g.SetDefaultEventuallyTimeout(patience)
	api := kubernetes.NewForConfigOrDie(config)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	const space, name = metav1.NamespaceDefault, "large"
	applied := metav1.ObjectMeta{Name: name}
	metav1.SetMetaDataAnnotation(&applied, corev1.LastAppliedConfigAnnotation, strings.Repeat("x", 100_000))
	metav1.SetMetaDataAnnotation(&applied, "kapp.k14s.io/original", strings.Repeat("x", 100_000))
	content := map[string][]byte{"key": bytes.Repeat([]byte("x"), 900_000)}
	secrets, configMaps := api.CoreV1().Secrets(space), api.CoreV1().ConfigMaps(space)
	g.Expect(secrets.Create(ctx, &corev1.Secret{ObjectMeta: applied, Data: content}, metav1.CreateOptions{})).NotTo(gomega.BeNil())
	g.Expect(configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: applied, BinaryData: content}, metav1.CreateOptions{})).
		NotTo(gomega.BeNil())

	const short = `{"stringData": {"password": "short"}}`
	tiny := &corev1.Secret{StringData: map[string]string{"password": "short"}, ObjectMeta: metav1.ObjectMeta{
		Name: "tiny", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: short, "team": "a"},
	}}
	stored, err := secrets.Create(ctx, tiny, metav1.CreateOptions{})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(stored.ManagedFields).NotTo(gomega.BeEmpty())

	factory := informers.NewSharedInformerFactory(api, 0)
	shared := &kinds.Shared{TenantClient: api, HostNamespaces: hostcache.NewNamespaces("dev", api.CoreV1().Namespaces(), nil)}
	core := kinds.NewCore(shared, factory, metadata.NewForConfigOrDie(config), api)
	factory.StartWithContext(ctx)
	factory.WaitForCacheSyncWithContext(ctx)
	g.Expect([]int{core.Secrets.InTenant.Get(space, name).Size(), core.ConfigMaps.InTenant.Get(space, name).Size()}).
		To(gomega.HaveEach(gomega.And(gomega.BeNumerically(">", 0), gomega.BeNumerically("<", 1000))), "the cached bytes")
	g.Expect(core.Secrets.InTenant.Get(space, tiny.Name)).To(gomega.Equal(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: space, Name: tiny.Name, UID: stored.UID, ResourceVersion: stored.ResourceVersion,
		CreationTimestamp: stored.CreationTimestamp, Annotations: map[string]string{"team": "a"},
	}}), "no data, no last-applied annotation and no managed fields")

	read := func() (*corev1.Secret, error) { return core.Secrets.Read(ctx, space, name) }
	g.Expect(read()).To(gomega.HaveField("Data", content))
	for _, value := range []string{"first", "second"} {
		small := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"key": []byte(value)}}
		g.Expect(secrets.Update(ctx, small, metav1.UpdateOptions{})).NotTo(gomega.BeNil())
		g.Eventually(read).Should(gomega.HaveField("Data", small.Data))
	}
	g.Expect(secrets.Delete(ctx, name, metav1.DeleteOptions{})).To(gomega.Succeed())
	g.Eventually(read).Should(gomega.BeNil())
}
