package shares

import (
	"cmp"
	"context"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"

	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// hostClass is the class that a tenant sees on each of the host's Gateways, so that its own controllers ignore them.
const hostClass = "nestling-host"

var routeKinds = []string{tenant.HTTPRoutes, tenant.GRPCRoutes, tenant.TLSRoutes}

func gatewayCRD(plural string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: plural + "." + gatewayv1.GroupName}}
}

func (o *offering) serves(ctx context.Context, plural, version string) (bool, error) {
	return platform.HasKind(ctx, o.Sources, gatewayCRD(plural).Name, version)
}

func (o *offering) addGateways(ctx context.Context, offered []meta.NamespacedReference) error {
	if len(offered) == 0 {
		return nil
	}
	o.IsAny = true
	if served, err := o.serves(ctx, "gateways", gatewayv1.GroupVersion.Version); !served {
		o.addProblem("it lists limits.gateways, but the host lacks the Gateway API")
		return err
	}
	for _, plural := range routeKinds {
		if served, err := o.serves(ctx, plural, gatewayv1.GroupVersion.Version); err != nil {
			return err
		} else if served {
			o.Routes = append(o.Routes, plural)
		}
	}
	hasGrants, err := o.serves(ctx, tenant.ReferenceGrants, gatewayv1beta1.GroupVersion.Version)
	if err != nil {
		return err
	}
	o.Grants = hasGrants
	for _, ref := range offered {
		source := &gatewayv1.Gateway{ObjectMeta: sourceMeta(ref)}
		if found, err := o.find(ctx, source); err != nil {
			return err
		} else if found {
			o.Gateways = append(o.Gateways, source)
			o.carry(viewOf(source))
		}
	}
	return nil
}

// viewOf returns what a tenant needs to know of a Gateway. Its listeners say nothing of their certificates.
func viewOf(source *gatewayv1.Gateway) *gatewayv1.Gateway {
	view := &gatewayv1.Gateway{ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name}, Status: source.Status}
	view.Spec.GatewayClassName = hostClass
	for _, listener := range source.Spec.Listeners {
		shown := gatewayv1.Listener{Name: listener.Name, Hostname: listener.Hostname, Port: listener.Port, Protocol: listener.Protocol}
		shown.AllowedRoutes = &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}}
		if tls := listener.TLS; tls != nil {
			// The API wants either a certificate or an option.
			options := map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{tenant.Domain + "/served-by": "host"}
			shown.TLS = &gatewayv1.ListenerTLSConfig{Mode: tls.Mode, Options: options}
		}
		view.Spec.Listeners = append(view.Spec.Listeners, shown)
	}
	return view
}

// Trim drops what changes with every tenant's routes, and what no tenant gets.
func Trim(source client.Object) {
	source.SetAnnotations(nil)
	if gateway, ok := source.(*gatewayv1.Gateway); ok {
		gateway.Status.Listeners = nil
	}
}

// addIngressClass shows the class that serves the tenant's Ingresses, if it may have any.
func (o *offering) addIngressClass(ctx context.Context, limits policy.Policy) error {
	if len(limits.Hostnames) == 0 {
		return nil
	}
	var all networkingv1.IngressClassList
	err := o.host.List(ctx, &all)
	slices.SortFunc(all.Items, func(a, b networkingv1.IngressClass) int { return cmp.Compare(a.Name, b.Name) })
	enforced := string(limits.Enforce.IngressClassName)
	for _, class := range all.Items {
		if class.Name == enforced || enforced == "" && class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true" {
			// It is not the default in the tenant, where an Ingress without a class goes to the host anyway.
			spec := networkingv1.IngressClassSpec{Controller: tenant.HostController}
			o.carry(&networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: class.Name}, Spec: spec})
		}
	}
	return err
}
