// Package version says which Nestling this is, and which Kubernetes it gives a tenant by default.
package version

import (
	"runtime/debug"
	"strings"
)

// Kubernetes is the version of the sandbox, and the default of new tenants.
const Kubernetes = "v1.34.3"

// OfficialRegistry has the images of a control plane.
const OfficialRegistry = "registry.k8s.io"

// CoreDNSImage is the path and tag of the official image that every tenant runs.
const CoreDNSImage = "coredns/coredns:v1.12.1"

// EtcdImageTag is the tag of the official etcd image that every tenant runs.
const EtcdImageTag = "3.6.5-0"

// A release sets these with the linker.
var (
	release string
	// Repository is the manager's image without a tag.
	Repository = "nestling.example/nestling"
)

// Tag returns the tag of this version's image.
func Tag() string { return strings.ReplaceAll(Nestling(), "+", "_") }

// Nestling returns the version of this program.
func Nestling() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.1.0-dev"
}
