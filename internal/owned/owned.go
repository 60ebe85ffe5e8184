// Package owned writes the host objects that belong to one of Nestling's resources. It marks what it
// writes, and never touches an object because its name matches.
package owned

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// fieldManager is the name under which the manager writes.
const fieldManager = "nestling"

// Managed labels everything that the manager writes on the host. Of most kinds, its cache holds nothing else.
var Managed = labels.Set{tenant.ManagedByLabel: tenant.ManagedBy}

// Host is the manager's access to the host cluster.
type Host struct {
	client.Client
	// Live reads from the API server, without the cache.
	Live client.Reader
	// Clock is the time of every controller, which a test can step.
	Clock clock.PassiveClock
	// Reporter must be set before anything is written.
	Reporter *report.Reporter
	// AssignsUsers is set if the host picks each pod's user ID, and refuses others.
	AssignsUsers bool
	// Namespace, if set, is the only one whose resources are reconciled.
	Namespace string
	// OwnNamespace is the one that the manager runs in.
	OwnNamespace string
	Applied      Applied
}

// NewHost wraps a caching client and a direct reader.
func NewHost(cached client.Client, live client.Reader) *Host {
	return &Host{Client: client.WithFieldOwner(cached, fieldManager), Live: live, Clock: clock.RealClock{}}
}

// InScope keeps a reconciler to the Namespace. The cache is not narrowed, since a tenant's host namespaces
// are others, and admission and the agents' share of the host's API concern all clusters.
func (h *Host) InScope(next reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if h.Namespace != "" && request.Namespace != h.Namespace {
			return reconcile.Result{}, nil
		}
		return next.Reconcile(ctx, request)
	}
}

// Find reads the object that has this one's name into it, and reports whether there is one. A miss in
// the cache proves nothing, so it then asks the host.
func (h *Host) Find(ctx context.Context, object client.Object) (bool, error) {
	if found, err := get(ctx, h.Client, object); found || err != nil {
		return found, err
	}
	return get(ctx, h.Live, object)
}

func get(ctx context.Context, from client.Reader, object client.Object) (bool, error) {
	err := from.Get(ctx, client.ObjectKeyFromObject(object), object)
	return err == nil, client.IgnoreNotFound(err)
}

// Set is the host objects of one owner. Load reads one, Apply and Save write them, and Edit and Remove change those that are there.
type Set struct {
	Host     *Host
	Cluster  tenant.Cluster
	owner    client.Object
	uncached bool
	// holder, if set, replaces the owner in owner references. With lasting, the objects get no owner reference.
	holder  client.Object
	lasting bool
}

// For returns the set of an owner that belongs to the given cluster.
func (h *Host) For(owner client.Object, cluster tenant.Cluster) Set {
	return Set{Host: h, Cluster: cluster, owner: owner}
}

// Meta names an object in the control plane namespace.
func (s Set) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Cluster.Namespace, Name: name}
}

// Labels returns the marks of the set's objects.
func (s Set) Labels() labels.Set {
	return labels.Merge(Managed, labels.Set{tenant.Label: string(s.Cluster.ID()), clusterv1.ClusterNameLabel: s.Cluster.Name})
}

// Load is Find for an object that must belong to the set.
func (s Set) Load(ctx context.Context, object client.Object) (found bool, err error) {
	if s.uncached {
		found, err = get(ctx, s.Host.Live, object)
	} else {
		found, err = s.Host.Find(ctx, object)
	}
	if found {
		err = s.check(object)
	}
	return found && err == nil, err
}

func (s Set) check(object client.Object) error {
	if !s.Cluster.ID().Owns(object) && !metav1.IsControlledBy(object, s.owner) {
		return report.Waiting("NameTaken", "%s exists and does not belong to this cluster; rename or delete it", s.describe(object))
	}
	controller := metav1.GetControllerOf(object)
	if controller != nil && controller.UID != s.owner.GetUID() && controller.Kind != clusterv1.ClusterKind {
		return report.Waiting("NameTaken", "%s belongs to another or an earlier %s %q; waiting for it to go",
			s.describe(object), controller.Kind, controller.Name)
	}
	return nil
}

// Uncached returns the set as the host has it now, for a decision that a stale object would make wrong.
func (s Set) Uncached() Set {
	s.uncached = true
	return s
}

// Save creates an object, or updates one that Load has read. It is for content that cannot be derived
// again, such as keys: it fails rather than overwrite what it has not seen.
func (s Set) Save(ctx context.Context, object client.Object) error {
	err := s.claim(object)
	switch {
	case err != nil:
	case object.GetResourceVersion() == "":
		err = s.Host.Create(ctx, object)
	default:
		err = s.Host.Update(ctx, object)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", s.describe(object), err)
	}
	return nil
}

// Edit changes those of the objects that are there and belong to the set. It trusts the cache, unless the set is Uncached.
func (s Set) Edit(ctx context.Context, change func(client.Object), objects ...client.Object) error {
	for _, object := range objects {
		found, err := s.peek(ctx, object)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		wasRetained := IsRetained(object)
		if err := patch.Edit(ctx, s.Host, object, func() { change(object) }, patch.Locked); err != nil {
			return fmt.Errorf("change %s: %w", s.describe(object), err)
		}
		if holdsData(object) && IsRetained(object) && !wasRetained {
			s.Event(ctx, object, "Retained", "Kept the host's %s", s.describe(object))
		}
	}
	return nil
}

// peek reads an object, and reports whether it is there and belongs to the set.
func (s Set) peek(ctx context.Context, object client.Object) (bool, error) {
	var from client.Reader = s.Host.Client
	if s.uncached {
		from = s.Host.Live
	}
	found, err := get(ctx, from, object)
	return found && s.check(object) == nil, err
}

// Remove deletes those of the objects that belong to the set. It trusts the cache, unless the set is Uncached.
func (s Set) Remove(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		found, err := s.peek(ctx, object)
		if err != nil {
			return err
		}
		if !found || object.GetDeletionTimestamp() != nil || IsRetained(object) {
			continue
		}
		sameObject := client.Preconditions{UID: new(object.GetUID())}
		err = s.Host.Delete(ctx, object, sameObject, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s: %w", s.describe(object), err)
		}
		if err == nil && holdsData(object) {
			s.Event(ctx, object, "Deleted", "Deleted the host's %s", s.describe(object))
		}
	}
	return nil
}

func holdsData(object client.Object) bool {
	switch object.(type) {
	case *corev1.Namespace, *corev1.PersistentVolumeClaim:
		return true
	}
	return false
}

// Event records on the set's owner that something was done to the related object.
func (s Set) Event(ctx context.Context, related client.Object, reason, format string, args ...any) {
	s.Host.Reporter.Record(ctx, s.owner, report.Event{Reason: reason, Message: fmt.Sprintf(format, args...), Related: related})
}

func (s Set) claim(object client.Object) error {
	object.SetLabels(labels.Merge(object.GetLabels(), s.Labels()))
	if s.lasting {
		makeLasting(object)
	}
	if s.lasting || object.GetNamespace() != s.owner.GetNamespace() {
		return nil
	}
	controller := cmp.Or(s.holder, s.owner)
	return controllerutil.SetControllerReference(controller, object, s.Host.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
}

func (s Set) describe(object client.Object) string {
	kind, _ := s.Host.GroupVersionKindFor(object)
	return fmt.Sprintf("%s %q", kind.Kind, object.GetName())
}
