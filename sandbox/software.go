package sandbox

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

// The stand-ins have the names and paths of the official images, so that every default works.
const (
	pauseImage       = version.OfficialRegistry + "/pause:3.10.1"
	coreDNSImage     = version.OfficialRegistry + "/" + version.CoreDNSImage
	etcdImage        = version.OfficialRegistry + "/etcd:" + version.EtcdImageTag
	certManagerImage = "nestling.test/cert-manager:local"
	metricsImage     = "nestling.test/metrics-server:local"
	traefikImage     = "nestling.test/traefik:local"
)

// basics also holds the images of Cluster API and of a tenant, for a user who installs the provider by hand.
func (s *Sandbox) basics(ctx context.Context, found tools) (software, error) {
	busybox, busyboxErr := Busybox(ctx, s.store)
	images := KubernetesImages(found.kubernetes, version.Kubernetes)
	images[BusyboxImage] = busybox
	images[pauseImage] = image.Program("/pause", found.built[programs.Pause])
	images[coreDNSImage] = image.Program("/coredns", found.built[programs.CoreDNS])
	images[etcdImage] = image.Program("/usr/local/bin/etcd", found.built[programs.Etcd])
	images[etcdImage].Files["/usr/local/bin/etcdutl"] = found.built[programs.Etcdutl]
	images[programs.ClusterAPIImage] = image.Program("/manager", found.built[programs.ClusterAPI])
	objects, err := render("basics.yaml", nil)
	return software{images, objects}, errors.Join(busyboxErr, err)
}

// KubernetesImages describes the stand-ins for a control plane of this version, whose programs are in dir.
func KubernetesImages(dir, kubernetes string) map[string]image.Spec {
	images := map[string]image.Spec{}
	for _, program := range []string{"kube-apiserver", "kube-controller-manager"} {
		images[version.OfficialRegistry+"/"+program+":"+kubernetes] = image.Program("/usr/local/bin/"+program, filepath.Join(dir, "bin", program))
	}
	return images
}

// nestling runs this very program as the manager, under an image tag that follows its content.
func (s *Sandbox) nestling(context.Context, tools) (software, error) {
	self, err := os.Executable()
	if err != nil {
		return software{}, err
	}
	content, err := os.ReadFile(self)
	if err != nil {
		return software{}, err
	}
	reference := version.Repository + ":sandbox-" + tenant.Hash(string(content))
	objects, err := config.Components(config.Options{Image: reference})
	return software{map[string]image.Spec{reference: image.Program("/nestling", self)}, objects}, err
}

var webhookCall = regexp.MustCompile(`clientConfig:\n( +)service:`)

// clusterAPI is Cluster API's own manifests, with a webhook certificate from the sandbox's CA, so that it
// starts without cert-manager.
func (s *Sandbox) clusterAPI(ctx context.Context, _ tools) (software, error) {
	repository, err := s.store.ClusterAPIRepository(ctx)
	if err != nil {
		return software{}, err
	}
	text, readErr := os.ReadFile(repository)
	serving, authority, err := s.issue("capi-webhook-service.capi-system.svc")
	if err := errors.Join(readErr, err); err != nil {
		return software{}, err
	}
	encode := base64.StdEncoding.EncodeToString
	text = webhookCall.ReplaceAll(text, []byte("clientConfig:\n${1}caBundle: "+encode(authority.CertPEM)+"\n${1}service:"))
	if text, err = manifest.Expand(text, map[string]string{"CLUSTER_TOPOLOGY": "true"}); err != nil {
		return software{}, err
	}
	objects, err := manifest.Decode("Cluster API's components", text)
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			err = manifest.Edit(object, toughen)
		}
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"clusterctl.cluster.x-k8s.io": ""})) // As clusterctl init would, for clusterctl move.
	}
	objects = slices.DeleteFunc(objects, func(object manifest.Object) bool { return object.GroupVersionKind().Group == "cert-manager.io" })
	secret, secretErr := render("capi-certificate.yaml", map[string]string{"CERT": encode(serving.CertPEM), "KEY": encode(serving.KeyPEM)})
	return software{objects: append(objects, secret...)}, errors.Join(err, secretErr)
}

// toughen keeps a manager alive on a small, busy machine. Without a request it would get no CPU there, and
// then lose its lease or fail its probes.
func toughen(deployment *appsv1.Deployment) {
	manager := &deployment.Spec.Template.Spec.Containers[0]
	manager.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
	manager.Args = slices.DeleteFunc(manager.Args, func(arg string) bool { return arg == "--leader-elect" })
	manager.LivenessProbe = nil
	manager.ReadinessProbe.PeriodSeconds, manager.ReadinessProbe.TimeoutSeconds, manager.ReadinessProbe.FailureThreshold = 2, 10, 30
}

func (s *Sandbox) certManager(ctx context.Context, _ tools) (software, error) {
	program, err := s.store.Build(ctx, programs.CertManager)
	if err != nil {
		return software{}, err
	}
	return s.withCRDs(ctx, programs.CertManagerCRDs, "cert-manager.yaml", certManagerImage, image.Program("/cert-manager", program))
}

func (s *Sandbox) gateway(ctx context.Context, _ tools) (software, error) {
	dir, err := s.store.Traefik(ctx)
	if err != nil {
		return software{}, err
	}
	return s.withCRDs(ctx, programs.GatewayCRDs, "gateway.yaml", traefikImage, image.Program("/traefik", filepath.Join(dir, "bin", "traefik")))
}

func (s *Sandbox) metrics(ctx context.Context, _ tools) (software, error) {
	program, buildErr := s.store.Build(ctx, programs.MetricsServer)
	objects, err := render("metrics-server.yaml", map[string]string{"IMAGE": metricsImage})
	return software{map[string]image.Spec{metricsImage: image.Program("/metrics-server", program)}, objects}, errors.Join(buildErr, err)
}

func (s *Sandbox) withCRDs(ctx context.Context, from programs.CRDs, file, reference string, spec image.Spec) (software, error) {
	text, err := s.store.ReadCRDs(ctx, from)
	if err != nil {
		return software{}, err
	}
	crds, decodeErr := manifest.Decode(file, text)
	objects, err := render(file, map[string]string{"IMAGE": reference})
	return software{map[string]image.Spec{reference: spec}, append(crds, objects...)}, errors.Join(decodeErr, err)
}

func render(name string, values map[string]string) ([]manifest.Object, error) {
	text, err := expand(name, values)
	if err != nil {
		return nil, err
	}
	return manifest.Decode(name, text)
}
