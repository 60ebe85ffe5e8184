package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

const (
	certManagerImage = "nestling.test/cert-manager:local"
	metricsImage     = "nestling.test/metrics-server:local"
	traefikImage     = "nestling.test/traefik:local"
)

// basics also holds the images that a real host would pull for Cluster API and for a tenant.
func basics(ctx context.Context, store programs.Store, kubernetes string) (software, error) {
	images, err := PulledImages(ctx, store, kubernetes)
	if err != nil {
		return software{}, err
	}
	for reference, describe := range map[string]func(context.Context, programs.Store) (image.Spec, error){
		BusyboxImage: Busybox, pauseImage: pauseStandIn,
	} {
		images[reference], err = describe(ctx, store)
		if err != nil {
			return software{}, err
		}
	}
	objects, err := render("basics.yaml", map[string]string{"COREDNS_IMAGE": coreDNSImage(version.Nearest(kubernetes).CoreDNS)})
	return software{images, objects}, err
}

// nestlingImage has a tag that follows the program's content.
func nestlingImage(program string) (string, error) {
	content, err := os.ReadFile(program)
	return version.Repository + ":sandbox-" + tenant.Hash(string(content)), err
}

func (i Installer) nestling(context.Context) (software, error) {
	reference, err := nestlingImage(i.Nestling)
	if err != nil {
		return software{}, err
	}
	objects, err := config.Components(config.Options{Image: reference})
	return software{map[string]image.Spec{reference: image.Nestling(i.Nestling)}, objects}, err
}

func (i Installer) certManager(ctx context.Context) (software, error) {
	program, err := i.Store.Build(ctx, programs.CertManager)
	if err != nil {
		return software{}, err
	}
	return i.withCRDs(ctx, programs.CertManagerCRDs, "cert-manager.yaml", certManagerImage, image.Program("/cert-manager", program))
}

func (i Installer) gateway(ctx context.Context) (software, error) {
	dir, err := i.Store.Traefik(ctx)
	if err != nil {
		return software{}, err
	}
	traefik := image.Program("/traefik", filepath.Join(dir, "bin", "traefik"))
	return i.withCRDs(ctx, programs.GatewayCRDs, "gateway.yaml", traefikImage, traefik)
}

func (i Installer) metrics(ctx context.Context) (software, error) {
	program, buildErr := i.Store.Build(ctx, programs.MetricsServer)
	objects, err := render("metrics-server.yaml", map[string]string{"IMAGE": metricsImage})
	return software{map[string]image.Spec{metricsImage: image.Program("/metrics-server", program)}, objects}, errors.Join(buildErr, err)
}

func (i Installer) withCRDs(ctx context.Context, from programs.CRDs, file, reference string, spec image.Spec) (software, error) {
	text, err := i.Store.ReadCRDs(ctx, from)
	if err != nil {
		return software{}, err
	}
	crds, decodeErr := manifest.Decode(file, text)
	objects, err := render(file, map[string]string{"IMAGE": reference})
	return software{map[string]image.Spec{reference: spec}, append(crds, objects...)}, errors.Join(decodeErr, err)
}
