package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/workload"
)

// mount lays out the pod's volumes under its root, and a sidecar's under its own. Files are not renewed afterwards.
func (p *pod) mount(ctx context.Context) error {
	err := p.mountFor(ctx, p.Spec.Containers[0])
	for _, sidecar := range p.sidecars() {
		err = errors.Join(err, p.seenBy(sidecar).mountFor(ctx, sidecar))
	}
	return err
}

func (p *pod) mountFor(ctx context.Context, container corev1.Container) error {
	err := os.MkdirAll(filepath.Dir(p.root+corev1.TerminationMessagePathDefault), 0o700)
	for _, mount := range container.VolumeMounts {
		volume := p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })]
		err = errors.Join(err, p.fill(ctx, p.root+mount.MountPath, volume))
	}
	return err
}

func (p *pod) fill(ctx context.Context, dir string, volume corev1.Volume) error {
	if claim := volume.PersistentVolumeClaim; claim != nil {
		name, err := p.volumeOf(ctx, claim)
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(dir), 0o700), os.RemoveAll(dir), os.Symlink(p.host.folderOf(name), dir))
	}
	err := os.MkdirAll(dir, 0o700)
	if source := volume.Secret; source != nil {
		return errors.Join(err, p.project(ctx, dir, workload.SecretFile(source.SecretName, corev1.TLSCertKey, corev1.TLSCertKey)),
			p.project(ctx, dir, workload.SecretFile(source.SecretName, corev1.TLSPrivateKeyKey, corev1.TLSPrivateKeyKey)))
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			err = errors.Join(err, p.project(ctx, dir, source))
		}
	}
	return err
}

func (p *pod) volumeOf(ctx context.Context, source *corev1.PersistentVolumeClaimVolumeSource) (string, error) {
	var claim corev1.PersistentVolumeClaim
	err := p.host.cache.Get(ctx, p.key(source.ClaimName), &claim)
	if err == nil && (claim.Status.Phase != corev1.ClaimBound || claim.DeletionTimestamp != nil) {
		err = fmt.Errorf("the claim %q cannot be used", claim.Name)
	}
	return claim.Spec.VolumeName, err
}

func (p *pod) project(ctx context.Context, dir string, source corev1.VolumeProjection) (err error) {
	files := map[string][]byte{}
	if from := source.ConfigMap; from != nil {
		var configMap corev1.ConfigMap
		err = p.host.Get(ctx, p.key(from.Name), &configMap)
		// A kubeconfig names other files, and the pod's own address.
		local := strings.NewReplacer(workload.FilesPath, p.root+workload.FilesPath, "//127.0.0.1:", "//"+p.bindIP()+":")
		for name, text := range configMap.Data {
			files[name] = []byte(local.Replace(text))
		}
	}
	if from := source.Secret; from != nil {
		for _, item := range from.Items {
			value, valueErr := p.secretValue(ctx, from.Name, item.Key)
			if apierrors.IsNotFound(valueErr) && ptr.Deref(from.Optional, false) {
				continue
			}
			files[item.Path], err = value, errors.Join(err, valueErr)
		}
	}
	for name, content := range files {
		target := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, content, 0o600))
	}
	return err
}

func (p *pod) secretValue(ctx context.Context, name, key string) ([]byte, error) {
	var secret corev1.Secret
	err := p.host.Get(ctx, p.key(name), &secret)
	value, found := secret.Data[key]
	if err == nil && !found {
		err = fmt.Errorf("the Secret %q has no key %q", name, key)
	}
	return value, err
}

func (p *pod) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.Namespace, Name: name}
}
