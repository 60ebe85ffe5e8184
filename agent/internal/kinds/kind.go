// Package kinds joins each kind's objects in the tenant to its objects on the host, with caches and clients for both.
package kinds

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// Client is a client for one kind in one namespace, whose lists are of type L.
type Client[T objects.Object, L runtime.Object] interface {
	objects.API[T]
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Options describe a kind.
type Options[T objects.Object] struct {
	Name string
	// Informer watches the kind in the tenant.
	Informer cache.SharedIndexInformer
	// Usage, if set, returns what a host object counts for in the quota.
	Usage func(T) corev1.ResourceList
	// Selector, if set, limits the host's cache to the objects with these labels.
	Selector string
	// Everywhere, Optional and Trim are those of the host's cache.
	Everywhere, Optional bool
	Trim                 func(T)
}

// Kind is a namespaced kind that exists in the tenant and on the host.
type Kind[T objects.Object] struct {
	Name      string
	InTenant  objects.View[T]
	OnHost    *hostcache.Cache[T]
	TenantAPI func(namespace string) objects.API[T]

	shared     *Shared
	hostClient func(hostNamespace string) objects.API[T]
	usage      func(T) corev1.ResourceList
	// remembered has the last results of Read, by UID.
	remembered *lru.Cache
}

// New returns a kind with its caches, given its clients in the tenant and on the host.
func New[T objects.Object, L runtime.Object, C Client[T, L]](shared *Shared, inTenant, onHost func(string) C, options Options[T]) *Kind[T] {
	k := &Kind[T]{Name: options.Name, InTenant: objects.ViewOf[T](options.Informer), shared: shared, usage: options.Usage}
	k.remembered = lru.New(maxRemembered)
	k.TenantAPI = func(namespace string) objects.API[T] { return inTenant(namespace) }
	k.hostClient = func(namespace string) objects.API[T] { return onHost(namespace) }
	listWatch := func(namespace string) *cache.ListWatch { return selectedBy[T, L](options.Selector, onHost(namespace)) }
	cached := hostcache.Options[T]{ListWatch: listWatch, Everywhere: options.Everywhere, Optional: options.Optional, Trim: options.Trim}
	if options.Usage != nil {
		cached.Count = k.count
	} else {
		k.usage = func(T) corev1.ResourceList { return nil }
	}
	k.OnHost = hostcache.New(shared.HostNamespaces, cached)
	shared.fills = append(shared.fills, k.OnHost.Fill)
	shared.OnStop(k.OnHost.Close)
	return k
}

func selectedBy[T objects.Object, L runtime.Object](selector string, from Client[T, L]) *cache.ListWatch {
	narrowed := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector = strings.Trim(selector+","+options.LabelSelector, ",")
		return options
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return from.List(ctx, narrowed(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return from.Watch(ctx, narrowed(options))
		},
	}
}

// OnSource calls back for each of the tenant's objects when it changes, when its host namespace opens, and when the settings change.
func (k *Kind[T]) OnSource(changed func(metav1.Object)) {
	k.InTenant.OnChange(func(source T) { changed(source) })
	k.shared.OnStop(k.shared.HostNamespaces.OnOpen(func(hostNS *hostcache.Namespace) {
		for _, source := range k.InTenant.In(hostNS.Name) {
			changed(source)
		}
	}))
}

// CopyOf returns the cached host object that has a source's name and stands for it, or nil.
func (k *Kind[T]) CopyOf(source T) (none T) {
	if hostNS := k.shared.HostNamespaces.Get(source.GetNamespace()); hostNS != nil {
		if host := k.OnHost.Get(hostNS, source.GetName()); host != none && k.shared.StandsFor(host, source) {
			return host
		}
	}
	return none
}

// SourceOf returns the tenant's object behind the host object that an Event is about, or nil.
func (k *Kind[T]) SourceOf(hostNS *hostcache.Namespace, about corev1.ObjectReference) metav1.Object {
	var none T
	host, source := k.OnHost.Get(hostNS, about.Name), k.InTenant.Get(hostNS.Name, about.Name)
	if host == none || source == none || host.GetUID() != about.UID || tenant.SourceUID(host) != source.GetUID() {
		return nil
	}
	return source
}

// HasCopy asks the host's API whether a source has a copy under its own name.
func (k *Kind[T]) HasCopy(ctx context.Context, source T) (bool, error) {
	host, err := k.hostClient(k.shared.ID.HostNamespace(source.GetNamespace())).Get(ctx, source.GetName(), metav1.GetOptions{})
	return err == nil && k.shared.StandsFor(host, source), client.IgnoreNotFound(err)
}

// RemoveOrphan deletes a host object whose source is gone. It asks the tenant's API and not a cache, so
// that an agent that cannot see the tenant deletes nothing.
func (k *Kind[T]) RemoveOrphan(ctx context.Context, hostNS *hostcache.Namespace, orphan T) error {
	if orphan.GetDeletionTimestamp() != nil || tenant.IsOperators(orphan) {
		return nil
	}
	source, err := k.TenantAPI(hostNS.Name).Get(ctx, tenant.SourceName(orphan), metav1.GetOptions{})
	if !IsOrphan(orphan, source, err) {
		return err
	}
	return syncerror.FromHost(objects.Remove(ctx, k.HostAPI(hostNS), orphan, nil))
}

// IsOrphan reports whether the tenant's answer to a request for a host object's source shows that source to be gone.
func IsOrphan(host, source metav1.Object, answer error) bool {
	return apierrors.IsNotFound(answer) || answer == nil && source.GetUID() != tenant.SourceUID(host)
}
