// Package shares finds what the host offers a tenant, by its NestedShares and its NestedPolicy. It also has the NestedShare's
// own controller, and the admission policy that holds agents to the published fields.
//
// That controller writes only the share's status and that policy, and nothing for a tenant. The NestedCluster's controller asks
// Catalog.For what its tenant gets, and its step delivery writes that to the host.
package shares

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// Catalog reads the objects that are on offer.
type Catalog struct {
	host *owned.Host
	// Sources has a watch for each of them.
	Sources *ondemand.Cache
}

// Offer is all that one tenant gets.
type Offer struct {
	// Carriers bring objects to the agent.
	Carriers []*corev1.Secret
	// PullSecrets are for each of its host namespaces.
	PullSecrets []*corev1.Secret
	// Services are those that its pods may dial, by the names of their carriers.
	Services  map[string]platform.Balancer
	Resources []Resource
	// Gateways have the addresses of those that Limits name, and Routes the kinds that the host serves.
	Gateways []*gatewayv1.Gateway
	Routes   []string
	// Grants is set if the host has ReferenceGrants.
	Grants bool

	// IsAny is set if something is meant for the tenant, and Problems say what of it cannot be had.
	IsAny    bool
	Problems []string
}

// offering builds an Offer.
type offering struct {
	Offer
	*Catalog
	// id is empty when a share is read for its own status.
	id            tenant.ID
	serviceDomain string
	// versions are the tenant's KindVersions.
	versions map[string]string
	// from names the share or the policy that is being read.
	from string
}

// For returns the offer to a tenant, given its KindVersions. If two shares name the same target, the first by name wins.
func (c *Catalog) For(ctx context.Context, cluster *clusterv1.Cluster, limits policy.Policy, versions map[string]string) (Offer, error) {
	var all infrav1.NestedShareList
	if err := c.host.List(ctx, &all); err != nil {
		return Offer{}, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace}}
	if _, err := c.host.Find(ctx, namespace); err != nil {
		return Offer{}, err
	}
	slices.SortFunc(all.Items, func(a, b infrav1.NestedShare) int { return cmp.Compare(a.Name, b.Name) })
	o := &offering{Catalog: c, id: clusters.Tenant(cluster).ID(), serviceDomain: clusters.ServiceDomain(cluster), from: limits.String()}
	o.versions = versions
	err := errors.Join(o.addGateways(ctx, limits.Gateways), o.addIngressClass(ctx, limits))
	for _, share := range all.Items {
		selector, invalid := metav1.LabelSelectorAsSelector(share.Spec.NamespaceSelector)
		if invalid == nil && selector.Matches(labels.Set(namespace.Labels)) && share.DeletionTimestamp == nil {
			err = errors.Join(err, o.add(ctx, &share))
		}
	}
	return o.Offer, err
}

func (o *offering) add(ctx context.Context, share *infrav1.NestedShare) (err error) {
	o.IsAny, o.from = true, fmt.Sprintf("NestedShare %q", share.Name)
	for _, shared := range share.Spec.Services {
		err = errors.Join(err, o.addService(ctx, shared))
	}
	for _, shared := range share.Spec.Secrets {
		source := &corev1.Secret{ObjectMeta: sourceMeta(shared.NamespacedReference)}
		switch found, findErr := o.find(ctx, source); {
		case !found:
			err = errors.Join(err, findErr)
		case sharesSecretsWithAll(share.Spec):
			err = errors.Join(err, o.addSecretOfFormatV2(ctx, shared, source))
		default:
			o.addSecret(shared, source)
		}
	}
	for _, shared := range share.Spec.ConfigMaps {
		err = errors.Join(err, o.addConfigMap(ctx, shared))
	}
	for _, shared := range share.Spec.Resources {
		err = errors.Join(err, o.addResource(ctx, shared))
	}
	return err
}

func (o *offering) addProblem(format string, args ...any) {
	o.Problems = append(o.Problems, o.from+": "+fmt.Sprintf(format, args...))
}

// find reads a source, and adds a problem if it is not there.
func (o *offering) find(ctx context.Context, source client.Object) (bool, error) {
	found, err := o.Sources.Find(ctx, source)
	if !found && err == nil {
		o.addProblem("the host has no %s %s", kindOf(source), nameOf(source))
	}
	return found, err
}

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

func nameOf(object client.Object) string { return toolscache.MetaObjectToName(object).String() }

// carry adds a carrier for the object and returns its name, or adds a problem and returns nothing.
func (o *offering) carry(object client.Object) string {
	kind := kindOf(object)
	carrier := o.id.Carrier(kind, object)
	switch {
	case len(carrier.Data[kind]) > tenant.MaxCarriedBytes:
		o.addProblem("the %s %s is too large; a shared one may hold about 750 KiB", kind, nameOf(object))
	case slices.ContainsFunc(o.Carriers, func(other *corev1.Secret) bool { return other.Name == carrier.Name }):
		o.addProblem("the %s %s is offered twice, and the first is used; give it another targetName", kind, nameOf(object))
	default:
		o.Carriers = append(o.Carriers, carrier)
		return carrier.Name
	}
	return ""
}
