package content

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/builtin"
	"nestling.example/nestling/tenant"
)

const maxObjects = 2000

// loader reads an addon's sources.
type loader struct {
	Content
	host            client.Reader
	addon           *addonsv1.NestedAddon
	secrets         map[string]*corev1.Secret
	imageRepository string
}

func invalidSource(format string, args ...any) error {
	return report.Waiting("InvalidSource", format, args...)
}

// Load reads an addon's sources from the host. imageRepository is for a built-in addon that names none.
func Load(ctx context.Context, host client.Reader, addon *addonsv1.NestedAddon, imageRepository string) (*Content, error) {
	l := &loader{host: host, addon: addon, imageRepository: imageRepository, secrets: map[string]*corev1.Secret{}}
	l.hasVariables = addon.Spec.Variables == addonsv1.VariablesEnabled
	for _, step := range []func(context.Context) error{l.readSecrets, l.copySecrets, l.readManifests, l.readBuiltin, l.readChart} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if len(l.Objects) > maxObjects {
		return nil, invalidSource("the addon has %d objects, and the limit is %d; split it", len(l.Objects), maxObjects)
	}
	var err error
	l.Revision, err = l.hash(l.Objects, l.Chart)
	if l.hasVariables {
		l.Revision = tenant.Hash(l.Revision) // The same text now means something else.
	}
	return &l.Content, err
}

// hash is salted with what only a reader of the Secrets knows, so that it gives away no weak password.
func (l *loader) hash(values ...any) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(l.secrets)) {
		values = append(values, l.secrets[name].UID)
	}
	encoded, err := json.Marshal(values)
	return tenant.Hash(string(encoded)), err
}

// SecretNames returns the Secrets that an addon reads.
func SecretNames(spec addonsv1.NestedAddonSpec) (names []string) {
	for _, source := range spec.Manifests {
		if source.SecretRef != nil {
			names = append(names, source.SecretRef.Name)
		}
	}
	for _, shared := range spec.Secrets {
		names = append(names, shared.SecretRef.Name)
	}
	if chart := spec.Helm; chart != nil {
		if chart.CredentialsSecretRef != nil {
			names = append(names, chart.CredentialsSecretRef.Name)
		}
		for _, values := range chart.ValuesFrom {
			names = append(names, values.SecretKeyRef.Name)
		}
	}
	return names
}

func (l *loader) readSecrets(ctx context.Context) error {
	for _, name := range SecretNames(l.addon.Spec) {
		secret := &corev1.Secret{}
		if err := l.host.Get(ctx, client.ObjectKey{Namespace: l.addon.Namespace, Name: name}, secret); client.IgnoreNotFound(err) != nil {
			return err
		}
		// One message for both cases does not tell the author which Secrets exist.
		if secret.Labels[addonsv1.ShareableLabel] != "true" {
			return report.Waiting("MissingSource", "waiting for a Secret %q with the label %s=true", name, addonsv1.ShareableLabel)
		}
		l.secrets[name] = secret
	}
	return nil
}

func (l *loader) copySecrets(context.Context) error {
	for i, shared := range l.addon.Spec.Secrets {
		source := l.secrets[shared.SecretRef.Name]
		name := cmp.Or(shared.TargetSecretName, meta.ObjectName(source.Name))
		copied := &corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: metav1.ObjectMeta{Namespace: string(shared.TargetNamespace), Name: string(name)},
			Type:       source.Type, Data: source.Data,
		}
		if copied.Type == corev1.SecretTypeServiceAccountToken {
			copied.Type = corev1.SecretTypeOpaque // The cluster would delete a token of an account that it does not have.
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(copied)
		if err != nil {
			return err
		}
		position := manifest.Position{Source: fmt.Sprintf("spec.secrets[%d]", i)}
		secret := manifest.Object{Unstructured: &unstructured.Unstructured{Object: fields}, Position: position}
		l.Objects = append(l.Objects, Object{secret, true})
		l.Namespaces, l.copies = append(l.Namespaces, copied.Namespace), l.copies+1
	}
	return nil
}

