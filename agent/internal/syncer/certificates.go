package syncer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// certificates keeps a host copy of each Secret that one of the host's Ingresses serves.
type certificates struct {
	*kinds.Shared
	ingresses *hostcache.Cache[ingress]
}

func startCertificates(shared *kinds.Shared, secrets *kinds.Kind[*corev1.Secret], ingresses *hostcache.Cache[ingress]) {
	c := certificates{shared, ingresses}
	changed := copier.Start(shared, copier.Rules[*corev1.Secret]{
		Queue: "certificates", Kind: secrets, HostName: translate.CertificateName, NeedsContent: c.isServed, Translate: c.copyOf,
		Same: func(wanted, host *corev1.Secret) bool { return equality.Semantic.DeepEqual(wanted.Data, host.Data) },
	})
	ingresses.Handle(func(hostNS *hostcache.Namespace, before, after ingress) {
		for _, source := range secrets.InTenant.In(hostNS.Name) {
			if c.serves(before, source) || c.serves(after, source) {
				changed.AddObject(source)
			}
		}
	})
}

func (c certificates) serves(host ingress, source *corev1.Secret) bool {
	return host != nil && c.ID.Owns(host) && slices.ContainsFunc(host.Spec.TLS, func(tls networkingv1.IngressTLS) bool {
		return tls.SecretName == translate.CertificateName(source.Name)
	})
}

func (c certificates) isServed(hostNS *hostcache.Namespace, source *corev1.Secret) bool {
	return slices.ContainsFunc(c.ingresses.All(hostNS), func(host ingress) bool { return c.serves(host, source) })
}

func (c certificates) copyOf(hostNS *hostcache.Namespace, source, _ *corev1.Secret) (*corev1.Secret, error) {
	if !c.isServed(hostNS, source) {
		return nil, nil
	}
	wanted, err := c.Certificate(source)
	if err != nil {
		return nil, syncerror.Refused(err)
	}
	return wanted, nil
}
