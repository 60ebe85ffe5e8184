package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/install"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/templates"
)

const installTimeout = 3 * time.Minute

// The parts that a sandbox can have on top of a plain host with DNS, storage and load balancers.
const (
	// ProviderPart brings clusterAPIPart with it.
	ProviderPart    = "provider"
	CertManagerPart = "cert-manager"
	clusterAPIPart  = "cluster-api"
	gatewayPart     = "gateway"
	metricsPart     = "metrics"
	// KubeadmPart is Cluster API's bootstrap provider.
	KubeadmPart = "kubeadm"
)

// DefaultParts is what `sandbox up` brings unless it is told.
var DefaultParts = []string{clusterAPIPart, ProviderPart, CertManagerPart, gatewayPart, metricsPart}

var allParts = append(slices.Clone(DefaultParts), KubeadmPart)

// Installer puts parts on a host, which need not be a sandbox.
type Installer struct {
	Store programs.Store
	Host  client.Client
	// Load gives each node an image.
	Load func(ctx context.Context, reference string, spec image.Spec) error
	// Nestling is the program that is to be the manager.
	Nestling string
}

// software is something that runs as pods on the host.
type software struct {
	images  map[string]image.Spec
	objects []manifest.Object
}

// Install returns once the parts are ready.
func (i Installer) Install(ctx context.Context, parts ...string) error {
	return i.install(ctx, nil, parts)
}

func (i Installer) install(ctx context.Context, all []software, parts []string) error {
	hasProvider := slices.Contains(parts, ProviderPart)
	for _, candidate := range []struct {
		part     string
		describe func(context.Context) (software, error)
	}{
		{clusterAPIPart, i.clusterAPI}, {ProviderPart, i.nestling}, {CertManagerPart, i.certManager},
		{gatewayPart, i.gateway}, {metricsPart, i.metrics}, {KubeadmPart, i.kubeadm},
	} {
		if slices.Contains(parts, candidate.part) || candidate.part == clusterAPIPart && hasProvider {
			described, err := candidate.describe(ctx)
			if err != nil {
				return err
			}
			all = append(all, described)
		}
	}
	fmt.Fprintln(i.Store.Progress, "Loading images")
	loading, loadingContext := errgroup.WithContext(ctx)
	loading.SetLimit(2)
	for _, described := range all {
		for reference, spec := range described.images {
			loading.Go(func() error { return i.Load(loadingContext, reference, spec) })
		}
	}
	if err := loading.Wait(); err != nil {
		return err
	}
	fmt.Fprintln(i.Store.Progress, "Installing", strings.Join(parts, ", "))
	var applied []*unstructured.Unstructured
	for _, described := range all {
		objects := manifest.Unstructured(described.objects)
		if err := install.Apply(ctx, i.Host, objects); err != nil {
			return err
		}
		applied = append(applied, objects...)
	}
	if err := install.Wait(ctx, i.Host, applied, installTimeout); err != nil || !hasProvider {
		return err
	}
	return templates.AwaitWebhooks(ctx, i.Host, corev1.NamespaceDefault)
}

func (s *Sandbox) installParts(ctx context.Context, plain software, parts []string) error {
	host, hostErr := s.Client()
	self, selfErr := os.Executable()
	if err := errors.Join(hostErr, selfErr); err != nil {
		return err
	}
	err := (Installer{s.store, host, s.loader(hostNodes...).loadOnce, self}).install(ctx, []software{plain}, parts)
	if apierrors.IsInvalid(err) {
		return fmt.Errorf("%w; if another version of Nestling has started this sandbox, run `nestling sandbox down` first", err)
	}
	if err != nil {
		return fmt.Errorf("%w; look at the pods with KUBECONFIG=%s", err, s.KubeconfigFile())
	}
	return nil
}
