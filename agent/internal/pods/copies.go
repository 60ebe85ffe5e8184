package pods

import (
	"context"
	"errors"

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

// copyRules are what differs between Secrets and ConfigMaps.
type copyRules[T objects.Object] struct {
	queue     string
	translate func(translate.Tenant, T) T
	// isGoodEnough reports whether a host copy needs no update.
	isGoodEnough func(source, host T) bool
}

var secretRules = copyRules[*corev1.Secret]{
	queue: "secrets", translate: translate.Tenant.Secret,
	isGoodEnough: func(source, host *corev1.Secret) bool {
		// Until the tenant's controller manager has filled it, the older token is of more use.
		awaitsToken := source.Type == corev1.SecretTypeServiceAccountToken && len(source.Data[corev1.ServiceAccountTokenKey]) == 0
		return awaitsToken || equality.Semantic.DeepEqual(source.Data, host.Data)
	},
}

var configMapRules = copyRules[*corev1.ConfigMap]{
	queue: "configmaps", translate: translate.Tenant.ConfigMap,
	isGoodEnough: func(source, host *corev1.ConfigMap) bool {
		return equality.Semantic.DeepEqual(source.Data, host.Data) && equality.Semantic.DeepEqual(source.BinaryData, host.BinaryData)
	},
}

// copies keeps host copies of the Secrets or ConfigMaps that pods use, and of no others.
type copies[T objects.Object] struct {
	settings func() translate.Tenant
	tenant   tenantSide
	host     hostSide
	kind     *kinds.Kind[T]
	users    users
	rules    copyRules[T]
}

func startCopies[T objects.Object](shared *kinds.Shared, kind *kinds.Kind[T], users users, rules copyRules[T]) *copies[T] {
	c := &copies[T]{settings: shared.Settings, tenant: users.tenant, host: users.host, kind: kind, users: users, rules: rules}
	changed := shared.Queues.New(rules.queue, 2, c.sync)
	kind.OnSource(changed.AddObject)
	users.onDelete(kind.Name, changed.Add)
	kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host T) {
		switch {
		case !c.host.id.Owns(host):
			changed.Add(hostNS.Key(translate.CopiedName(host.GetName())))
		case !translate.IsTokenSecret(host.GetName()) && host.GetName() != tenant.PoliciesConfigMap:
			changed.Add(hostNS.Key(tenant.SourceName(host)))
		}
	})
	return c
}

func (c *copies[T]) sync(ctx context.Context, name queue.Key) (err error) {
	settings, hostNS := c.settings(), c.host.namespaces.Get(name.Namespace)
	if hostNS == nil {
		return nil
	}
	users := c.users.of(c.kind.Name, name)
	if len(users) > 0 {
		err = c.ensure(ctx, settings, hostNS, name.Name, translate.CopyName(name.Name))
	} else {
		err = c.remove(ctx, hostNS, name.Name, translate.CopyName(name.Name))
	}
	enqueueUnstarted(c.users.queue, users)
	return errors.Join(err, c.syncFormatV1(ctx, settings, hostNS, name.Name, users))
}

// ensure returns nil once the host has an up-to-date copy under hostName, or has none because the tenant lacks the source.
func (c *copies[T]) ensure(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, name, hostName string) error {
	if err := c.kind.OnHost.Watch(ctx, hostNS); err != nil {
		return err
	}
	var none T
	host := c.kind.OnHost.Get(hostNS, hostName)
	if host != none && !c.host.id.Owns(host) {
		return syncerror.NameTaken(c.kind.Name, name)
	}
	source, err := c.kind.Read(ctx, hostNS.Name, name)
	if err != nil {
		return err
	}
	if source == none {
		return c.remove(ctx, hostNS, name, hostName)
	}
	if host != none && !c.host.standsFor(host, source) {
		if err := c.kind.RemoveOrphan(ctx, hostNS, host); err != nil {
			return err
		}
		host = none
	}
	if host != none && c.rules.isGoodEnough(source, host) {
		return nil
	}
	wanted := c.rules.translate(settings, source)
	wanted.SetName(hostName)
	return c.write(ctx, hostNS, source, wanted, host)
}

func (c *copies[T]) write(ctx context.Context, hostNS *hostcache.Namespace, source, wanted, host T) (err error) {
	var none T
	onHost := c.kind.HostAPI(hostNS)
	if host == none {
		_, err = onHost.Create(ctx, wanted, metav1.CreateOptions{})
	} else {
		wanted.SetResourceVersion(host.GetResourceVersion())
		_, err = onHost.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		// Most likely another pod's worker has just made it.
		if made, getErr := onHost.Get(ctx, wanted.GetName(), metav1.GetOptions{}); getErr == nil && c.host.standsFor(made, source) {
			return nil
		}
	}
	if err != nil {
		return c.tenant.warn(source, c.host.refusal(err))
	}
	for _, user := range c.users.of(c.kind.Name, cache.MetaObjectToName(source)) {
		err = errors.Join(err, c.host.refresh(ctx, hostNS, user))
	}
	return err
}

func (c *copies[T]) remove(ctx context.Context, hostNS *hostcache.Namespace, name, hostName string) error {
	var none T
	host := c.kind.OnHost.Get(hostNS, hostName)
	if host == none || !isAgentsCopy(c.host.id, host) {
		return nil
	}
	// An agent that cannot see the tenant deletes nothing.
	if _, err := c.kind.TenantAPI(hostNS.Name).Get(ctx, name, metav1.GetOptions{}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return syncerror.FromHost(objects.Remove(ctx, c.kind.HostAPI(hostNS), host, nil))
}
