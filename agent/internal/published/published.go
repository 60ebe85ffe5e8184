// Package published syncs the custom resources that a NestedShare offers. A host object may stand for a database, so it is
// deleted only when the tenant deletes its source, and never made a second time. The decisions are in decide.go.
package published

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/keep"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

type object = objects.Untyped

// Controller has a part for each kind.
type Controller struct {
	*kinds.Shared
	secrets    *kinds.Kind[*corev1.Secret]
	namespaces *namespaces.Controller
	notes      keep.Notes
	tenant     dynamic.Interface
	resources  []*resource
}

// resource syncs one kind.
type resource struct {
	*Controller
	rules    tenant.Resource
	kind     *kinds.Kind[object]
	informer cache.SharedIndexInformer
	inTenant dynamic.NamespaceableResourceInterface
	queue    *queue.Queue
	// isTenants is set while the tenant has a CRD of its own under this name.
	isTenants atomic.Bool
}

// New returns a controller that sees nothing of the tenant until Run.
func New(
	shared *kinds.Shared, secrets *kinds.Kind[*corev1.Secret], granted *namespaces.Controller, notes keep.Notes,
	host, inTenant dynamic.Interface,
) *Controller {
	c := &Controller{Shared: shared, secrets: secrets, namespaces: granted, notes: notes, tenant: inTenant}
	for _, rules := range c.Limits.Resources {
		c.resources = append(c.resources, c.newResource(rules, host))
	}
	return c
}

func (c *Controller) newResource(rules tenant.Resource, host dynamic.Interface) *resource {
	name := schema.GroupVersionResource{Group: rules.Group, Version: rules.Version, Resource: rules.Plural}
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	r := &resource{Controller: c, rules: rules, inTenant: c.tenant.Resource(name)}
	r.informer = dynamicinformer.NewFilteredDynamicInformer(c.tenant, name, metav1.NamespaceAll, 0, byNamespace, nil).Informer()
	r.kind = kinds.New(c.Shared, objects.CustomIn(c.tenant, name), objects.CustomIn(host, name), kinds.Options[object]{
		Name: rules.Name(), Informer: r.informer, Optional: true,
		Usage: func(copied object) corev1.ResourceList { return translate.PublishedUsage(rules, copied) },
	})
	r.queue = c.Queues.New(rules.Name(), 2, r.sync)
	r.kind.OnSource(r.queue.AddObject)
	r.kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, copied object) { r.queue.Add(hostNS.Key(copied.GetName())) })
	c.namespaces.OnAbsent(func(namespace string) { r.review(r.kind.InTenant.In(namespace)) })
	c.notes.OnChange(schema.GroupKind{Group: rules.Group, Kind: rules.Kind}, r.queue.Add)
	r.watchSecrets()
	return r
}

func (r *resource) review(sources []object) {
	for _, source := range sources {
		r.queue.AddObject(source)
	}
}

// SourceOf returns the tenant's object behind the host object that an Event is about, or nil.
func (c *Controller) SourceOf(hostNS *hostcache.Namespace, about corev1.ObjectReference) metav1.Object {
	for _, r := range c.resources {
		if about.GroupVersionKind().GroupKind() == (schema.GroupKind{Group: r.rules.Group, Kind: r.rules.Kind}) {
			return r.kind.SourceOf(hostNS, about)
		}
	}
	return nil
}

func (r *resource) sync(ctx context.Context, name queue.Key) error {
	source, hostNS := r.kind.InTenant.Get(name.Namespace, name.Name), r.HostNamespaces.Get(name.Namespace)
	switch {
	case source == nil && hostNS == nil:
		return nil
	case source == nil:
		return r.reportLeftOver(ctx, hostNS, name.Name)
	case r.isTenants.Load() || source.GetDeletionTimestamp() != nil && hostNS == nil && r.namespaces.IsAbsent(name.Namespace):
		return setFinalizer(ctx, r.inTenant, source, controllerutil.RemoveFinalizer)
	case hostNS == nil:
		r.namespaces.Need(name.Namespace)
		return r.Warn(source, r.namespaces.WhyNoHostNamespace(name.Namespace))
	}
	host, err := r.hostObject(ctx, hostNS, source)
	if err != nil {
		return r.Warn(source, err)
	}
	if isCopyOf(r.ID, host, source) {
		err = r.notes.Set(ctx, hostNS, host.GroupVersionKind(), host, translate.CheckDeletion(source) != nil)
		err = r.Warn(source, r.HostRefusal(err))
	}
	return errors.Join(err, r.Warn(source, r.act(ctx, decide(r.ID, source, host), hostNS, source, host)))
}

// hostObject returns the one with the source's name, or nil. It asks the host's API before a deletion, and before a report of a loss.
func (r *resource) hostObject(ctx context.Context, hostNS *hostcache.Namespace, source object) (object, error) {
	if err := r.kind.OnHost.Watch(ctx, hostNS); err != nil {
		return nil, err
	}
	host := r.kind.OnHost.Get(hostNS, source.GetName())
	if source.GetDeletionTimestamp() == nil && decide(r.ID, source, host) != reportLost {
		return host, nil
	}
	host, err := r.kind.HostAPI(hostNS).Get(ctx, source.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, r.HostRefusal(client.IgnoreNotFound(err))
	}
	return host, nil
}

