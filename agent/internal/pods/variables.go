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
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// variables keeps the host's ConfigMaps with the variables of a namespace's Services, while it has pods that use them.
type variables struct {
	settings   func() translate.Tenant
	pods       objects.View[*corev1.Pod]
	services   objects.View[*corev1.Service]
	host       hostSide
	configMaps *kinds.Kind[*corev1.ConfigMap]
}

func startVariables(shared *kinds.Shared, core kinds.Core, onHost hostSide) variables {
	v := variables{shared.Settings, core.Pods.InTenant, core.Services.InTenant, onHost, core.ConfigMaps}
	changed := shared.Queues.New("variables", 1, v.sync)
	v.services.OnChange(func(source *corev1.Service) {
		changed.Add(queue.Key{Namespace: source.Namespace, Name: hostpod.ServiceVariables})
	})
	// Each sync looks at all pods of the namespace, so those that are deleted together share one.
	v.pods.OnDelete(func(source *corev1.Pod) {
		changed.AddAfter(queue.Key{Namespace: source.Namespace, Name: hostpod.VariablesOf(source)}, time.Second)
	})
	v.configMaps.OnHost.OnChange(func(hostNS *hostcache.Namespace, host *corev1.ConfigMap) {
		if host.Name == hostpod.ServiceVariables || host.Name == hostpod.APIVariables {
			changed.Add(hostNS.Key(host.Name))
		}
	})
	return v
}

func (v variables) sync(ctx context.Context, name queue.Key) error {
	hostNS := v.host.namespaces.Get(name.Namespace)
	if hostNS == nil {
		return nil
	}
	uses := func(source *corev1.Pod) bool { return hostpod.VariablesOf(source) == name.Name }
	if slices.ContainsFunc(v.pods.In(name.Namespace), uses) {
		return v.ensure(ctx, v.settings(), hostNS, name.Name)
	}
	if host := v.configMaps.OnHost.Get(hostNS, name.Name); host != nil && v.host.id.Owns(host) {
		return objects.Remove(ctx, v.configMaps.HostAPI(hostNS), host, nil)
	}
	return nil
}

// ensure returns nil once a ConfigMap is up to date.
func (v variables) ensure(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, name string) (err error) {
	if err := v.configMaps.OnHost.Watch(ctx, hostNS); err != nil {
		return err
	}
	wanted := hostpod.Variables(settings, hostNS.Name, name, v.services.In(hostNS.Name))
	host, onHost := v.configMaps.OnHost.Get(hostNS, name), v.configMaps.HostAPI(hostNS)
	if host == nil {
		if _, err := onHost.Create(ctx, wanted, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return v.host.refusal(err)
		}
		// Most likely another pod's worker has just made it.
		host, err = onHost.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return syncerror.FromHost(err)
		}
	}
	if !v.host.id.Owns(host) {
		return syncerror.NameTaken("ConfigMap", name)
	}
	if !maps.Equal(host.Data, wanted.Data) {
		wanted.ResourceVersion = host.ResourceVersion
		_, err = onHost.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	return v.host.refusal(err)
}
