// Package controlplane is the NestedControlPlane controller. It runs a tenant's etcd, API server and
// controller manager as pods in the Cluster's namespace.
package controlplane

import (
	"cmp"
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/policy"
	"nestling.example/nestling/internal/report"
)

type reconciler struct {
	host            *owned.Host
	imageRepository string
}

// Register adds the controller to a manager. Images come from the given repository unless a spec names one.
func Register(manager ctrl.Manager, host *owned.Host, imageRepository string) error {
	r := &reconciler{host, imageRepository}
	if err := admit.Register(manager, &controlplanev1.NestedControlPlane{}, r.check); err != nil {
		return err
	}
	builder := ctrl.NewControllerManagedBy(manager).For(&controlplanev1.NestedControlPlane{})
	for _, kind := range []client.Object{
		&clusterv1.Cluster{}, &infrav1.NestedCluster{}, &appsv1.Deployment{}, &appsv1.StatefulSet{},
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.PersistentVolumeClaim{}, &corev1.Pod{},
	} {
		builder.Watches(kind, clusters.Wake(host, controlplanev1.NestedControlPlaneKind))
	}
	return policy.Watch(builder, host, &controlplanev1.NestedControlPlaneList{}).Complete(r)
}

// scope is what one reconcile knows. Each step adds what it learns for the next.
type scope struct {
	owned.Set
	plane   *controlplanev1.NestedControlPlane
	cluster *clusterv1.Cluster
	pass    *report.Pass
	// settings are the spec's, with the manager's defaults.
	settings controlplanev1.NestedControlPlaneSettings
	policy   policy.Policy

	state         state
	authorities   certs.Authorities
	nested        *infrav1.NestedCluster
	serviceRanges []string
	apiHosts      []string
	external      *externalCertificate
	certified     bool
	etcdReady     bool
	apiServer     *appsv1.Deployment
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	plane := &controlplanev1.NestedControlPlane{}
	if err := r.host.Get(ctx, request.NamespacedName, plane); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster, err := clusters.Owner(ctx, r.host, plane.ObjectMeta)
	if err != nil {
		return ctrl.Result{}, err
	}
	s := &scope{Set: r.host.For(plane, clusters.OwnerTenant(plane)), plane: plane, cluster: cluster, settings: plane.Spec.NestedControlPlaneSettings}
	s.settings.ImageRepository = cmp.Or(s.settings.ImageRepository, meta.ImageRepository(r.imageRepository))
	if s.policy, err = policy.For(ctx, r.host, plane.Namespace); err != nil {
		return ctrl.Result{}, err
	}
	s.settings.Placement = s.policy.PlaceControlPlane(s.settings.Placement)
	return report.Lifecycle{
		Object: plane, Cluster: cluster, Summary: clusterv1.AvailableCondition,
		Ensure: s.ensure, Cleanup: s.cleanup,
	}.Reconcile(ctx, r.host)
}

func (s *scope) ensure(ctx context.Context, pass *report.Pass) {
	s.pass = pass
	s.plane.Status.ObservedGeneration = s.plane.Generation
	s.plane.Status.ExternalManagedControlPlane = new(true)
	if s.cluster == nil {
		pass.Record(clusterv1.AvailableCondition, clusters.ErrNoOwner)
		return
	}
	pass.Run(ctx, clusterv1.AvailableCondition,
		report.Step{Condition: controlplanev1.CertificatesAvailableCondition, Run: s.ensureCertificates},
		report.Step{Condition: controlplanev1.EtcdAvailableCondition, Run: s.ensureEtcd},
		report.Step{Condition: controlplanev1.APIServerAvailableCondition, Run: s.ensureAPIServer},
		report.Step{Condition: controlplanev1.ControllerManagerAvailableCondition, Run: s.ensureControllerManager},
	)
	pass.Record(controlplanev1.CACurrentCondition, s.rotateCA(ctx))
}
