package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
)

var prerequisites = []struct {
	group, version, kind string
	needed               bool
	lack                 string
}{
	{"networking.k8s.io", "v1", "ServiceCIDR", true, "the ServiceCIDR API, which the feature gate MultiCIDRServiceAllocator turns on"},
	{"cluster.x-k8s.io", "v1beta2", "Cluster", true, "Cluster API 1.11 or later; " +
		"install it with `clusterctl init --bootstrap - --control-plane -`, or apply cert-manager and its core-components.yaml"},
	{"cert-manager.io", "v1", "Certificate", false, "cert-manager, which only the issuer CertManager and externalIssuerRef need"},
	{"gateway.networking.k8s.io", "v1", "TLSRoute", false, "Gateway API 1.5 or later, which only the exposure Gateway needs"},
}

// checkVersion returns the host's version, unless Nestling cannot run on it.
func checkVersion(ctx context.Context, h *connect.Host) (string, error) {
	running, err := h.Version(ctx)
	if err != nil {
		return "", err
	}
	warning, err := version.CheckHost(running)
	if warning != "" {
		h.Say("Warning: %s.", warning)
	}
	return running, err
}

// checkHost fails for what the provider cannot run without, and mentions what some tenants would miss.
func checkHost(ctx context.Context, h *connect.Host) error {
	if _, err := checkVersion(ctx, h); err != nil {
		return fmt.Errorf("nothing was installed: %w", err)
	}
	var lacks []string
	for _, wanted := range prerequisites {
		_, err := h.API.RESTMapper().RESTMapping(schema.GroupKind{Group: wanted.group, Kind: wanted.kind}, wanted.version)
		switch {
		case err == nil:
		case !meta.IsNoMatchError(err):
			return fmt.Errorf("ask the host what it has: %w", err)
		case wanted.needed:
			lacks = append(lacks, wanted.lack)
		default:
			h.Say("Note: the host lacks %s.", wanted.lack)
		}
	}
	var classes storagev1.StorageClassList
	if h.API.List(ctx, &classes) == nil && !slices.ContainsFunc(classes.Items, func(class storagev1.StorageClass) bool {
		return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
	}) {
		h.Say("Warning: the host has no default StorageClass, so each tenant must name one in spec.etcd.storage.storageClassName.")
	}
	if len(lacks) > 0 {
		return errors.New("nothing was installed, because the host lacks:\n  " + strings.Join(lacks, "\n  "))
	}
	return nil
}

func managerProblem(ctx context.Context, h *connect.Host) string {
	var pods corev1.PodList
	_ = h.API.List(context.WithoutCancel(ctx), &pods, client.InNamespace(config.Namespace))
	for _, pod := range pods.Items {
		if _, problem := workload.PodProblem(&pod); problem != "" {
			return "pod " + pod.Name + " " + problem
		}
	}
	return ""
}
