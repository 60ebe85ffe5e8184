// Package integration tests parts of the agent on their own, against one real API server that is both tenant and host.
package integration

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

type object = *unstructured.Unstructured

// startCopies is all that a custom resource needs, beside the checks of its fields.
func startCopies(shared *kinds.Shared, in func(string) objects.Custom, informer cache.SharedIndexInformer) {
	copier.Start(shared, copier.Rules[object]{
		Queue: "routes", Kind: kinds.New(shared, in, in, kinds.Options[object]{Name: "HTTPRoute", Informer: informer}),
		Translate: func(pair copier.Pair[object]) (object, error) {
			source := pair.Source
			wanted, marks := &unstructured.Unstructured{Object: map[string]any{"spec": source.Object["spec"]}}, metav1.ObjectMeta{}
			shared.ID.Mark(&marks, source.GetName(), source.GetUID())
			wanted.SetGroupVersionKind(source.GroupVersionKind())
			wanted.SetName(source.GetName())
			wanted.SetLabels(marks.Labels)
			wanted.SetAnnotations(marks.Annotations)
			return wanted, nil
		},
		Same: func(wanted, host object) bool {
			return equality.Semantic.DeepEqual(wanted.Object["spec"], host.Object["spec"])
		},
		PassUp: func(ctx context.Context, pair copier.Pair[object], _ error) error {
			_, err := objects.SetStatus(ctx, in(pair.Source.GetNamespace()), pair.Source, func(source object) {
				if pair.IsCurrent && pair.Copy.Object["status"] != nil {
					source.Object["status"] = pair.Copy.Object["status"]
				}
			})
			return err
		},
	})
}

func startAPIServer(t *testing.T) *rest.Config {
	g := gomega.NewWithT(t)
	store, err := sandbox.Programs(io.Discard)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	server, serverErr := store.Kubernetes(t.Context(), version.Kubernetes, "kube-apiserver")
	etcd, etcdErr := store.Build(t.Context(), programs.Etcd("etcd", version.Nearest(version.Kubernetes).Etcd))
	content, err := store.ReadCRDs(t.Context(), programs.GatewayCRDs)
	crds := filepath.Join(t.TempDir(), "crds.yaml")
	g.Expect(errors.Join(serverErr, etcdErr, err, os.WriteFile(crds, content, 0o600))).To(gomega.Succeed())
	plane := &envtest.Environment{
		ControlPlane:       envtest.ControlPlane{APIServer: &envtest.APIServer{Path: server}, Etcd: &envtest.Etcd{Path: etcd}},
		CRDInstallOptions:  envtest.CRDInstallOptions{Paths: []string{crds}, MaxTime: patience},
		UseExistingCluster: new(false), ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
	}
	config, err := plane.Start()
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { g.Expect(plane.Stop()).To(gomega.Succeed()) })
	return config
}

const patience = 6 * time.Minute

func TestTheCopierCarriesARouteThatHasNoGoType(t *testing.T) {
	g, config, id := gomega.NewWithT(t), startAPIServer(t), tenant.NewID("team", "dev")
	g.SetDefaultEventuallyTimeout(patience)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer func() { stop(); running.Wait() }()
	api, custom := kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	routes := schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "httproutes"}
	inTenant, onHost := custom.Resource(routes).Namespace("default"), custom.Resource(routes).Namespace(id.HostNamespace("default"))
	hostNamespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: id.HostNamespace("default")}}
	g.Expect(api.CoreV1().Namespaces().Create(ctx, hostNamespace, metav1.CreateOptions{})).NotTo(gomega.BeNil())

	meter := quota.NewMeter(nil, func() bool { return true })
	shared := &kinds.Shared{ID: id, TenantClient: api, Queues: &queue.Group{}, Meter: meter}
	shared.Settings = func() translate.Tenant { return translate.Tenant{ID: id} }
	shared.HostNamespaces = hostcache.NewNamespaces(id, api.CoreV1().Namespaces(), meter)
	informer := dynamicinformer.NewFilteredDynamicSharedInformerFactory(custom, 0, "default", nil).ForResource(routes).Informer()
	startCopies(shared, objects.CustomIn(custom, routes), informer)
	running.Go(func() { informer.RunWithContext(ctx) })
	open := func() {
		shared.HostNamespaces.Open(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}})
	}
	running.Go(func() { shared.Queues.Run(ctx, open) })

	apply := func(to dynamic.ResourceInterface, fields string, subresource ...string) {
		body := "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, " + fields + "}"
		options := metav1.PatchOptions{FieldManager: "test", Force: new(true)}
		g.Expect(to.Patch(ctx, "web", types.ApplyYAMLPatchType, []byte(body), options, subresource...)).NotTo(gomega.BeNil())
	}
	await := func(in dynamic.ResourceInterface, want string) {
		g.Eventually(func() ([]byte, error) {
			route, err := in.Get(ctx, "web", metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			return route.MarshalJSON()
		}).Should(gomega.ContainSubstring(want))
	}
	apply(inTenant, "spec: {hostnames: [one.test]}")
	await(onHost, `"hostnames":["one.test"]`)
	apply(inTenant, "spec: {hostnames: [two.test]}")
	await(onHost, `"hostnames":["two.test"]`)
	apply(onHost, `status: {parents: [{parentRef: {name: shared}, controllerName: example.com/gateway, conditions: [`+
		`{type: Accepted, status: "True", reason: Accepted, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}]}`, "status")
	await(inTenant, "example.com/gateway")
	g.Expect(inTenant.Delete(ctx, "web", metav1.DeleteOptions{})).To(gomega.Succeed())
	g.Eventually(func() bool {
		_, err := onHost.Get(ctx, "web", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	}).Should(gomega.BeTrue(), "the host's route is gone")
}
