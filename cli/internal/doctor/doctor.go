// Package doctor tries, with throwaway pods and a throwaway tenant, whether tenants work on a host.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/workload"
)

// Visit is one look at a host.
type Visit struct {
	Host   client.Client
	Config *rest.Config
	// Image is Nestling's own. PullSecrets, from any namespace, reach it.
	Image       string
	PullSecrets []corev1.Secret
	// DNSRules returns those that a tenant gets on a host with this DNS.
	DNSRules func(platform.DNS) []networkingv1.NetworkPolicyEgressRule
	Tenants  Tenants
	// Patience bounds each check.
	Patience time.Duration

	host, tenant                   place
	assignsUsers, enforcesPolicies bool
}

// Finding is the outcome of one check.
type Finding struct {
	Subject string
	// Problem is nil if it works. Without something Optional, tenants still run and are isolated.
	Problem  error
	Optional bool
}

// Run reports each finding as it is made, and removes all that it has created.
func (v *Visit) Run(ctx context.Context, report func(Finding)) (err error) {
	v.assignsUsers, err = platform.AssignsUsers(ctx, v.Host, metav1.NamespaceDefault)
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "nestling-doctor-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	if err := v.Host.Create(ctx, namespace); err != nil {
		return fmt.Errorf("make a namespace to try things in: %w", err)
	}
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(err, v.Tenants.Remove(ctx, namespace.Name), v.Host.Delete(ctx, namespace))
	}()
	v.host = place{v.Host, v.Config, namespace.Name, v.Patience}
	if err := v.createPods(ctx); err != nil {
		return err
	}
	return v.check(ctx, report)
}

func (v *Visit) check(ctx context.Context, report func(Finding)) error {
	for _, check := range []struct {
		subject         string
		try             func(context.Context) error
		basic, optional bool
	}{
		{subject: "Pods", try: v.tryPods, basic: true},
		{subject: "Exec", try: v.tryExec, basic: true},
		{subject: "DNS", try: v.tryDNS},
		{subject: "Storage", try: v.tryStorage},
		{subject: "NetworkPolicy", try: v.tryPolicies},
		{subject: "Metrics", try: v.tryMetrics, optional: true},
		{subject: "Tenant", try: v.tryTenant, basic: true},
		{subject: "Pods in the tenant", try: v.tryTenantPod, basic: true},
		{subject: "Exec in the tenant", try: v.tryTenantExec, basic: true},
		{subject: "DNS in the tenant", try: v.tryTenantDNS, basic: true},
		{subject: "Network of the tenant", try: v.tryTenantNetwork},
	} {
		problem := check.try(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		report(Finding{check.subject, problem, check.optional})
		if problem != nil && check.basic {
			return errors.New("the other checks need that, and were not made")
		}
	}
	return nil
}

func (v *Visit) probePod() corev1.PodSpec {
	return workload.RestrictedPod(workload.Restricted(corev1.Container{
		Name: "probe", Image: v.Image, Args: []string{"probe", "serve", fmt.Sprint(":", probePort)},
		Resources: workload.Resources(corev1.ResourceRequirements{}, "10m", "32Mi"),
	}), v.assignsUsers)
}

func (v *Visit) pullSecretNames() (names []corev1.LocalObjectReference) {
	for _, secret := range v.PullSecrets {
		names = append(names, corev1.LocalObjectReference{Name: secret.Name})
	}
	return names
}

func (v *Visit) createPods(ctx context.Context) error {
	meta := v.host.meta
	objects := []client.Object{
		&corev1.ServiceAccount{ObjectMeta: meta("doctor")},
		&corev1.Service{ObjectMeta: meta("server"), Spec: corev1.ServiceSpec{
			Selector: meta("server").Labels, Ports: []corev1.ServicePort{{Port: probePort}},
		}},
		&corev1.PersistentVolumeClaim{ObjectMeta: meta("writer"), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			},
		}},
	}
	for _, secret := range v.PullSecrets {
		objects = append(objects, &corev1.Secret{ObjectMeta: meta(secret.Name), Type: secret.Type, Data: secret.Data})
	}
	for _, name := range []string{"client", "server", "writer"} {
		spec := v.probePod()
		spec.ServiceAccountName, spec.ImagePullSecrets = "doctor", v.pullSecretNames()
		if name == "writer" {
			claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
			spec.Volumes = []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
			spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: name, MountPath: "/data"}}
		}
		objects = append(objects, &corev1.Pod{ObjectMeta: meta(name), Spec: spec})
	}
	for _, object := range objects {
		if err := v.Host.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
