// Package config holds the provider's manifests as Kustomize bases, and renders them.
package config

import (
	"embed"
	"fmt"
	"io/fs"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"nestling.example/nestling/internal/manifest"
)

// Repository is the manager's image without a tag.
const Repository = "nestling.example/nestling"

//go:embed crd default manager rbac webhook
var bases embed.FS

const overlayTemplate = `
resources: [../default]
patches:
  - target: {kind: Deployment}
    patch: |
      [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": %q}]
`

// Components returns everything that installs the provider, with a manager that runs the given image.
func Components(image string) ([]manifest.Object, error) {
	files := filesys.MakeFsInMemory()
	err := fs.WalkDir(bases, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := bases.ReadFile(path)
		if err != nil {
			return err
		}
		return files.WriteFile("/"+path, content)
	})
	if err != nil {
		return nil, err
	}
	overlay := fmt.Sprintf(overlayTemplate, image)
	if err := files.WriteFile("/overlay/kustomization.yaml", []byte(overlay)); err != nil {
		return nil, err
	}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/overlay")
	if err != nil {
		return nil, err
	}
	rendered, err := resources.AsYaml()
	if err != nil {
		return nil, err
	}
	return manifest.Decode("the provider's components", rendered)
}
