package pools

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

func templateHash(pool *infrav1.NestedPool) string {
	content, _ := json.Marshal(pool.Spec.Template) // It is of an API type.
	return tenant.Hash(string(content))
}

func partsOf(pool *infrav1.NestedPool, name string) (*infrav1.NestedCluster, *controlplanev1.NestedControlPlane) {
	template, named := pool.Spec.Template.DeepCopy(), metav1.ObjectMeta{Namespace: pool.Namespace, Name: name}
	nested, plane := &infrav1.NestedCluster{ObjectMeta: named}, &controlplanev1.NestedControlPlane{ObjectMeta: named}
	nested.Spec.NestedClusterSettings = template.Cluster
	plane.Spec.NestedControlPlaneSettings, plane.Spec.Version = template.ControlPlane, template.Version
	return nested, plane
}

// add makes a cluster, or nothing if the host would refuse a part of it.
func (p *pools) add(ctx context.Context, pool *infrav1.NestedPool) error {
	// A refusal quotes the name, and one that differed each time would keep the status changing.
	if err := p.create(ctx, pool, pool.Name+"-next", client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	// Retained volumes and a cloud's trust go by a cluster's name, so no two may ever have the same.
	return p.create(ctx, pool, pool.Name+"-"+rand.String(10))
}

func (p *pools) create(ctx context.Context, pool *infrav1.NestedPool, name string, options ...client.CreateOption) error {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{
		Namespace: pool.Namespace, Name: name, Labels: labels.Merge(pool.Spec.Template.Labels, labels.Set{clusters.PoolLabel: pool.Name}),
		Annotations: map[string]string{templateAnnotation: templateHash(pool)},
	}}
	cluster.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{
		APIGroup: infrav1.GroupVersion.Group, Kind: infrav1.NestedClusterKind, Name: name,
	}
	cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{
		APIGroup: controlplanev1.GroupVersion.Group, Kind: controlplanev1.NestedControlPlaneKind, Name: name,
	}
	if err := own(p.host, pool, cluster); err != nil {
		return err
	}
	if err := p.host.Create(ctx, cluster, options...); err != nil {
		return err
	}
	return p.complete(ctx, pool, cluster, options...)
}

func own(host client.Client, owner, object client.Object) error {
	return controllerutil.SetControllerReference(owner, object, host.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
}

// complete makes the parts that a cluster lacks, as after a crash.
func (p *pools) complete(ctx context.Context, pool *infrav1.NestedPool, cluster *clusterv1.Cluster, options ...client.CreateOption) error {
	nested, plane := partsOf(pool, cluster.Name)
	for _, part := range []client.Object{nested, plane} {
		found, err := p.host.Find(ctx, part.DeepCopyObject().(client.Object))
		if err != nil {
			return err
		}
		if found {
			continue
		}
		if part == plane && plane.Spec.Version == "" {
			plane.Spec.Version, err = p.suitedVersion(ctx)
			if err != nil {
				return err
			}
		}
		if err := controllerutil.SetOwnerReference(cluster, part, p.host.Scheme()); err != nil {
			return err
		}
		if err := p.host.Create(ctx, part, options...); err != nil {
			return err
		}
	}
	return nil
}

func (p *pools) suitedVersion(ctx context.Context) (string, error) {
	running, err := platform.Version(ctx, p.discovery)
	return version.Nearest(running).Kubernetes, err
}

// check tells the pool's author what the policy would refuse of each cluster.
func (p *pools) check(ctx context.Context, pool, old *infrav1.NestedPool) (admit.Verdict, error) {
	limits, policyErr := policy.Fresh(ctx, p.host, pool.Namespace)
	allowed, err := admit.AuthorMay(ctx, p.host, authorizationv1.ResourceAttributes{
		Namespace: pool.Namespace, Verb: "create", Group: clusterv1.GroupVersion.Group, Resource: "clusters",
	})
	if err := errors.Join(policyErr, err); err != nil || !allowed {
		refusal := field.Forbidden(field.NewPath("spec"), "a pool makes Clusters, and you may not create any in this namespace yourself")
		return admit.Verdict{Problems: field.ErrorList{refusal}}, err
	}
	excess := func(pool *infrav1.NestedPool) field.ErrorList {
		nested, plane := partsOf(pool, pool.Name)
		return slices.Concat(
			inTemplate("cluster", limits.ExceededByCluster(pool.Namespace, nested.Spec.NestedClusterSettings)),
			inTemplate("controlPlane", limits.ExceededByControlPlane(plane, p.imageRepository)))
	}
	problems, path := excess(pool), field.NewPath("spec")
	if old != nil {
		problems = policy.Added(problems, excess(old))
	}
	return admit.Verdict{Problems: slices.Concat(problems,
		metav1validation.ValidateLabels(pool.Spec.Template.Labels, path.Child("template", "labels")),
		ownLabels(path.Child("template", "labels"), pool.Spec.Template.Labels),
		metav1validation.ValidateLabelSelector(pool.Spec.CheckoutNamespaceSelector, metav1validation.LabelSelectorValidationOptions{},
			path.Child("checkoutNamespaceSelector")))}, nil
}

func ownLabels(path *field.Path, given map[string]string) (problems field.ErrorList) {
	for key := range given {
		if strings.HasPrefix(key, tenant.Domain+"/") {
			problems = append(problems, field.Forbidden(path.Key(key), "Nestling sets such labels itself; remove it"))
		}
	}
	return problems
}

func inTemplate(part string, problems field.ErrorList) field.ErrorList {
	moved := strings.NewReplacer("spec.version", "spec.template.version", "spec.", "spec.template."+part+".")
	for _, problem := range problems {
		problem.Field = moved.Replace(problem.Field)
	}
	return problems
}
