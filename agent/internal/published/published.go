// Package published syncs the custom resources that a NestedShare offers. A host object may stand for a database, so the
// copier treats it as data. This package has the rules for that, and gives the tenant each kind's definition.
package published

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/callbacks"
	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/crds"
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

// Options are what published kinds depend on.
type Options struct {
	Secrets      *kinds.Kind[*corev1.Secret]
	Namespaces   *namespaces.Controller
	Notes        keep.Notes
	Host, Tenant dynamic.Interface
	Definitions  crds.Clients
}

// Controller knows the published kinds that are running.
type Controller struct {
	options Options
	running callbacks.List[*resource]
}

// New returns a controller that syncs nothing until its Parts start.
func New(options Options) *Controller { return &Controller{options: options} }

// Parts returns one for each kind that the limits offer, and one that withdraws all others.
func (c *Controller) Parts(limits tenant.Limits) (parts []kinds.Part) {
	var names []string
	for _, rules := range limits.Resources {
		names = append(names, rules.Name())
		start := func(shared *kinds.Shared) func(context.Context) { return c.start(shared, rules) }
		parts = append(parts, kinds.Part{ID: rules.Name() + "/" + rules.ID(), Start: start})
	}
	return append(parts, crds.Withdrawal(fmt.Sprint("published kinds but ", names), func(ctx context.Context, shared *kinds.Shared) error {
		return c.definitions(shared).withdrawAllBut(ctx, names)
	}))
}

// SourceOf returns the tenant's object behind the host object that an Event is about, or nil.
func (c *Controller) SourceOf(hostNS *hostcache.Namespace, about corev1.ObjectReference) metav1.Object {
	for r := range c.running.All() {
		if about.GroupVersionKind().GroupKind() == (schema.GroupKind{Group: r.rules.Group, Kind: r.rules.Kind}) {
			return r.kind.SourceOf(hostNS, about)
		}
	}
	return nil
}

func (c *Controller) definitions(shared *kinds.Shared) definitions {
	return definitions{shared: shared, namespaces: c.options.Namespaces, clients: c.options.Definitions, tenant: c.options.Tenant}
}

// resource has the copier's rules for one kind.
type resource struct {
	shared  *kinds.Shared
	rules   tenant.Resource
	kind    *kinds.Kind[object]
	tenant  func(namespace string) objects.Custom
	secrets secrets
}

func (c *Controller) start(shared *kinds.Shared, rules tenant.Resource) func(context.Context) {
	version := schema.GroupVersion{Group: rules.Group, Version: rules.Version}
	name, byNamespace := version.WithResource(rules.Plural), cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	informer := dynamicinformer.NewFilteredDynamicInformer(c.options.Tenant, name, metav1.NamespaceAll, 0, byNamespace, nil).Informer()
	r := &resource{shared: shared, rules: rules, tenant: objects.CustomIn(c.options.Tenant, name)}
	r.kind = kinds.New(shared, r.tenant, objects.CustomIn(c.options.Host, name), kinds.Options[object]{
		Name: rules.Name(), Informer: informer, Optional: true, Usage: r.usage,
	})
	r.secrets = secrets{shared: shared, rules: rules, kind: c.options.Secrets, sources: r.kind.InTenant}
	// isTenants is set while the tenant has a CRD of its own under this name.
	var isTenants atomic.Bool
	changed := copier.Start(shared, copier.Rules[object]{
		Queue: rules.Name(), Workers: 2, Kind: r.kind, Translate: r.translate, PassUp: r.passUp,
		Data: &copier.Data[object]{
			Kind: version.WithKind(rules.Kind), Namespaces: c.options.Namespaces, Notes: c.options.Notes, IsSynced: informer.HasSynced,
			WasCopied: hadCopyInFormatV2, MustKeep: func(source, _ object) bool { return checkDeletion(source) != nil },
			Lost: syncerror.New(lostReason, lostMessage), LeftOver: r.leftOver,
			NameTaken: func(name string) error { return syncerror.NameTaken(rules.Kind, name) },
			Operator: &copier.Operator[object]{
				IsInTenant: isTenants.Load, Prepare: r.prepare, Refuse: r.refuse, RefuseDeletion: r.refuseDeletion,
				CleanUp: r.secrets.removeUnused,
			},
		},
	})
	r.secrets.watch(changed)
	shared.OnStop(c.running.Add(r))
	return crds.Keep(shared, func(ctx context.Context) error {
		return c.definitions(shared).offer(ctx, rules, func(hasOwn bool) {
			hadOwn := isTenants.Swap(hasOwn)
			if hadOwn != hasOwn {
				queue.AddAll(changed, r.kind.InTenant.All())
			}
		})
	}, informer)
}

