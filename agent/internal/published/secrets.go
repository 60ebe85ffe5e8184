package published

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const (
	secretIndex = "secret"
	// madeForAnnotation is on a tenant's Secret that comes from the host's operator, and has the kind and name of its object.
	madeForAnnotation = tenant.Domain + "/made-for"
)

func (r *resource) watchSecrets() {
	r.kind.InTenant.Index(secretIndex, func(source object) (names []string) {
		_, secrets, _ := r.Published(r.rules, source, nil)
		for _, use := range secrets {
			names = append(names, source.GetNamespace()+"/"+use.Name, use.HostName)
		}
		return names
	})
	r.secrets.InTenant.OnChange(func(secret *corev1.Secret) {
		r.review(r.kind.InTenant.By(secretIndex, cache.MetaObjectToName(secret).String()))
	})
	r.secrets.OnHost.OnChange(func(_ *hostcache.Namespace, secret *corev1.Secret) {
		r.review(r.kind.InTenant.By(secretIndex, secret.Name))
	})
}

func (r *resource) copySecrets(ctx context.Context, hostNS *hostcache.Namespace, source object, uses []translate.SecretUse) (err error) {
	for _, use := range uses {
		inTenant, readErr := r.secrets.Read(ctx, hostNS.Name, use.Name)
		if readErr != nil {
			return readErr
		}
		onHost := r.secrets.OnHost.Get(hostNS, use.HostName)
		if use.ToTenant {
			err = cmp.Or(err, r.copyUp(ctx, source, use, inTenant, onHost))
		} else {
			err = cmp.Or(err, r.copyDown(ctx, hostNS, use, inTenant, onHost))
		}
	}
	return err
}

// copyDown leaves the copy of a Secret that has gone, since the operator may need it to clean up.
func (r *resource) copyDown(
	ctx context.Context, hostNS *hostcache.Namespace, use translate.SecretUse, inTenant, onHost *corev1.Secret,
) error {
	if inTenant == nil {
		return syncerror.New("MissingReference", "waiting for the Secret %q, which does not exist", use.Name)
	}
	wanted := r.Secret(inTenant)
	if wanted.Name = use.HostName; inTenant.Type == corev1.SecretTypeTLS {
		wanted.Type = inTenant.Type
	}
	return put(ctx, r.secrets.HostAPI(hostNS), wanted, onHost)
}

// copyUp leaves the tenant's Secret when the object goes, as operators do.
func (r *resource) copyUp(ctx context.Context, source object, use translate.SecretUse, inTenant, onHost *corev1.Secret) error {
	if onHost == nil {
		return nil
	}
	exists := func(name string) bool { return r.kind.InTenant.Get(source.GetNamespace(), name) != nil }
	if inTenant != nil && !mayOverwrite(inTenant, r.rules.Name(), source.GetName(), exists) {
		return syncerror.New("NameTaken", "the Secret %q exists and was not made for this %s; delete it, or use another name",
			use.Name, r.rules.Kind)
	}
	wanted := &corev1.Secret{Type: onHost.Type, Data: onHost.Data, ObjectMeta: metav1.ObjectMeta{
		Namespace: source.GetNamespace(), Name: use.Name,
		Annotations: map[string]string{madeForAnnotation: r.rules.Name() + "/" + source.GetName()},
	}}
	if wanted.Type == corev1.SecretTypeServiceAccountToken {
		wanted.Type = corev1.SecretTypeOpaque
	}
	return put(ctx, r.secrets.TenantAPI(wanted.Namespace), wanted, inTenant)
}

// mayOverwrite reports whether a tenant's Secret was made for this object, or for one of its kind that no longer exists.
func mayOverwrite(secret *corev1.Secret, crd, name string, exists func(name string) bool) bool {
	kind, holder, _ := strings.Cut(secret.Annotations[madeForAnnotation], "/")
	return kind == crd && (holder == name || !exists(holder))
}

// put makes a Secret have the wanted type, data and annotations. One of another type goes, and its event brings the next sync.
func put(ctx context.Context, api objects.API[*corev1.Secret], wanted, current *corev1.Secret) (err error) {
	if current == nil {
		_, err = api.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	}
	if current.Type != wanted.Type {
		return objects.Remove(ctx, api, current, nil)
	}
	updated := current.DeepCopy()
	updated.Data, updated.Annotations = wanted.Data, labels.Merge(current.Annotations, wanted.Annotations)
	if !equality.Semantic.DeepEqual(updated, current) {
		_, err = api.Update(ctx, updated, metav1.UpdateOptions{})
	}
	return err
}

// removeSecrets deletes an object's host Secrets, but for those that its copy, if it has one, still names.
func (r *resource) removeSecrets(ctx context.Context, hostNS *hostcache.Namespace, source, host object) (err error) {
	for _, secret := range r.secrets.OnHost.Named(hostNS, unusedSecrets(translate.SecretPrefix(r.rules, source.GetName()), host)) {
		err = errors.Join(err, objects.Remove(ctx, r.secrets.HostAPI(hostNS), secret, nil))
	}
	return err
}

// unusedSecrets looks through the whole spec, since a field that is no longer published still names its Secret.
func unusedSecrets(prefix string, host object) func(hostName string) bool {
	var spec []byte
	if host != nil {
		spec, _ = json.Marshal(host.Object["spec"]) // It has come from an API server.
	}
	return func(hostName string) bool {
		return translate.IsSecretOf(prefix, hostName) && !bytes.Contains(spec, []byte(hostName))
	}
}
