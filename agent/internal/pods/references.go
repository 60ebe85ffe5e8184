package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/translate"
)

// references gives the host what pods refer to.
type references struct {
	secrets    *copies[*corev1.Secret]
	configMaps *copies[*corev1.ConfigMap]
	claims     claims
	variables  variables
}

func startReferences(shared *kinds.Shared, core kinds.Core, users users) references {
	return references{
		secrets:    startCopies(shared, core.Secrets, users, secretRules),
		configMaps: startCopies(shared, core.ConfigMaps, users, configMapRules),
		claims:     watchClaims(core.Claims, users),
		variables:  startVariables(shared, core, users.host),
	}
}

// ensure returns nil once the host has all that a pod refers to, but for the Secrets and ConfigMaps that the tenant lacks.
// The kubelet waits for those. It tries every reference, and returns the first error.
func (r references) ensure(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source *corev1.Pod) error {
	first := r.variables.ensure(ctx, settings, hostNS, hostpod.VariablesOf(source))
	for _, reference := range hostpod.References(source) {
		var err error
		switch name := reference.Name; reference.Kind {
		case translate.Secret:
			err = r.secrets.ensure(ctx, settings, hostNS, name, translate.CopyName(name))
		case translate.ConfigMap:
			err = r.configMaps.ensure(ctx, settings, hostNS, name, translate.CopyName(name))
		case translate.Claim:
			err = r.claims.checkOnHost(hostNS.Name, name)
		}
		if first == nil {
			first = err
		}
	}
	return first
}

const referenceIndex = "reference"

// users finds the pods that refer to a Secret, a ConfigMap or a claim.
type users struct {
	tenant tenantSide
	host   hostSide
	// queue is that of the pods.
	queue *queue.Queue
}

func newUsers(inTenant tenantSide, onHost hostSide, pods *queue.Queue) users {
	inTenant.pods.Index(referenceIndex, func(pod *corev1.Pod) (values []string) {
		for _, reference := range hostpod.References(pod) {
			values = append(values, referenceValue(string(reference.Kind), queue.Key{Namespace: pod.Namespace, Name: reference.Name}))
		}
		return values
	})
	return users{inTenant, onHost, pods}
}

func referenceValue(kind string, name queue.Key) string { return kind + "/" + name.String() }

func (u users) of(kind string, name queue.Key) []*corev1.Pod {
	return u.tenant.pods.By(referenceIndex, referenceValue(kind, name))
}

// enqueue retries the pods that may be waiting for an object.
func (u users) enqueue(kind string, name queue.Key) { enqueueUnstarted(u.queue, u.of(kind, name)) }

// onDelete calls back for each object of a kind that a deleted pod has used.
func (u users) onDelete(kind string, unused func(queue.Key)) {
	u.tenant.pods.OnDelete(func(pod *corev1.Pod) {
		for _, name := range referredNames(pod, translate.Kind(kind)) {
			unused(queue.Key{Namespace: pod.Namespace, Name: name})
		}
	})
}

func referredNames(pod *corev1.Pod, kind translate.Kind) (names []string) {
	for _, reference := range hostpod.References(pod) {
		if reference.Kind == kind {
			names = append(names, reference.Name)
		}
	}
	return names
}
