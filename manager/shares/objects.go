package shares

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/tenant"
)

func sourceMeta(ref meta.NamespacedReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: string(ref.Namespace), Name: ref.Name}
}

// targetMeta has none of the source's labels and annotations, which could hold an earlier value.
func targetMeta(shared infrav1.SharedObject) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: string(shared.TargetNamespace), Name: cmp.Or(string(shared.TargetName), shared.Name)}
}

// addService gives the tenant a name for the host Service's own address. So no endpoints have to be kept in step, and
// no Ingress or node port of the tenant's can lead there.
func (o *offering) addService(ctx context.Context, shared infrav1.SharedObject) error {
	source := &corev1.Service{ObjectMeta: sourceMeta(shared.NamespacedReference)}
	if found, err := o.find(ctx, source); !found {
		return err
	}
	address, _ := netip.ParseAddr(source.Spec.ClusterIP)
	if !address.IsValid() || len(source.Spec.Selector) == 0 {
		o.addProblem("the Service %s needs a selector and a cluster IP; make such a Service for its pods", nameOf(source))
		return nil
	}
	alias := &corev1.Service{ObjectMeta: targetMeta(shared), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeExternalName, ExternalName: tenant.AddressName(source.Spec.ClusterIP) + "." + o.serviceDomain,
	}}
	for _, port := range source.Spec.Ports {
		port.TargetPort, port.NodePort = intstr.FromInt32(port.Port), 0
		alias.Spec.Ports = append(alias.Spec.Ports, port)
	}
	if carrier := o.carry(alias); carrier != "" {
		if o.Services == nil {
			o.Services = map[string]platform.Balancer{}
		}
		o.Services[carrier] = platform.Balancer{
			Addresses: []netip.Addr{address}, Namespace: source.Namespace, Selector: source.Spec.Selector, Ports: source.Spec.Ports,
		}
	}
	return nil
}

// pullSecretName has the type in it, because a Secret's type cannot change.
func pullSecretName(source *corev1.Secret) string {
	return tenant.PullSecret + "." + tenant.Hash(nameOf(source)+"/"+string(source.Type))
}

func (o *offering) addSecret(shared infrav1.SharedSecret, source *corev1.Secret) {
	copied := &corev1.Secret{ObjectMeta: targetMeta(shared.SharedObject), Type: source.Type, Data: source.Data}
	isAdded := func(other *corev1.Secret) bool { return other.Name == copied.Name }
	switch {
	case shared.Usage != infrav1.SecretUsageImagePull:
		if copied.Type == corev1.SecretTypeServiceAccountToken {
			copied.Type = corev1.SecretTypeOpaque // The tenant would delete a token of an account that it does not have.
		}
		o.carry(copied)
	case source.Type != corev1.SecretTypeDockerConfigJson && source.Type != corev1.SecretTypeDockercfg:
		o.addProblem("the Secret %s must have the type %s to pull images", nameOf(source), corev1.SecretTypeDockerConfigJson)
	default:
		copied.Name, copied.Labels = pullSecretName(source), labels.Set{tenant.SharedLabel: "true"}
		if !slices.ContainsFunc(o.PullSecrets, isAdded) {
			o.PullSecrets = append(o.PullSecrets, copied)
		}
	}
}

func (o *offering) addConfigMap(ctx context.Context, shared infrav1.SharedObject) error {
	source := &corev1.ConfigMap{ObjectMeta: sourceMeta(shared.NamespacedReference)}
	found, err := o.find(ctx, source)
	if found {
		o.carry(&corev1.ConfigMap{ObjectMeta: targetMeta(shared), Data: source.Data, BinaryData: source.BinaryData})
	}
	return err
}
