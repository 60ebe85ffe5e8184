package published

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

const (
	withdrawn    = "the host no longer offers this kind, so nothing acts on its objects; the host's copies stay"
	otherVersion = "the host now offers this kind as %s, so nothing acts on its objects. Delete them all, which leaves the host's " +
		"copies, and create them again in that version"
	fieldManager = "nestling"
)

type definition = *apiextensionsv1.CustomResourceDefinition

// isPublished is false for a CRD over which the tenant has applied its own, as when it installs the operator itself.
func isPublished(crd definition) bool {
	return tenant.IsShared(crd) && !slices.ContainsFunc(crd.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != fieldManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:versions"`)
	})
}

// definitions keeps the tenant's CRDs of published kinds.
type definitions struct {
	shared     *kinds.Shared
	namespaces *namespaces.Controller
	clients    crds.Clients
	tenant     dynamic.Interface
}

func (d definitions) withdrawAllBut(ctx context.Context, offered []string) error {
	known, err := d.clients.Tenant.List(ctx, metav1.ListOptions{LabelSelector: tenant.SharedLabel})
	if err != nil {
		return err
	}
	for _, crd := range known.Items {
		if isPublished(&crd) && !slices.Contains(offered, crd.Name) {
			_, withdrawErr := d.withdraw(ctx, &crd, withdrawn)
			err = errors.Join(err, withdrawErr, releasePropagation(ctx, d.shared.TenantClient.AdmissionregistrationV1(), crd.Name))
		}
	}
	return err
}

// offer gives the tenant a kind. It leaves alone a CRD that is the tenant's own, and first says through found whether there is one.
func (d definitions) offer(ctx context.Context, rules tenant.Resource, found func(hasOwn bool)) error {
	limits := d.shared.Settings().Limits
	host, err := d.clients.Host.Get(ctx, rules.Name(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	wanted := tenantDefinition(limits.Hostnames, rules, host)
	if len(wanted.Spec.Versions) == 0 {
		return fmt.Errorf("the host's %s has no version %s", host.Name, rules.Version)
	}
	current, err := d.clients.Tenant.Get(ctx, wanted.Name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := err == nil
	hasOwn := exists && !isPublished(current)
	found(hasOwn)
	if hasOwn {
		return nil
	}
	if exists {
		if err := d.agreeOnVersion(ctx, rules, current.Spec.Versions[0].Name, limits.KindVersions[rules.Name()]); err != nil {
			return err
		}
	}
	if err := holdPropagation(ctx, d.shared.TenantClient.AdmissionregistrationV1(), rules); err != nil {
		return err
	}
	if exists {
		return d.update(ctx, rules, host, current, wanted)
	}
	_, err = d.clients.Tenant.Create(ctx, wanted, metav1.CreateOptions{FieldManager: fieldManager})
	return err
}

// agreeOnVersion tells the manager which version the tenant has, if that has another on record. A restored or retained cluster's
// version is nowhere but in its own data. The answer comes as new limits.
func (d definitions) agreeOnVersion(ctx context.Context, rules tenant.Resource, has, known string) error {
	if has == known {
		return nil
	}
	err := d.namespaces.ReportVersion(ctx, rules.Name(), has)
	if err == nil && awaitsManager(has, known, rules.Version) {
		return crds.ErrNotYet
	}
	return err
}

// awaitsManager reports whether the manager has offered another version than the tenant's only because it does not know of that.
func awaitsManager(has, known, offered string) bool { return has != offered && has != known }

// update moves the tenant to another version only if no object would change its meaning by that.
func (d definitions) update(ctx context.Context, rules tenant.Resource, host, current, wanted definition) (err error) {
	if served := &current.Spec.Versions[0]; served.Name == rules.Version {
		keepWithdrawnFields(rules, &wanted.Spec.Versions[0], served)
	} else if needsConversion(host, current, wanted) {
		hasObjects, err := d.withdraw(ctx, current, fmt.Sprintf(otherVersion, rules.Version))
		if err != nil {
			return err
		}
		if hasObjects {
			return crds.ErrNotYet
		}
	}
	// An API server keeps each version in which it has stored an object.
	for _, earlier := range current.Spec.Versions {
		if earlier.Name != rules.Version && slices.Contains(current.Status.StoredVersions, earlier.Name) {
			earlier.Served, earlier.Storage = false, false
			wanted.Spec.Versions = append(wanted.Spec.Versions, earlier)
		}
	}
	if !equality.Semantic.DeepEqual(current.Spec, wanted.Spec) {
		current.Spec = wanted.Spec
		_, err = d.clients.Tenant.Update(ctx, current, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	return err
}

// needsConversion reports whether the tenant's objects cannot be read as the wanted version. Only the host can convert them.
func needsConversion(host, current, wanted definition) bool {
	spec := func(crd definition) apiextensionsv1.JSONSchemaProps {
		return crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	}
	hasWebhook := host.Spec.Conversion != nil && host.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	return hasWebhook || !equality.Semantic.DeepEqual(spec(current), spec(wanted))
}

// withdraw leaves the tenant its objects, which go on with their copies if the offer comes back. It lets them be deleted,
// and has the tenant's API warn whoever uses the kind.
func (d definitions) withdraw(ctx context.Context, crd definition, why string) (hasObjects bool, _ error) {
	version := &crd.Spec.Versions[0]
	name := schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: crd.Spec.Names.Plural}
	inTenant := objects.CustomIn(d.tenant, name)
	all, err := inTenant(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, source := range all.Items {
		if controllerutil.ContainsFinalizer(&source, objects.HostFinalizer) {
			d.shared.Recorder.Event(&source, corev1.EventTypeWarning, "Withdrawn", why)
			err = errors.Join(err, objects.SetFinalizer(ctx, inTenant(source.GetNamespace()), &source, controllerutil.RemoveFinalizer))
		}
	}
	if err != nil || ptr.Deref(version.DeprecationWarning, "") == why {
		return len(all.Items) > 0, err
	}
	version.Deprecated, version.DeprecationWarning = true, &why
	stored, err := d.clients.Tenant.Update(ctx, crd, metav1.UpdateOptions{FieldManager: fieldManager})
	if err == nil {
		*crd = *stored
	}
	return len(all.Items) > 0, err
}
