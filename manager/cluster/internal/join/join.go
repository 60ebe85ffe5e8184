// Package join has the objects that a tenant needs so that machines can join it and run its pods. It is pure.
package join

import (
	"cmp"
	"embed"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/tenant"
)

//go:embed *.yaml
var files embed.FS

// Cluster is what those objects depend on. Admission and NetworkOf have checked that each value is safe in YAML.
type Cluster struct {
	ID tenant.ID
	clusters.Network
	Endpoint                                               clusterv1.APIEndpoint
	CA                                                     []byte
	Version, ServiceDomain, ImageRepository, NestlingImage string
	KubeProxy                                              infrav1.KubeProxyMode
}

// Manifests returns the objects as YAML, by the names of their files.
func (c Cluster) Manifests() (map[string]string, error) {
	values := map[string]string{
		"KUBEADM_CONFIG": strconv.Quote(c.kubeadmConfig()),
		"PROXY_MODE":     strings.ToLower(string(cmp.Or(c.KubeProxy, infrav1.KubeProxyIPTables))),
		"TENANT_ID":      string(c.ID), "VERSION": c.Version, "CA": base64.StdEncoding.EncodeToString(c.CA),
		"ENDPOINT": c.Endpoint.String(), "HOST": c.Endpoint.Host, "PORT": strconv.Itoa(int(c.Endpoint.Port)),
		"SERVICE_DOMAIN": c.ServiceDomain, "DNS_IP": c.DNSIP,
		"POD_RANGES": strings.Join(c.Pods, ","),
		"REPOSITORY": c.ImageRepository, "NESTLING_IMAGE": c.NestlingImage,
		"KONNECTIVITY_IMAGE": version.KonnectivityAgent + ":" + version.Konnectivity, "KONNECTIVITY_AGENT": tenant.KonnectivityAgent,
		"KONNECTIVITY_AUDIENCE": tenant.KonnectivityAudience, "KONNECTIVITY_PROTOCOL": tenant.KonnectivityProtocol,
		"NODE_SERVICES": tenant.NodeServicesUser, "RELAY_IP": tenant.RelayIP, "RELAY_PORT": strconv.Itoa(tenant.InnerAPIServerPort),
	}
	manifests := map[string]string{}
	entries, err := files.ReadDir(".")
	for _, entry := range entries {
		template, readErr := files.ReadFile(entry.Name())
		expanded, expandErr := manifest.Expand(template, values)
		manifests[entry.Name()], err = string(expanded), errors.Join(err, readErr, expandErr)
	}
	if c.KubeProxy == infrav1.KubeProxyNone {
		delete(manifests, "kubeproxy.yaml")
	}
	return manifests, err
}

// kubeadmConfig is laid out as kubeadm does it, because Calico and others read it with regular expressions.
func (c Cluster) kubeadmConfig() string {
	content, _ := yaml.Marshal(map[string]any{ // It has only text and a flag.
		"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
		"kubernetesVersion": c.Version, "controlPlaneEndpoint": c.Endpoint.String(), "imageRepository": c.ImageRepository,
		"networking": map[string]string{
			"dnsDomain": c.ServiceDomain, "serviceSubnet": strings.Join(c.Services, ","), "podSubnet": strings.Join(c.Pods, ","),
		},
		"proxy": map[string]bool{"disabled": c.KubeProxy == infrav1.KubeProxyNone},
	})
	return string(content)
}
