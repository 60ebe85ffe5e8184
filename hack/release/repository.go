package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/version"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/templates"
)

// One manager does the work of both provider types, and the infrastructure provider brings it. clusterctl
// still wants something to install for `--control-plane nested`, or it would install kubeadm's.
const controlPlaneComponents = `apiVersion: v1
kind: Namespace
metadata:
  name: nestling-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nestling-control-plane-provider
data:
  note: The manager of the infrastructure provider "nested" is the control plane provider too.
`

const clusterctlConfig = `providers:
  - {name: nested, type: InfrastructureProvider, url: %q}
  - {name: nested, type: ControlPlaneProvider, url: %q}
`

// providerRepository returns the files of a local repository, as clusterctl expects them, by their paths.
func (r release) providerRepository(number *version.Version) (map[string][]byte, error) {
	objects, err := config.Components(config.Options{Image: r.repository + ":" + r.version})
	if err != nil {
		return nil, err
	}
	components, encodeErr := manifest.Encode(objects)
	dir, dirErr := filepath.Abs(r.dir)
	names, err := fs.Glob(templates.Files, "*.yaml")
	err = errors.Join(encodeErr, dirErr, err)

	metadata := []byte("apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\nreleaseSeries:\n")
	for minor := range number.Minor() + 1 {
		metadata = fmt.Appendf(metadata, "  - {major: %d, minor: %d, contract: v1beta2}\n", number.Major(), minor)
	}
	infrastructure := path.Join("infrastructure-nested", r.version, "infrastructure-components.yaml")
	controlPlane := path.Join("control-plane-nested", r.version, "control-plane-components.yaml")
	files := map[string][]byte{
		infrastructure: components,
		controlPlane:   []byte(controlPlaneComponents),
		path.Join(path.Dir(infrastructure), "metadata.yaml"): metadata,
		path.Join(path.Dir(controlPlane), "metadata.yaml"):   metadata,
		"clusterctl.yaml": fmt.Appendf(nil, clusterctlConfig, filepath.Join(dir, infrastructure), filepath.Join(dir, controlPlane)),
	}
	for _, name := range names {
		content, readErr := templates.Files.ReadFile(name)
		files[path.Join(path.Dir(infrastructure), name)], err = content, errors.Join(err, readErr)
	}
	return files, err
}
