package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/install"
	"nestling.example/nestling/internal/manifest"
)

const installTimeout = 3 * time.Minute

// The parts that a sandbox can have on top of a plain host with DNS, storage and load balancers.
const (
	ProviderPart    = "provider"
	certManagerPart = "cert-manager"
	gatewayPart     = "gateway"
	metricsPart     = "metrics"
)

// AllParts is what `sandbox up` brings by default.
var AllParts = []string{ProviderPart, certManagerPart, gatewayPart, metricsPart}

// software is something that runs as pods in the sandbox.
type software struct {
	images  map[string]image.Spec
	objects []manifest.Object
}

// describeParts returns the software of the parts, in the order in which it must be applied.
func (s *Sandbox) describeParts(ctx context.Context, found tools, parts []string) (all []software, err error) {
	for _, candidate := range []struct {
		part     string
		describe func(context.Context, tools) (software, error)
	}{
		{"", s.basics}, {ProviderPart, s.clusterAPI}, {ProviderPart, s.nestling}, {certManagerPart, s.certManager}, {gatewayPart, s.gateway},
		{metricsPart, s.metrics},
	} {
		if candidate.part == "" || slices.Contains(parts, candidate.part) {
			described, err := candidate.describe(ctx, found)
			if err != nil {
				return nil, err
			}
			all = append(all, described)
		}
	}
	return all, nil
}

func (s *Sandbox) installParts(ctx context.Context, found tools, parts []string) error {
	all, err := s.describeParts(ctx, found, parts)
	if err != nil {
		return err
	}
	s.say("Loading images")
	loading, loadingContext := errgroup.WithContext(ctx)
	loading.SetLimit(2)
	for _, described := range all {
		for reference, spec := range described.images {
			loading.Go(func() error { return s.loadOnce(loadingContext, reference, spec) })
		}
	}
	host, err := s.Client()
	if err := errors.Join(loading.Wait(), err); err != nil {
		return err
	}
	s.say("Installing %s", strings.Join(append([]string{"DNS"}, parts...), ", "))
	var applied []*unstructured.Unstructured
	for _, described := range all {
		objects := manifest.Unstructured(described.objects)
		if err := install.Apply(ctx, host, objects); err != nil {
			return err
		}
		applied = append(applied, objects...)
	}
	if err := install.Wait(ctx, host, applied, installTimeout); err != nil {
		return fmt.Errorf("%w; look at the pods with KUBECONFIG=%s", err, s.KubeconfigFile())
	}
	if !slices.Contains(parts, ProviderPart) {
		return nil
	}
	return install.AwaitWebhooks(ctx, host, corev1.NamespaceDefault)
}