func (l *loader) readManifests(ctx context.Context) error {
	size := 0
	for _, source := range l.addon.Spec.Manifests {
		name, files, err := l.files(ctx, source)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			l.EmptySource = cmp.Or(l.EmptySource, name)
		}
		for _, key := range slices.Sorted(maps.Keys(files)) {
			size += len(files[key])
			if size > manifest.MaxBytes {
				return invalidSource("the addon's manifests are larger than %d MiB; split it", manifest.MaxBytes>>20)
			}
			objects, err := Decode(name+", key "+key, files[key], source.SecretRef != nil)
			if err != nil {
				return err
			}
			if len(objects) == 0 {
				l.EmptySource = cmp.Or(l.EmptySource, name+", key "+key)
			}
			l.Objects = append(l.Objects, objects...)
		}
	}
	return nil
}

func (l *loader) readBuiltin(context.Context) error {
	addon := l.addon.Spec.Builtin
	if addon == nil {
		return nil
	}
	text, err := builtin.Manifest(*addon, l.imageRepository)
	if err != nil {
		return err
	}
	objects, err := Decode("the built-in addon "+string(addon.Name), text, false)
	l.Objects = append(l.Objects, objects...)
	return err
}

func (l *loader) files(ctx context.Context, source addonsv1.Source) (name string, files map[string][]byte, err error) {
	if ref := source.SecretRef; ref != nil {
		return "Secret " + ref.Name, l.secrets[ref.Name].Data, nil
	}
	var configMap corev1.ConfigMap
	err = l.host.Get(ctx, client.ObjectKey{Namespace: l.addon.Namespace, Name: source.ConfigMapRef.Name}, &configMap)
	if apierrors.IsNotFound(err) {
		err = report.Waiting("MissingSource", "waiting for the ConfigMap %q", source.ConfigMapRef.Name)
	}
	files = map[string][]byte{}
	maps.Copy(files, configMap.BinaryData)
	for key, text := range configMap.Data {
		files[key] = []byte(text)
	}
	return "ConfigMap " + configMap.Name, files, err
}

// ReleaseOf returns the release of an addon that has a chart.
func ReleaseOf(addon *addonsv1.NestedAddon) helm.Release {
	chart := addon.Spec.Helm
	return helm.Release{Namespace: cmp.Or(string(chart.Namespace), metav1.NamespaceDefault), Name: cmp.Or(chart.ReleaseName, addon.Name)}
}

func (l *loader) readChart(context.Context) (err error) {
	spec := l.addon.Spec.Helm
	if spec == nil {
		return nil
	}
	chart := &helm.Chart{Repository: spec.Repository, Name: spec.Chart, Version: spec.Version}
	if spec.Values != nil {
		chart.Values = spec.Values.Raw
	}
	for i, from := range spec.ValuesFrom {
		ref := from.SecretKeyRef
		file, present := l.secrets[ref.Name].Data[ref.Key]
		if !present {
			return report.Waiting("MissingSource", "the Secret %q has no key %q; check spec.helm.valuesFrom[%d]", ref.Name, ref.Key, i)
		}
		values, err := manifest.DecodeValues("Secret "+ref.Name+", key "+ref.Key, file)
		if err != nil {
			return invalidSource("%v", err)
		}
		chart.SecretValues = append(chart.SecretValues, values...)
		if !slices.ContainsFunc(values, func(document json.RawMessage) bool { return string(document) != "null" }) {
			l.LacksValues = true
		}
	}
	if ref := spec.CredentialsSecretRef; ref != nil {
		data := l.secrets[ref.Name].Data
		chart.Username, chart.Password = string(data[corev1.BasicAuthUsernameKey]), string(data[corev1.BasicAuthPasswordKey])
		chart.CA = data["ca.crt"]
	}
	l.Chart = &helm.Task{Release: ReleaseOf(l.addon), Chart: chart}
	// A rotated repository password is no reason for an upgrade.
	l.Chart.Revision, err = l.hash(chart.Repository, chart.Name, chart.Version, chart.Values, chart.SecretValues)
	return err
}
