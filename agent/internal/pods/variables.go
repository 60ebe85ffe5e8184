package pods

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// variables keeps the host's ConfigMaps with the variables of a namespace's Services, while it has pods that use them.
type variables struct {
	shared *kinds.Shared
	core   kinds.Core
}

func startVariables(shared *kinds.Shared, core kinds.Core) variables {
	v := variables{shared, core}
	changed := shared.Queues.New("variables", 1, v.sync)
	core.Services.InTenant.OnChange(func(source *corev1.Service) {
		changed.Add(queue.Key{Namespace: source.Namespace, Name: translate.ServiceVariables})
	})
	// Each sync looks at all pods of the namespace, so those that go together share one.
	core.Pods.InTenant.OnDelete(func(source *corev1.Pod) {
		changed.AddAfter(queue.Key{Namespace: source.Namespace, Name: translate.VariablesOf(source)}, time.Second)
	})
	core.ConfigMaps.OnHost.OnChange(func(hostNS *hostcache.Namespace, host *corev1.ConfigMap) {
		if host.Name == translate.ServiceVariables || host.Name == translate.APIVariables {
			changed.Add(hostNS.Key(host.Name))
		}
	})
	return v
}

func (v variables) sync(ctx context.Context, name queue.Key) error {
	hostNS := v.shared.HostNamespaces.Get(name.Namespace)
	if hostNS == nil {
		return nil
	}
	uses := func(source *corev1.Pod) bool { return translate.VariablesOf(source) == name.Name }
	if slices.ContainsFunc(v.core.Pods.InTenant.In(name.Namespace), uses) {
		return v.ensure(ctx, hostNS, name.Name)
	}
	if host := v.core.ConfigMaps.OnHost.Get(hostNS, name.Name); host != nil && v.shared.ID.Owns(host) {
		return objects.Remove(ctx, v.core.ConfigMaps.HostAPI(hostNS), host, nil)
	}
	return nil
}

// ensure returns nil once a ConfigMap is up to date.
func (v variables) ensure(ctx context.Context, hostNS *hostcache.Namespace, name string) (err error) {
	if err := v.core.ConfigMaps.OnHost.Watch(ctx, hostNS); err != nil {
		return err
	}
	wanted := v.shared.Variables(hostNS.Name, name, v.core.Services.InTenant.In(hostNS.Name))
	host, onHost := v.core.ConfigMaps.OnHost.Get(hostNS, name), v.core.ConfigMaps.HostAPI(hostNS)
	if host == nil {
		if _, err = onHost.Create(ctx, wanted, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return v.shared.HostRefusal(err)
		}
		// Most likely another pod's worker has just made it.
		if host, err = onHost.Get(ctx, name, metav1.GetOptions{}); err != nil {
			return syncerror.FromHost(err)
		}
	}
	if !v.shared.ID.Owns(host) {
		return syncerror.NameTaken("ConfigMap", name)
	}
	if !maps.Equal(host.Data, wanted.Data) {
		wanted.ResourceVersion = host.ResourceVersion
		_, err = onHost.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	return v.shared.HostRefusal(err)
}