// act takes one step. The event of each write brings the next sync.
func (r *resource) act(ctx context.Context, next action, hostNS *hostcache.Namespace, source, host object) error {
	switch next {
	case addFinalizer:
		return setFinalizer(ctx, r.inTenant, source, controllerutil.AddFinalizer)
	case writeCopy:
		return r.HostRefusal(r.write(ctx, hostNS, source, host))
	case recordCopy:
		return annotate(ctx, r.inTenant, source, copiedAnnotation, recordOf(source, host))
	case reportNameTaken:
		return syncerror.NameTaken(r.rules.Kind, source.GetName())
	case reportLost:
		return r.markLost(ctx, source)
	case awaitEarlier:
		return syncerror.New("WaitingForOperator", "waiting for the host's operator to remove an earlier %s of this name", r.rules.Kind)
	case recordPropagation:
		// A second deletion changes the policy of one that is under way.
		if isCopyOf(r.ID, host, source) && host.GetDeletionTimestamp() != nil {
			if err := removeCopy(ctx, r.kind.HostAPI(hostNS), host, propagationOf(source)); err != nil {
				return r.HostRefusal(err)
			}
		}
		return annotate(ctx, r.inTenant, source, propagationAnnotation, string(propagationOf(source)))
	case refuseDeletion:
		return reportRefusedDeletion(ctx, r.inTenant, source, translate.CheckDeletion(source))
	case deleteCopy:
		return r.HostRefusal(removeCopy(ctx, r.kind.HostAPI(hostNS), host, propagationOf(source)))
	case awaitOperator:
		// The operator may be waiting for a change of the spec, and say so in the status.
		err := r.Warn(source, r.HostRefusal(r.write(ctx, hostNS, source, host)))
		return errors.Join(syncerror.New("WaitingForOperator", "waiting for the host's operator to remove %s", host.GetFinalizers()), err)
	case releaseAll:
		if err := r.removeSecrets(ctx, hostNS, source, nil); err != nil {
			return r.HostRefusal(err)
		}
		return setFinalizer(ctx, r.inTenant, source, controllerutil.RemoveFinalizer)
	case releaseSource:
		return setFinalizer(ctx, r.inTenant, source, controllerutil.RemoveFinalizer)
	}
	return nil
}

// write takes over a host object whose source has gone missing, as when an object is applied again after a restore.
func (r *resource) write(ctx context.Context, hostNS *hostcache.Namespace, source, host object) error {
	wanted, secrets, err := r.Published(r.rules, source, host)
	if err != nil {
		return r.refuse(ctx, hostNS, source, host, err)
	}
	// A copy that is there goes on as it is, so that its status and its Secrets stay fresh.
	var refusal error
	if err := translate.CheckMetadata(source); err != nil {
		if refusal = syncerror.Refused(err); wanted != host {
			return r.refuse(ctx, hostNS, source, host, err)
		}
	}
	// The operator may have all that it needs, so a missing Secret holds nothing up.
	secretsErr := r.copySecrets(ctx, hostNS, source, secrets)
	switch {
	case host == nil:
		r.WarnOfDropped(source, wanted, "a published object's never do")
		_, err = r.kind.HostAPI(hostNS).Create(ctx, wanted, metav1.CreateOptions{})
	case wanted != host:
		r.WarnOfDropped(source, wanted, "a published object's never do")
		_, err = r.kind.HostAPI(hostNS).Update(ctx, wanted, metav1.UpdateOptions{})
	default:
		err = errors.Join(r.passUp(ctx, source, host, secrets), r.removeSecrets(ctx, hostNS, source, host))
	}
	return cmp.Or(err, refusal, secretsErr)
}

// refuse leaves a copy as it is, but for the host names that the tenant may no longer have.
func (r *resource) refuse(ctx context.Context, hostNS *hostcache.Namespace, source, host object, why error) error {
	if narrowed := r.WithoutWithdrawnNames(r.rules, source, host); narrowed != nil {
		if _, err := r.kind.HostAPI(hostNS).Update(ctx, narrowed, metav1.UpdateOptions{}); queue.IsStale(err) {
			return err
		} else if err != nil {
			why = fmt.Errorf("%w; its copy still has such a name, because %w", why, r.HostRefusal(err))
		}
	}
	return syncerror.Refused(why)
}

func (r *resource) passUp(ctx context.Context, source, host object, secrets []translate.SecretUse) (err error) {
	current, _ := source.Object["status"].(map[string]any)
	if status := r.PublishedStatus(source, host, secrets); !equality.Semantic.DeepEqual(status, current) {
		updated := source.DeepCopy()
		updated.Object["status"] = status
		_, err = r.inTenant.Namespace(source.GetNamespace()).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	}
	return err
}

func annotate(ctx context.Context, api dynamic.NamespaceableResourceInterface, source object, key, value string) error {
	changed := source.DeepCopy()
	changed.SetAnnotations(labels.Merge(source.GetAnnotations(), map[string]string{key: value}))
	_, err := api.Namespace(source.GetNamespace()).Update(ctx, changed, metav1.UpdateOptions{})
	return err
}

// setFinalizer updates, since a custom resource takes no strategic merge.
func setFinalizer(
	ctx context.Context, api dynamic.NamespaceableResourceInterface, source object, change func(client.Object, string) bool,
) (err error) {
	if changed := source.DeepCopy(); change(changed, objects.HostFinalizer) {
		_, err = api.Namespace(source.GetNamespace()).Update(ctx, changed, metav1.UpdateOptions{})
	}
	return err
}
