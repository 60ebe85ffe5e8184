package addons

import (
	"cmp"
	"context"
	"encoding/base64"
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

// content is what an addon's sources hold. It is the same for every cluster.
type content struct {
	objects []object
	// copies counts those at the start that are copies of Secrets.
	copies int
	// namespaces are created if they are missing, but do not belong to the addon.
	namespaces []string
	// chart is nil unless the addon is a Helm release.
	chart *helm.Task
	// emptySource names one that holds no object, as a file does when the command that was to write it has failed.
	emptySource string
	// lacksValues is the same for a chart's values files.
	lacksValues bool
	// revision changes when any of this does.
	revision string
}

// object is one thing to apply.
type object struct {
	manifest.Object
	// confidential objects hold secret values, which the cluster may quote when it refuses them.
	confidential bool
}

// loader reads an addon's sources.
type loader struct {
	content
	host    client.Reader
	addon   *addonsv1.NestedAddon
	secrets map[string]*corev1.Secret
	// imageRepository is for a built-in addon that names none.
	imageRepository string
}

func invalidSource(format string, args ...any) error {
	return report.Waiting("InvalidSource", format, args...)
}

func loadContent(ctx context.Context, host client.Reader, addon *addonsv1.NestedAddon, imageRepository string) (*content, error) {
	l := &loader{host: host, addon: addon, imageRepository: imageRepository, secrets: map[string]*corev1.Secret{}}
	for _, step := range []func(context.Context) error{l.readSecrets, l.copySecrets, l.readManifests, l.readBuiltin, l.readChart} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if len(l.objects) > maxObjects {
		return nil, invalidSource("the addon has %d objects, and the limit is %d; split it", len(l.objects), maxObjects)
	}
	var err error
	l.revision, err = l.hash(l.objects, l.chart)
	if addon.Spec.Variables == addonsv1.VariablesEnabled {
		l.revision = tenant.Hash(l.revision) // The same text now means something else.
	}
	return &l.content, err
}

// hash is salted with what only a reader of the Secrets knows, so that it gives away no weak password.
func (l *loader) hash(values ...any) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(l.secrets)) {
		values = append(values, l.secrets[name].UID)
	}
	encoded, err := json.Marshal(values)
	return tenant.Hash(string(encoded)), err
}

func secretNames(spec addonsv1.NestedAddonSpec) (names []string) {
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
	for _, name := range secretNames(l.addon.Spec) {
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
		l.objects = append(l.objects, object{secret, true})
		l.namespaces, l.copies = append(l.namespaces, copied.Namespace), l.copies+1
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
			l.emptySource = cmp.Or(l.emptySource, name)
		}
		for _, key := range slices.Sorted(maps.Keys(files)) {
			if size += len(files[key]); size > manifest.MaxBytes {
				return invalidSource("the addon's manifests are larger than %d MiB; split it", manifest.MaxBytes>>20)
			}
			objects, err := decode(name+", key "+key, files[key], source.SecretRef != nil)
			if err != nil {
				return err
			}
			if len(objects) == 0 {
				l.emptySource = cmp.Or(l.emptySource, name+", key "+key)
			}
			l.objects = append(l.objects, objects...)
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
	objects, err := decode("the built-in addon "+string(addon.Name), text, false)
	l.objects = append(l.objects, objects...)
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

func decode(source string, data []byte, confidential bool) ([]object, error) {
	decoded, err := manifest.Decode(source, data)
	if err != nil {
		return nil, invalidSource("%v", err)
	}
	objects := make([]object, len(decoded))
	for i, found := range decoded {
		if isSecret(found.Unstructured) {
			foldStringData(found.Unstructured)
		}
		// What `kubectl get -o yaml` adds would make every apply fail.
		for _, field := range []string{"resourceVersion", "uid", "creationTimestamp", "generation", "managedFields"} {
			unstructured.RemoveNestedField(found.Object, "metadata", field)
		}
		delete(found.Object, "status")
		objects[i] = object{found, confidential || isSecret(found.Unstructured)}
	}
	return objects, nil
}

func isSecret(found *unstructured.Unstructured) bool {
	return found.GetAPIVersion() == "v1" && found.GetKind() == "Secret"
}

// foldStringData lets server-side apply see which keys are the addon's, so that it can drop them later.
func foldStringData(secret *unstructured.Unstructured) {
	values, _, err := unstructured.NestedStringMap(secret.Object, "stringData")
	if err != nil {
		return // The cluster will say what is wrong with it.
	}
	if secret.Object["data"] == nil {
		delete(secret.Object, "data")
	}
	for key, value := range values {
		if unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key) != nil {
			return
		}
	}
	delete(secret.Object, "stringData")
}

func releaseOf(addon *addonsv1.NestedAddon) helm.Release {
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
			l.lacksValues = true
		}
	}
	if ref := spec.CredentialsSecretRef; ref != nil {
		data := l.secrets[ref.Name].Data
		chart.Username, chart.Password = string(data[corev1.BasicAuthUsernameKey]), string(data[corev1.BasicAuthPasswordKey])
		chart.CA = data["ca.crt"]
	}
	l.chart = &helm.Task{Release: releaseOf(l.addon), Chart: chart}
	// A rotated repository password is no reason for an upgrade.
	l.chart.Revision, err = l.hash(chart.Repository, chart.Name, chart.Version, chart.Values, chart.SecretValues)
	return err
}
