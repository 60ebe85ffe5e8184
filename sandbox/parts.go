package sandbox

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/install"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

const installTimeout = 3 * time.Minute

// installParts runs DNS, Cluster API and Nestling as pods, under the RBAC that each of them ships.
func (s *Sandbox) installParts(ctx context.Context, found tools) error {
	s.say("Loading images")
	managerImage, err := s.loadImages(ctx, found)
	if err != nil {
		return err
	}
	s.say("Installing CoreDNS, Cluster API and Nestling")
	host, err := s.Client()
	if err != nil {
		return err
	}
	var all []*unstructured.Unstructured
	for _, render := range []func() ([]manifest.Object, error){
		func() ([]manifest.Object, error) { return render("basics.yaml", nil) },
		func() ([]manifest.Object, error) { return s.clusterAPI(ctx) },
		func() ([]manifest.Object, error) { return config.Components(managerImage) },
	} {
		objects, err := render()
		if err == nil {
			err = install.Apply(ctx, host, manifest.Unstructured(objects))
		}
		if err != nil {
			return err
		}
		all = append(all, manifest.Unstructured(objects)...)
	}
	if err := install.Wait(ctx, host, all, installTimeout); err != nil {
		return fmt.Errorf("%w; look at the pods with KUBECONFIG=%s", err, s.KubeconfigFile())
	}
	return install.AwaitWebhooks(ctx, host, corev1.NamespaceDefault)
}

func render(name string, values map[string]string) ([]manifest.Object, error) {
	text, err := expand(name, values)
	if err != nil {
		return nil, err
	}
	return manifest.Decode(name, text)
}

// loadImages returns the manager's image, which is made from this program and tagged by its content.
func (s *Sandbox) loadImages(ctx context.Context, found tools) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	managerImage := config.Repository + ":sandbox-" + tenant.Hash(string(content))
	busybox, err := busyboxImage(ctx, found.busybox)
	if err != nil {
		return "", err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	group.Go(func() error { return s.LoadKubernetes(ctx, version.Kubernetes) })
	for reference, spec := range map[string]image.Spec{
		pauseImage:      image.Program("/pause", found.built[programs.Pause]),
		coreDNSImage:    image.Program("/coredns", found.built[programs.CoreDNS]),
		clusterAPIImage: image.Program("/manager", found.built[programs.ClusterAPI]),
		managerImage:    image.Program("/nestling", self),
		BusyboxImage:    busybox,
		officialRegistry + "/etcd:" + version.EtcdImageTag: image.Program("/usr/local/bin/etcd", found.built[programs.Etcd]),
	} {
		group.Go(func() error { return s.loadOnce(ctx, reference, spec) })
	}
	return managerImage, group.Wait()
}

var (
	stagingImage = regexp.MustCompile(`image: \S+/cluster-api-controller:\S+\n(\s+)imagePullPolicy: Always`)
	webhookCall  = regexp.MustCompile(`clientConfig:\n( +)service:`)
)

// clusterAPI returns Cluster API's own manifests, with a webhook certificate from the sandbox's CA, so
// that it starts without cert-manager.
func (s *Sandbox) clusterAPI(ctx context.Context) ([]manifest.Object, error) {
	text, err := s.store.ClusterAPIComponents(ctx)
	if err != nil {
		return nil, err
	}
	serving, authority, err := s.issue("capi-webhook-service.capi-system.svc")
	if err != nil {
		return nil, err
	}
	encode := base64.StdEncoding.EncodeToString
	text = stagingImage.ReplaceAll(text, []byte("image: "+clusterAPIImage+"\n${1}imagePullPolicy: IfNotPresent"))
	text = webhookCall.ReplaceAll(text, []byte("clientConfig:\n${1}caBundle: "+encode(authority.CertPEM)+"\n${1}service:"))
	if text, err = manifest.Expand(text, map[string]string{"CLUSTER_TOPOLOGY": "true"}); err != nil {
		return nil, err
	}
	objects, err := manifest.Decode("Cluster API's components", text)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(object manifest.Object) bool { return object.GroupVersionKind().Group == "cert-manager.io" })
	secret, err := render("capi-certificate.yaml", map[string]string{"CERT": encode(serving.CertPEM), "KEY": encode(serving.KeyPEM)})
	return append(objects, secret...), err
}
