package translate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
	"nestling.example/nestling/tenant/backends"
)

// forAddOns are read by controllers that a tenant runs itself.
var forAddOns = tenant.Allowed{
	"cert-manager.io/*", "acme.cert-manager.io/*", "external-dns.alpha.kubernetes.io/*", "prometheus.io/*", "checksum/*",
	"field.cattle.io/*",
}

// restrictingWord judges an annotation that no known controller reads, and tells the certain cases among the others.
var restrictingWord = regexp.MustCompile(`internal|private|intranet|disable-public|auth([^o]|oriz|$)|login|oidc|jwt|allowed|cidr|` +
	`(allow|white|deny|black|block)-?list|source-?range|middleware|firewall|security|\bwaf|\bacl|mtls|client-cert`)

// HasRestrictingWord reports whether a name says that what it names is not for every caller.
func HasRestrictingWord(name string) bool { return restrictingWord.MatchString(name) }

// annotationField names an annotation in a refusal, given its key.
const annotationField = "metadata.annotations[%s]"

// WithCertainRestrictions returns a copy of an object with only the annotations that are known to restrict, or have a word that does.
func WithCertainRestrictions[T client.Object](source T) T {
	narrowed := source.DeepCopyObject().(T)
	maps.DeleteFunc(narrowed.GetAnnotations(), func(key, value string) bool {
		return !certainKeys.Has(key) && !restrictingWord.MatchString(strings.ToLower(key+"="+value))
	})
	return narrowed
}

// Restricts reports whether an object could be open to more callers without an annotation. One that the host's controller
// reads is taken to, unless it is known not to.
func Restricts(key, value string, isRead func(key string) bool) bool {
	key = strings.ToLower(key)
	if IsOurs(key) || Bookkeeping.Has(key) || forAddOns.Has(key) || waiver.MatchString(key+"="+strings.ToLower(value)) {
		return false
	}
	return restrictingWord.MatchString(key) || isRead(key) && !onlyTunes(key)
}

// RefuseFirst refuses the first label or annotation that must not be dropped. The field has a %s for its key.
func RefuseFirst(entries map[string]string, field, advice string, isNeeded func(key, value string) bool) error {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if isNeeded(key, entries[key]) {
			return &Refusal{fmt.Sprintf(field, key), advice}
		}
	}
	return nil
}

// firstDropped refuses the first annotation that restricts, and that the host's object does not have as it is asked for.
func (t Tenant) firstDropped(source, host map[string]string, readers controllers, limit string) error {
	advice := fmt.Sprintf("it may restrict who is served, and %s does not pass it to the host; "+
		"remove it, or have the host's admin list it in limits.%s", t.Limits.Source, limit)
	return RefuseFirst(source, annotationField, advice, func(key, value string) bool {
		passed, found := host[key]
		return (!found || passed != value) && (Restricts(key, value, readers.read) || narrowsCORS(key, host))
	})
}

// DroppedFromBalancer refuses a Service whose load balancer, with these annotations, would lack a restriction.
func (t Tenant) DroppedFromBalancer(source *corev1.Service, host map[string]string) error {
	if source.Spec.Type != corev1.ServiceTypeLoadBalancer || HasOwnBalancer(source.Spec) {
		return nil
	}
	asked := maps.Clone(source.Annotations)
	delete(asked, corev1.AnnotationLoadBalancerSourceRangesKey) // The copy's spec has them.
	if asked[awsScheme] == "internet-facing" {
		delete(asked, awsType)
	}
	return t.firstDropped(asked, host, loadBalancers, "serviceAnnotations")
}

// DroppedFromIngress refuses an Ingress whose copy would lack a restriction: its own, or one that a backend asks the controller for.
func (t Tenant) DroppedFromIngress(source, host *networkingv1.Ingress, service func(name string) *corev1.Service) error {
	if err := t.firstDropped(source.Annotations, host.Annotations, ingressControllers, "ingressAnnotations"); err != nil {
		return err
	}
	for _, backend := range backends.OfIngress(source) {
		if err := t.DroppedFromBackend(service(backend.Name)); err != nil {
			return err
		}
	}
	return nil
}

// DroppedFromRoute refuses an annotation of a route that may restrict who is served, since none reaches the host.
func DroppedFromRoute(annotations map[string]string) error {
	const advice = "it may restrict who is served, and would not reach the host; remove it"
	isNeeded := func(key, value string) bool { return Restricts(key, value, ingressControllers.read) }
	return RefuseFirst(annotations, annotationField, advice, isNeeded)
}

// DroppedFromBackend refuses a Service that asks the host's controller for a restriction which would not reach it. The Service may be nil.
func (t Tenant) DroppedFromBackend(backend *corev1.Service) error {
	if backend == nil {
		return nil
	}
	dropped := maps.Clone(backend.Annotations)
	maps.DeleteFunc(dropped, func(key, _ string) bool {
		return t.Limits.ServiceAnnotations.Has(key) || !ingressControllers.read(key) || exposesService.MatchString(key)
	})
	if err := t.firstDropped(dropped, nil, ingressControllers, "serviceAnnotations"); err != nil {
		return fmt.Errorf("in its Service %q, %w", backend.Name, err)
	}
	return nil
}
