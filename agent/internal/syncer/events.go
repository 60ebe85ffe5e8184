package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/published"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// An Event can arrive before the object that it is about. It is retried this often.
const eventRetries = 5

// events shows the tenant what the host says about its objects.
type events struct {
	shared    *kinds.Shared
	core      kinds.Core
	published *published.Controller
	events    *kinds.Kind[*corev1.Event]
	queue     *queue.Queue
}

func startEvents(
	shared *kinds.Shared, core kinds.Core, resources *published.Controller,
	inTenant cache.SharedIndexInformer, host kubernetes.Interface,
) {
	utilruntime.Must(inTenant.SetTransform(func(item any) (any, error) {
		event := item.(*corev1.Event)
		identity := metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name, ResourceVersion: event.ResourceVersion}
		return &corev1.Event{ObjectMeta: identity, Count: event.Count}, nil
	}))
	e := &events{shared: shared, core: core, published: resources}
	e.queue = shared.Queues.New("events", 2, e.sync)
	e.events = kinds.New(shared, shared.TenantClient.CoreV1().Events, host.CoreV1().Events, kinds.Options[*corev1.Event]{
		Name: "Event", Informer: inTenant, Everywhere: true,
	})
	e.events.OnHost.OnChange(func(hostNS *hostcache.Namespace, event *corev1.Event) { e.queue.Add(hostNS.Key(event.Name)) })
}

func (e *events) sync(ctx context.Context, name queue.Key) error {
	hostNS := e.shared.HostNamespaces.Get(name.Namespace)
	if hostNS == nil {
		return nil
	}
	event := e.events.OnHost.Get(hostNS, name.Name)
	if event == nil || translate.IsWaitForTokens(event) || event.Type == corev1.EventTypeNormal && translate.IsAboutSetup(event) {
		return nil
	}
	source := e.subject(hostNS, event.InvolvedObject)
	if source == nil {
		if e.queue.NumRequeues(name) < eventRetries {
			return syncerror.New("UnknownSubject", "the Event is about none of the tenant's objects")
		}
		return nil
	}
	var err error
	wanted, inTenant := e.shared.Settings().Event(event, source), e.events.TenantAPI(hostNS.Name)
	switch current := e.events.InTenant.Get(hostNS.Name, name.Name); {
	case current == nil:
		_, err = inTenant.Create(ctx, wanted, metav1.CreateOptions{})
	case current.Count < wanted.Count:
		wanted.ResourceVersion = current.ResourceVersion
		_, err = inTenant.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

// subject returns the tenant's object behind the host object that an Event is about, or nil.
func (e *events) subject(hostNS *hostcache.Namespace, about corev1.ObjectReference) metav1.Object {
	switch about.Kind {
	case "Pod":
		return e.core.Pods.SourceOf(hostNS, about)
	case "Service":
		return e.core.Services.SourceOf(hostNS, about)
	case "PersistentVolumeClaim":
		return e.core.Claims.SourceOf(hostNS, about)
	}
	return e.published.SourceOf(hostNS, about)
}
