package published

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const (
	withdrawn    = "the host no longer offers this kind, so nothing acts on its objects; the host's copies stay"
	otherVersion = "the host now offers this kind as %s, so nothing acts on its objects. Delete them all, which leaves the host's " +
		"copies, and create them again in that version"
	fieldManager = "nestling"
	// versionRecheck is how often the agent looks whether the objects of an earlier version have gone.
	versionRecheck = 5 * time.Second
)

var errOtherVersion = errors.New("the tenant has objects of another version")

type definition = *apiextensionsv1.CustomResourceDefinition

// isPublished is false for a CRD over which the tenant has applied its own, as when it installs the operator itself.
func isPublished(crd definition) bool {
	return tenant.IsShared(crd) && !slices.ContainsFunc(crd.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != fieldManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:versions"`)
	})
}

// Run gives the tenant each kind, and watches it until the context ends.
func (c *Controller) Run(ctx context.Context, definitions crds.Clients) {
	for _, r := range c.resources {
		offer := func(ctx context.Context) error { return r.offer(ctx, definitions) }
		go func() {
			_ = wait.PollUntilContextCancel(ctx, versionRecheck, true, func(ctx context.Context) (bool, error) {
				return !errors.Is(offer(ctx), errOtherVersion), nil
			})
			crds.Keep(ctx, offer, r.informer)
		}()
	}
	_ = wait.PollUntilContextCancel(ctx, 10*time.Second, true, func(ctx context.Context) (bool, error) {
		return c.withdrawOthers(ctx, definitions) == nil, nil
	})
}

func (c *Controller) withdrawOthers(ctx context.Context, definitions crds.Clients) error {
	known, err := definitions.Tenant.List(ctx, metav1.ListOptions{LabelSelector: tenant.SharedLabel})
	if err != nil {
		return err
	}
	for _, crd := range known.Items {
		if isPublished(&crd) && !slices.ContainsFunc(c.resources, func(r *resource) bool { return r.rules.Name() == crd.Name }) {
			_, withdrawErr := c.withdraw(ctx, definitions, &crd, withdrawn)
			err = errors.Join(err, withdrawErr, releasePropagation(ctx, c.TenantClient.AdmissionregistrationV1(), crd.Name))
		}
	}
	return err
}

// offer leaves alone a CRD that is the tenant's own.
func (r *resource) offer(ctx context.Context, definitions crds.Clients) error {
	host, err := definitions.Host.Get(ctx, r.rules.Name(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	wanted := r.PublishedDefinition(r.rules, host)
	if len(wanted.Spec.Versions) == 0 {
		return fmt.Errorf("the host's %s has no version %s", host.Name, r.rules.Version)
	}
	current, err := definitions.Tenant.Get(ctx, wanted.Name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := err == nil
	isTenants := exists && !isPublished(current)
	if r.isTenants.Swap(isTenants) != isTenants {
		r.review(r.kind.InTenant.All())
	}
	if isTenants {
		return nil
	}
	if exists {
		if err := r.agreeOnVersion(ctx, current.Spec.Versions[0].Name); err != nil {
			return err
		}
	}
	if err := holdPropagation(ctx, r.TenantClient.AdmissionregistrationV1(), r.rules); err != nil {
		return err
	}
	if exists {
		return r.update(ctx, definitions, host, current, wanted)
	}
	_, err = definitions.Tenant.Create(ctx, wanted, metav1.CreateOptions{FieldManager: fieldManager})
	return err
}

// agreeOnVersion tells the manager which version the tenant has, if that has another on record. A restored or retained cluster's
// version is nowhere but in its own data. The answer comes as new limits, and so with a new controller.
func (r *resource) agreeOnVersion(ctx context.Context, has string) error {
	known := r.Limits.KindVersions[r.rules.Name()]
	if has == known {
		return nil
	}
	err := r.namespaces.ReportVersion(ctx, r.rules.Name(), has)
	if err == nil && awaitsManager(has, known, r.rules.Version) {
		return errOtherVersion
	}
	return err
}

// awaitsManager reports whether the manager has offered another version than the tenant's only because it does not know of that.
func awaitsManager(has, known, offered string) bool { return has != offered && has != known }

// update moves the tenant to another version only if no object would change its meaning by that.
func (r *resource) update(ctx context.Context, definitions crds.Clients, host, current, wanted definition) (err error) {
	if served := &current.Spec.Versions[0]; served.Name == r.rules.Version {
		translate.KeepWithdrawnFields(r.rules, &wanted.Spec.Versions[0], served)
	} else if needsConversion(host, current, wanted) {
		if hasObjects, err := r.withdraw(ctx, definitions, current, fmt.Sprintf(otherVersion, r.rules.Version)); err != nil {
			return err
		} else if hasObjects {
			return errOtherVersion
		}
	}
	// An API server keeps each version in which it has stored an object.
	for _, earlier := range current.Spec.Versions {
		if earlier.Name != r.rules.Version && slices.Contains(current.Status.StoredVersions, earlier.Name) {
			earlier.Served, earlier.Storage = false, false
			wanted.Spec.Versions = append(wanted.Spec.Versions, earlier)
		}
	}
	if !equality.Semantic.DeepEqual(current.Spec, wanted.Spec) {
		current.Spec = wanted.Spec
		_, err = definitions.Tenant.Update(ctx, current, metav1.UpdateOptions{FieldManager: fieldManager})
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
func (c *Controller) withdraw(ctx context.Context, definitions crds.Clients, crd definition, why string) (hasObjects bool, _ error) {
	version := &crd.Spec.Versions[0]
	api := c.tenant.Resource(schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: crd.Spec.Names.Plural})
	all, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, source := range all.Items {
		if controllerutil.ContainsFinalizer(&source, objects.HostFinalizer) {
			c.Recorder.Event(&source, corev1.EventTypeWarning, "Withdrawn", why)
			err = errors.Join(err, setFinalizer(ctx, api, &source, controllerutil.RemoveFinalizer))
		}
	}
	if err != nil || ptr.Deref(version.DeprecationWarning, "") == why {
		return len(all.Items) > 0, err
	}
	version.Deprecated, version.DeprecationWarning = true, &why
	stored, err := definitions.Tenant.Update(ctx, crd, metav1.UpdateOptions{FieldManager: fieldManager})
	if err == nil {
		*crd = *stored
	}
	return len(all.Items) > 0, err
}
