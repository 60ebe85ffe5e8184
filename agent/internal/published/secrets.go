package published

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const (
	secretIndex = "secret"
	// madeForAnnotation is on a tenant's Secret that comes from the host's operator, and has the kind and name of its object.
	madeForAnnotation = tenant.Domain + "/made-for"
)

// secrets copies the Secrets that the objects of one kind name, to the host or from it.
type secrets struct {
	shared  *kinds.Shared
	rules   tenant.Resource
	kind    *kinds.Kind[*corev1.Secret]
	sources objects.View[object]
}

// secretsOf returns those that a source names. No limit changes them.
func secretsOf(settings translate.Tenant, rules tenant.Resource, source object) []secretUse {
	_, uses, _ := hostCopy(settings, rules, source, nil)
	return uses
}

// watch adds a source to the queue when one of its Secrets changes.
func (s secrets) watch(changed *queue.Queue) {
	s.sources.Index(secretIndex, func(source object) (names []string) {
		for _, use := range secretsOf(s.shared.Settings(), s.rules, source) {
			names = append(names, source.GetNamespace()+"/"+use.name, use.hostName)
		}
		return names
	})
	s.shared.OnStop(s.kind.InTenant.OnChange(func(secret *corev1.Secret) {
		queue.AddAll(changed, s.sources.By(secretIndex, cache.MetaObjectToName(secret).String()))
	}))
	s.shared.OnStop(s.kind.OnHost.OnChange(func(_ *hostcache.Namespace, secret *corev1.Secret) {
		queue.AddAll(changed, s.sources.By(secretIndex, secret.Name))
	}))
}

func (s secrets) copy(ctx context.Context, pair copier.Pair[object]) error {
	var errs []error
	for _, use := range secretsOf(pair.Settings, s.rules, pair.Source) {
		inTenant, err := s.kind.Read(ctx, pair.HostNS.Name, use.name)
		if err != nil {
			return err
		}
		onHost := s.kind.OnHost.Get(pair.HostNS, use.hostName)
		if use.toTenant {
			err = s.copyUp(ctx, pair.Source, use, inTenant, onHost)
		} else {
			err = s.copyDown(ctx, pair, use, inTenant, onHost)
		}
		errs = append(errs, s.shared.HostRefusal(err))
	}
	return errors.Join(errs...)
}

// copyDown leaves the copy of a Secret that has gone, since the operator may need it to clean up.
func (s secrets) copyDown(ctx context.Context, pair copier.Pair[object], use secretUse, inTenant, onHost *corev1.Secret) error {
	if inTenant == nil {
		return syncerror.New("MissingReference", "waiting for the Secret %q, which does not exist", use.name)
	}
	wanted := pair.Settings.Secret(inTenant)
	wanted.Name = use.hostName
	if inTenant.Type == corev1.SecretTypeTLS {
		wanted.Type = inTenant.Type
	}
	return put(ctx, s.kind.HostAPI(pair.HostNS), wanted, onHost)
}

// copyUp leaves the tenant's Secret when the object goes, as operators do.
func (s secrets) copyUp(ctx context.Context, source object, use secretUse, inTenant, onHost *corev1.Secret) error {
	if onHost == nil {
		return nil
	}
	exists := func(name string) bool { return s.sources.Get(source.GetNamespace(), name) != nil }
	if inTenant != nil && !mayOverwrite(inTenant, s.rules.Name(), source.GetName(), exists) {
		return syncerror.New("NameTaken", "the Secret %q exists and was not made for this %s; delete it, or use another name",
			use.name, s.rules.Kind)
	}
	wanted := &corev1.Secret{Type: onHost.Type, Data: onHost.Data, ObjectMeta: metav1.ObjectMeta{
		Namespace: source.GetNamespace(), Name: use.name,
		Annotations: map[string]string{madeForAnnotation: s.rules.Name() + "/" + source.GetName()},
	}}
	if wanted.Type == corev1.SecretTypeServiceAccountToken {
		wanted.Type = corev1.SecretTypeOpaque
	}
	return put(ctx, s.kind.TenantAPI(wanted.Namespace), wanted, inTenant)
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

// removeUnused deletes an object's host Secrets, but for those that its copy, if it has one, still names.
func (s secrets) removeUnused(ctx context.Context, pair copier.Pair[object]) (err error) {
	isUnused := unusedSecrets(secretPrefix(s.rules, pair.Source.GetName()), pair.Copy)
	for _, secret := range s.kind.OnHost.Named(pair.HostNS, isUnused) {
		err = errors.Join(err, objects.Remove(ctx, s.kind.HostAPI(pair.HostNS), secret, nil))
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
		return isSecretOf(prefix, hostName) && !bytes.Contains(spec, []byte(hostName))
	}
}
