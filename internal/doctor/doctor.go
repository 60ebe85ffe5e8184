// Package doctor tries, with throwaway pods, whether a host does what tenants rely on.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/workload"
)

const pollInterval = 500 * time.Millisecond

// Visit is one look at a host.
type Visit struct {
	Host   client.Client
	Config *rest.Config
	// Image is Nestling's own. PullSecrets, from any namespace, reach it.
	Image       string
	PullSecrets []corev1.Secret
	// DNSRules are those that a tenant gets.
	DNSRules []networkingv1.NetworkPolicyEgressRule
	// Patience bounds each check.
	Patience time.Duration

	namespace string
}

// Finding is the outcome of one check.
type Finding struct {
	Subject string
	// Problem is nil if it works. Without something Optional, tenants still run and are isolated.
	Problem  error
	Optional bool
}

// Run reports each finding as it is made, and removes all that it has created.
func (v Visit) Run(ctx context.Context, report func(Finding)) (err error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "nestling-doctor-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	if err := v.Host.Create(ctx, namespace); err != nil {
		return fmt.Errorf("make a namespace to try things in: %w", err)
	}
	defer func() { err = errors.Join(err, v.Host.Delete(context.WithoutCancel(ctx), namespace)) }()
	v.namespace = namespace.Name
	if err := v.createPods(ctx); err != nil {
		return err
	}
	for _, check := range []struct {
		subject         string
		try             func(context.Context) error
		basic, optional bool
	}{
		{subject: "Pods", try: func(ctx context.Context) error { return v.awaitRunning(ctx, "client", "server") }, basic: true},
		{subject: "Exec", try: v.tryExec, basic: true},
		{subject: "DNS", try: v.tryDNS},
		{subject: "Storage", try: v.tryStorage},
		{subject: "NetworkPolicy", try: v.tryPolicies},
		{subject: "Metrics", try: v.tryMetrics, optional: true},
	} {
		problem := check.try(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if report(Finding{check.subject, problem, check.optional}); problem != nil && check.basic {
			return errors.New("the other checks need that, and were not made")
		}
	}
	return nil
}

func (v Visit) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v.namespace, Name: name, Labels: map[string]string{"role": name}}
}

func (v Visit) createPods(ctx context.Context) error {
	objects := []client.Object{
		&corev1.ServiceAccount{ObjectMeta: v.meta("doctor")},
		&corev1.Service{ObjectMeta: v.meta("server"), Spec: corev1.ServiceSpec{Selector: v.meta("server").Labels, Ports: []corev1.ServicePort{{Port: probePort}}}},
		&corev1.PersistentVolumeClaim{ObjectMeta: v.meta("writer"), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}},
	}
	var pullSecrets []corev1.LocalObjectReference
	for _, secret := range v.PullSecrets {
		objects = append(objects, &corev1.Secret{ObjectMeta: v.meta(secret.Name), Type: secret.Type, Data: secret.Data})
		pullSecrets = append(pullSecrets, corev1.LocalObjectReference{Name: secret.Name})
	}
	for _, name := range []string{"client", "server", "writer"} {
		spec := workload.RestrictedPod(workload.Restricted(corev1.Container{
			Name: "probe", Image: v.Image, Args: []string{"probe", "serve", fmt.Sprint(":", probePort)},
			Resources: workload.Resources(corev1.ResourceRequirements{}, "10m", "32Mi"),
		}))
		spec.ServiceAccountName, spec.ImagePullSecrets = "doctor", pullSecrets
		if name == "writer" {
			spec.Volumes = []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}}
			spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: name, MountPath: "/data"}}
		}
		objects = append(objects, &corev1.Pod{ObjectMeta: v.meta(name), Spec: spec})
	}
	for _, object := range objects {
		if err := v.Host.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// insist repeats an attempt until it succeeds, and returns its last error if it never does.
func (v Visit) insist(ctx context.Context, attempt func() error) (last error) {
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, v.Patience, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return last
}

func (v Visit) exec(ctx context.Context, pod string, args ...string) (string, error) {
	core, err := corev1client.NewForConfig(v.Config)
	if err != nil {
		return "", err
	}
	address := core.RESTClient().Post().Namespace(v.namespace).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: "probe", Command: append([]string{"/nestling"}, args...), Stdout: true, Stderr: true}, clientgoscheme.ParameterCodec).URL()
	executor, err := remotecommand.NewWebSocketExecutor(v.Config, http.MethodGet, address.String())
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, v.Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}); err != nil {
		return "", errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "error: "), err.Error()))
	}
	return stdout.String(), nil
}
