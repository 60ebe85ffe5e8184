package pods

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// copier stands between pods and the objects of one kind that they use.
type copier interface {
	// ensure returns nil once the host copy is up to date. It reports whether the tenant has the object.
	ensure(ctx context.Context, hostNS *hostcache.Namespace, name string) (present bool, err error)
}

// copies keeps host copies of the Secrets or ConfigMaps that pods use, and of no others.
type copies[T objects.Object] struct {
	*kinds.Shared
	kind      *kinds.Kind[T]
	users     users
	translate func(T) T
	sameData  func(a, b T) bool
	// isUnfinished, if set, says when an older copy is of more use than the source.
	isUnfinished func(T) bool
}

func newSecretCopies(shared *kinds.Shared, secrets *kinds.Kind[*corev1.Secret], users users) copier {
	c := &copies[*corev1.Secret]{Shared: shared, kind: secrets, users: users, translate: shared.Secret, isUnfinished: awaitsToken}
	c.sameData = func(a, b *corev1.Secret) bool { return equality.Semantic.DeepEqual(a.Data, b.Data) }
	return c.start("secrets")
}

// awaitsToken reports whether the tenant's controller manager has yet to fill a Secret.
func awaitsToken(secret *corev1.Secret) bool {
	return secret.Type == corev1.SecretTypeServiceAccountToken && len(secret.Data[corev1.ServiceAccountTokenKey]) == 0
}

func newConfigMapCopies(shared *kinds.Shared, configMaps *kinds.Kind[*corev1.ConfigMap], users users) copier {
	c := &copies[*corev1.ConfigMap]{Shared: shared, kind: configMaps, users: users, translate: shared.ConfigMap}
	c.sameData = func(a, b *corev1.ConfigMap) bool {
		return equality.Semantic.DeepEqual(a.Data, b.Data) && equality.Semantic.DeepEqual(a.BinaryData, b.BinaryData)
	}
	return c.start("configmaps")
}

func (c *copies[T]) start(queueName string) copier {
	changed := c.Queues.New(queueName, 2, c.sync)
	c.kind.OnSource(changed.AddObject)
	c.users.onLeave(c.kind.Name, changed.Add)
	c.kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host T) {
		switch {
		case !c.ID.Owns(host):
			changed.Add(hostNS.Key(translate.CopiedName(host.GetName())))
		case !translate.IsTokenSecret(host.GetName()) && host.GetName() != tenant.PoliciesConfigMap:
			changed.Add(hostNS.Key(tenant.SourceName(host)))
		}
	})
	return c
}

func (c *copies[T]) sync(ctx context.Context, name queue.Key) error {
	hostNS := c.HostNamespaces.Get(name.Namespace)
	if hostNS == nil {
		return nil
	}
	users := c.users.of(c.kind.Name, name)
	keep := func(hostName string, used bool) error {
		if !used {
			return c.removeUnused(ctx, hostNS, name.Name, hostName)
		}
		_, err := c.ensureAs(ctx, hostNS, name.Name, hostName)
		return err
	}
	err := keep(translate.CopyName(name.Name), len(users) > 0)
	wake(c.users.queue, users)
	if !translate.HadPlainCopy(name.Name) {
		return err
	}
	return errors.Join(err, keep(name.Name, slices.ContainsFunc(users, func(source *corev1.Pod) bool {
		host := c.users.pods.CopyOf(source)
		return host != nil && slices.ContainsFunc(translate.References(host), func(used translate.Reference) bool {
			return string(used.Kind) == c.kind.Name && used.Name == name.Name
		})
	})))
}

func (c *copies[T]) ensure(ctx context.Context, hostNS *hostcache.Namespace, name string) (bool, error) {
	return c.ensureAs(ctx, hostNS, name, translate.CopyName(name))
}

func (c *copies[T]) ensureAs(ctx context.Context, hostNS *hostcache.Namespace, name, hostName string) (bool, error) {
	if err := c.kind.OnHost.Watch(ctx, hostNS); err != nil {
		return false, err
	}
	var none T
	host := c.kind.OnHost.Get(hostNS, hostName)
	if host != none && !c.ID.Owns(host) {
		return false, syncerror.NameTaken(c.kind.Name, name)
	}
	source, err := c.kind.Read(ctx, hostNS.Name, name)
	if err != nil {
		return false, err
	}
	if source == none {
		return false, c.removeUnused(ctx, hostNS, name, hostName)
	}
	if host != none && !c.StandsFor(host, source) {
		if err := c.kind.RemoveOrphan(ctx, hostNS, host); err != nil {
			return false, err
		}
		host = none
	}
	return true, c.write(ctx, hostNS, hostName, source, host)
}

func (c *copies[T]) write(ctx context.Context, hostNS *hostcache.Namespace, hostName string, source, host T) (err error) {
	var none T
	wanted, onHost := c.translate(source), c.kind.HostAPI(hostNS)
	wanted.SetName(hostName)
	switch {
	case host == none:
		if _, err = onHost.Create(ctx, wanted, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			// Most likely another pod's worker has just made it.
			if host, getErr := onHost.Get(ctx, wanted.GetName(), metav1.GetOptions{}); getErr == nil && c.StandsFor(host, source) {
				return nil
			}
		}
	case c.sameData(wanted, host) || c.isUnfinished != nil && c.isUnfinished(source):
		return nil
	default:
		wanted.SetResourceVersion(host.GetResourceVersion())
		_, err = onHost.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	if err != nil {
		return c.Warn(source, c.HostRefusal(err))
	}
	for _, user := range c.users.of(c.kind.Name, cache.MetaObjectToName(source)) {
		err = errors.Join(err, refresh(ctx, c.users.pods, hostNS, user))
	}
	return err
}

func (c *copies[T]) removeUnused(ctx context.Context, hostNS *hostcache.Namespace, name, hostName string) error {
	var none T
	host := c.kind.OnHost.Get(hostNS, hostName)
	if host == none || !isAgentsCopy(c.ID, host) {
		return nil
	}
	// An agent that cannot see the tenant deletes nothing.
	if _, err := c.kind.TenantAPI(hostNS.Name).Get(ctx, name, metav1.GetOptions{}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return syncerror.FromHost(objects.Remove(ctx, c.kind.HostAPI(hostNS), host, nil))
}
