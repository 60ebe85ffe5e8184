package ingresses

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

type secret = *corev1.Secret

// certificates keeps a host copy of each Secret that one of the host's Ingresses serves.
type certificates struct {
	id        tenant.ID
	ingresses *hostcache.Cache[ingress]
}

func startCertificates(shared *kinds.Shared, secrets *kinds.Kind[secret], ingresses *hostcache.Cache[ingress]) {
	c := certificates{shared.ID, ingresses}
	changed := copier.Start(shared, copier.Rules[secret]{
		Queue: "certificates", Kind: secrets, HostName: certificateName, NeedsContent: c.isServed, Translate: c.translate,
		Same: func(wanted, host secret) bool { return equality.Semantic.DeepEqual(wanted.Data, host.Data) },
	})
	ingresses.Handle(func(hostNS *hostcache.Namespace, before, after ingress) {
		for _, source := range secrets.InTenant.In(hostNS.Name) {
			if c.serves(before, source) || c.serves(after, source) {
				changed.AddObject(source)
			}
		}
	})
}

func (c certificates) serves(host ingress, source secret) bool {
	return host != nil && c.id.Owns(host) && slices.ContainsFunc(host.Spec.TLS, func(tls networkingv1.IngressTLS) bool {
		return tls.SecretName == certificateName(source.Name)
	})
}

func (c certificates) isServed(hostNS *hostcache.Namespace, source secret) bool {
	return slices.ContainsFunc(c.ingresses.All(hostNS), func(host ingress) bool { return c.serves(host, source) })
}

func (c certificates) translate(pair copier.Pair[secret]) (secret, error) {
	if !c.isServed(pair.HostNS, pair.Source) {
		return nil, nil
	}
	wanted, err := hostCertificate(pair.Settings, pair.Source)
	if err != nil {
		return nil, syncerror.Refused(err)
	}
	return wanted, nil
}

// certificateName returns the host name of a Secret that an Ingress serves. It is apart from the copy for pods,
// so that it never holds a certificate that has not been checked.
func certificateName(secret string) string {
	return translate.ReservedPrefix + "tls." + tenant.Hash(secret)
}

// hostCertificate returns that Secret. An ingress controller may pick a certificate by the names in it, whichever
// Ingress has brought it, so each must be the tenant's.
func hostCertificate(settings translate.Tenant, source secret) (secret, error) {
	const field = "data[tls.crt]"
	chain, err := cert.ParseCertsPEM(source.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, translate.Refuse(field, "an Ingress uses it, and it holds no PEM certificate")
	}
	leaf, names := chain[0], chain[0].DNSNames
	if common := leaf.Subject.CommonName; strings.Contains(common, ".") && !strings.Contains(common, " ") {
		names = append(names, common)
	}
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	for _, name := range names {
		if !settings.Limits.Hostnames.Has(strings.ToLower(name)) {
			why := fmt.Sprintf("an Ingress uses it, and the certificate names %q; %s allows only %s",
				name, settings.Limits.Source, settings.Limits.Hostnames)
			return nil, translate.Refuse(field, why)
		}
	}
	meta := settings.Meta(source, certificateName(source.Name))
	return &corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeTLS, Data: map[string][]byte{
		corev1.TLSCertKey: source.Data[corev1.TLSCertKey], corev1.TLSPrivateKeyKey: source.Data[corev1.TLSPrivateKeyKey],
	}}, nil
}