func (r *resource) usage(host object) corev1.ResourceList {
	usage := translate.CustomUsage(host)
	usage[r.rules.QuotaName()] = translate.Count(1)
	return usage
}

func (r *resource) translate(pair copier.Pair[object]) (object, error) {
	wanted, _, err := hostCopy(pair.Settings, r.rules, pair.Source, pair.Copy)
	// A copy that is up to date goes on, so that its status and its Secrets stay fresh. For that, prepare reports the metadata.
	if err == nil && wanted != pair.Copy {
		err = checkMetadata(pair.Source)
	}
	if err != nil {
		return nil, syncerror.Refused(err)
	}
	return wanted, nil
}

// prepare copies the Secrets. A missing one holds nothing up, since the operator may have all that it needs.
func (r *resource) prepare(ctx context.Context, pair copier.Pair[object]) error {
	err := r.secrets.copy(ctx, pair)
	if !pair.IsCurrent {
		r.shared.WarnOfDropped(pair.Source, pair.Wanted, "a published object's never do")
		return err
	}
	err = errors.Join(r.shared.HostRefusal(r.secrets.removeUnused(ctx, pair)), err)
	if refusal := checkMetadata(pair.Source); refusal != nil {
		return errors.Join(syncerror.Refused(refusal), err)
	}
	return err
}

// refuse leaves a copy as it is, but for the host names that the tenant may no longer have.
func (r *resource) refuse(ctx context.Context, pair copier.Pair[object]) error {
	narrowed := withoutWithdrawnNames(pair.Settings, r.rules, pair.Source, pair.Copy)
	if narrowed == nil {
		return pair.Refusal
	}
	_, err := r.kind.HostAPI(pair.HostNS).Update(ctx, narrowed, metav1.UpdateOptions{})
	switch {
	case err == nil:
		return pair.Refusal
	case queue.IsStale(err):
		return err
	}
	return syncerror.Refused(fmt.Errorf("%w; its copy still has such a name, because %w", pair.Refusal, r.shared.HostRefusal(err)))
}

func (r *resource) passUp(ctx context.Context, pair copier.Pair[object], problem error) error {
	_, err := objects.SetStatus(ctx, r.tenant(pair.HostNS.Name), pair.Source, func(source object) {
		if syncerror.Is(problem, lostReason) {
			markLost(source, r.shared.Clock.Now())
		} else if pair.IsCurrent {
			status := tenantStatus(pair.Settings, source, pair.Copy, secretsOf(pair.Settings, r.rules, source))
			if current, _ := source.Object["status"].(map[string]any); len(status)+len(current) > 0 {
				source.Object["status"] = status
			}
		}
	})
	return err
}

// refuseDeletion says why in the status too, since a namespace that is being deleted takes no Event.
func (r *resource) refuseDeletion(ctx context.Context, source object) error {
	why := checkDeletion(source)
	mark := func(changed object) { markRefused(changed, why, r.shared.Clock.Now()) }
	_, err := objects.SetStatus(ctx, r.tenant(source.GetNamespace()), source, mark)
	return errors.Join(syncerror.Refused(why), err)
}

func (r *resource) leftOver(name string) error {
	return syncerror.New("LeftOver", "the host keeps the copy of an earlier %s %q, because it may hold data; "+
		"create one of that name to take it over, and delete that to remove both", r.rules.Kind, name)
}
