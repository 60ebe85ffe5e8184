package addons

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

const (
	taskFile       = "task.json"
	taskAnnotation = tenant.Domain + "/task"
	jobDeadline    = 10 * time.Minute
	retryFailedJob = time.Minute
)

func (t *target) jobSet() owned.Set { return t.host.For(t.owner(), clusters.Tenant(t.cluster)) }

func (t *target) jobMeta() metav1.ObjectMeta {
	name := strings.Trim(fmt.Sprintf("%.30s", strings.NewReplacer(".", "-", baselineSign, "-").Replace(t.addon.Name)), "-")
	// A baseline's values must not enter the cluster's own namespace.
	return metav1.ObjectMeta{Namespace: t.addon.Namespace, Name: "helm-" + name + "-" + tenant.Hash(t.addon.Name+"/"+t.state.Name)}
}

func (t *target) removeJob(ctx context.Context) error {
	set := t.jobSet()
	return errors.Join(set.Remove(ctx, &corev1.Secret{ObjectMeta: t.jobMeta()}), set.Remove(ctx, &batchv1.Job{ObjectMeta: t.jobMeta()}))
}

// runHelm has a Job do a task, one at a time, and returns what is being waited for. A chart is code from
// outside, so it is neither fetched nor rendered where the host's token is.
func (t *target) runHelm(ctx context.Context, task helm.Task) error {
	task.Addon = t.id()
	identity := "uninstall/" + task.Release.Namespace + "/" + task.Release.Name
	if task.Chart != nil {
		identity = t.content.revision
	}
	set, job := t.jobSet(), &batchv1.Job{ObjectMeta: t.jobMeta()}
	found, err := set.Load(ctx, job)
	if err != nil {
		return err
	}
	running := report.Waiting(addonsv1.ProgressingState, "Helm is at work in the Job %q", job.Name)
	if !found {
		return cmp.Or(t.startJob(ctx, task, identity), running)
	}
	outcome := workload.OutcomeOf(ctx, t.host, job)
	ended, problem := outcome.Ended, outcome.Problem
	sameTask := job.Annotations[taskAnnotation] == identity
	switch {
	case ended.IsZero() && (sameTask || problem == ""):
		if problem != "" {
			return report.Waiting("HelmFailed", "Helm cannot run: %s", problem)
		}
		return running
	case sameTask && problem != "" && time.Since(ended) < retryFailedJob:
		return report.Waiting("HelmFailed", "%s", problem)
	}
	return cmp.Or(set.Uncached().Remove(ctx, job), running)
}

func (t *target) startJob(ctx context.Context, task helm.Task, identity string) error {
	var configErr, spareErr error
	task.Kubeconfig, configErr = t.jobKubeconfig()
	task.Spare, spareErr = t.toSpare(ctx)
	encoded, err := json.Marshal(task)
	if err := errors.Join(configErr, spareErr, err); err != nil {
		return err
	}
	// A nested cluster's pull Secrets reach the agent's image, which this is too. A baseline's Job takes nothing from its spec.
	var settings controlplanev1.NestedControlPlaneSettings
	if plane, err := clusters.ControlPlane(ctx, t.host, t.cluster); err == nil && t.addon.Spec.Baseline == nil {
		settings = plane.Spec.NestedControlPlaneSettings
	}
	limits, err := policy.For(ctx, t.host, t.cluster.Namespace)
	if err != nil {
		return err
	}
	settings.Placement = limits.PlaceControlPlane(settings.Placement)
	set, input := t.jobSet(), &corev1.Secret{ObjectMeta: t.jobMeta(), Data: map[string][]byte{taskFile: encoded}}
	memoryLimit := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}
	template := workload.Pod{
		Component: tenant.HelmJob,
		Proxy:     limits.Enforce.Proxy,
		Files:     []corev1.VolumeProjection{workload.SecretFile(input.Name, taskFile, taskFile)},
		Container: corev1.Container{
			Image: t.helmImage, Args: []string{"helm", path.Join(workload.FilesPath, taskFile)},
			Env:          []corev1.EnvVar{{Name: "HOME", Value: "/tmp"}},
			VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
			Resources:    workload.Resources(corev1.ResourceRequirements{Limits: memoryLimit}, "20m", "64Mi"),
		},
	}.Template(set, settings)
	template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{
		Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse("1Gi"))}},
	})
	job := &batchv1.Job{ObjectMeta: t.jobMeta(), Spec: workload.RunOnce(template, jobDeadline)}
	job.Annotations = labels.Set{taskAnnotation: identity}
	return set.Apply(ctx, input, job)
}

// jobKubeconfig leads straight to a nested cluster's Service, since the fence may close the way to its endpoint.
func (t *target) jobKubeconfig() ([]byte, error) {
	config, parseErr := kubeconfig.Parse(t.Kubeconfig)
	endpoint, err := url.Parse(t.Endpoint.Server)
	if err := errors.Join(parseErr, err); err != nil {
		return nil, err
	}
	if clusters.IsNested(t.cluster) {
		cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
		cluster.Server, cluster.TLSServerName = "https://"+clusters.Tenant(t.cluster).ServiceHost(tenant.APIServer), endpoint.Hostname()
	}
	return clientcmd.Write(*config)
}
