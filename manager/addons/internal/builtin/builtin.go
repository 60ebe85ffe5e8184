// Package builtin holds the addons that are embedded in the binary.
package builtin

import (
	"cmp"
	"embed"
	"strconv"
	"strings"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
)

//go:embed *.yaml
var files embed.FS

// Manifest returns an addon's objects as YAML. The CRD has checked that the settings are safe there.
func Manifest(addon addonsv1.Builtin, defaultRepository string) ([]byte, error) {
	template, err := files.ReadFile(strings.ToLower(string(addon.Name)) + ".yaml")
	if err != nil {
		return nil, err
	}
	// The image names its user, and the kubelet takes only a number as proof that it is not root.
	user := "runAsUser: 65532, "
	if addon.HostAssignsUser {
		user = ""
	}
	var address string
	if addon.ServiceIP != "" {
		address = "clusterIP: " + strconv.Quote(addon.ServiceIP)
	}
	return manifest.Expand(template, map[string]string{
		"SERVICE_DOMAIN":   cmp.Or(string(addon.ServiceDomain), "cluster.local"),
		"IMAGE_REPOSITORY": cmp.Or(string(addon.ImageRepository), defaultRepository),
		"COREDNS_IMAGE":    version.CoreDNSRepository + ":" + version.Nearest(addon.KubernetesVersion).CoreDNS,
		"CLUSTER_IP":       address,
		"USER":             user,
	})
}
