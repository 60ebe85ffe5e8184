package programs

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// clusterAPIVersion is the one in _src/kube.
const clusterAPIVersion = "v1.14.2"

// ClusterAPIImage is the image that ClusterAPIRepository names.
const ClusterAPIImage = "registry.k8s.io/cluster-api/cluster-api-controller:" + clusterAPIVersion

// KubeadmProviderImage is the one that KubeadmProviderComponents names.
const KubeadmProviderImage = "registry.k8s.io/cluster-api/kubeadm-bootstrap-controller:" + clusterAPIVersion

var stagingImage = regexp.MustCompile(`image: \S+-controller:\S+\n(\s+)imagePullPolicy: Always`)

// ClusterAPIRepository returns the path of core-components.yaml in a local repository for clusterctl.
func (s Store) ClusterAPIRepository(ctx context.Context) (string, error) {
	return s.renderProvider(ctx, "cluster-api", "core", "core-components.yaml", ClusterAPIImage)
}

// KubeadmProviderComponents does the same for the kubeadm bootstrap provider.
func (s Store) KubeadmProviderComponents(ctx context.Context) (string, error) {
	return s.renderProvider(ctx, "bootstrap-kubeadm", "bootstrap/kubeadm", "bootstrap-components.yaml", KubeadmProviderImage)
}

func (s Store) renderProvider(ctx context.Context, name, folder, file, image string) (string, error) {
	components := filepath.Join(name, clusterAPIVersion, file)
	dir, err := s.fromModule(ctx, "kube", name+"-repository", "Rendering the manifests of "+name, func(module, dir string) error {
		source, err := moduleDir(ctx, module, "sigs.k8s.io/cluster-api")
		if err != nil {
			return err
		}
		kustomizer := krusty.MakeKustomizer(krusty.MakeDefaultOptions())
		resources, err := kustomizer.Run(filesys.MakeFsOnDisk(), filepath.Join(source, folder, "config", "default"))
		if err != nil {
			return err
		}
		rendered, renderErr := resources.AsYaml()
		rendered = stagingImage.ReplaceAll(rendered, []byte("image: "+image+"\n${1}imagePullPolicy: IfNotPresent"))
		metadata, err := os.ReadFile(filepath.Join(source, "metadata.yaml"))
		release := filepath.Dir(filepath.Join(dir, components))
		return errors.Join(renderErr, err, os.MkdirAll(release, 0o755),
			os.WriteFile(filepath.Join(dir, components), rendered, 0o644),
			os.WriteFile(filepath.Join(release, "metadata.yaml"), metadata, 0o644))
	})
	return filepath.Join(dir, components), err
}

// CRDs are manifests that come with a Go module.
type CRDs struct {
	name, module, pattern string
}

// The CRDs that the sandbox installs.
var (
	CertManagerCRDs = CRDs{"cert-manager", "github.com/cert-manager/cert-manager", "deploy/crds/cert-manager.io_*.yaml"}
	GatewayCRDs     = CRDs{"gateway-api", "sigs.k8s.io/gateway-api", "config/crd/standard/*.yaml"}
)

// ReadCRDs returns the manifests as YAML documents.
func (s Store) ReadCRDs(ctx context.Context, crds CRDs) ([]byte, error) {
	const file = "crds.yaml"
	dir, err := s.fromModule(ctx, "kube", crds.name+"-crds", "Getting the CRDs of "+crds.name, func(module, dir string) error {
		source, err := moduleDir(ctx, module, crds.module)
		if err != nil {
			return err
		}
		names, err := fs.Glob(os.DirFS(source), crds.pattern)
		var all []byte
		for _, name := range names {
			content, readErr := os.ReadFile(filepath.Join(source, name))
			if bytes.Contains(content, []byte("\nkind: CustomResourceDefinition")) {
				all = slices.Concat(all, []byte("\n---\n"), content)
			}
			err = errors.Join(err, readErr)
		}
		return errors.Join(err, os.WriteFile(filepath.Join(dir, file), all, 0o644))
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, file))
}

func moduleDir(ctx context.Context, module, dependency string) (string, error) {
	if _, err := runGo(ctx, module, "mod", "download", "-modfile=module.mod", dependency); err != nil {
		return "", err
	}
	return runGo(ctx, module, "list", "-modfile=module.mod", "-m", "-f", "{{.Dir}}", dependency)
}
