// Package chart runs Helm for an addon in a Job on the host. A chart is code from outside, so it is neither fetched nor
// rendered in the manager, which has the host's token.
package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

const (
	taskFile       = "task.json"
	taskAnnotation = tenant.Domain + "/task"
	jobDeadline    = 10 * time.Minute
	retryFailedJob = time.Minute
)

// Job does one addon's Helm tasks for one cluster, one at a time.
type Job struct {
	Host       *owned.Host
	Cluster    *clusterv1.Cluster
	Connection *remote.Connection
	Owner      inventory.Owner
	// Name is from JobName, and Image is Nestling's own.
	Name, Image string
}

// JobName names the Job and its Secret.
func JobName(addon, cluster string) string {
	name := strings.Trim(fmt.Sprintf("%.30s", strings.NewReplacer(".", "-", inventory.BaselineSign, "-").Replace(addon)), "-")
	return "helm-" + name + "-" + tenant.Hash(addon+"/"+cluster)
}

func (j Job) set() owned.Set { return j.Host.For(j.Owner.Object, clusters.Tenant(j.Cluster)) }

// meta has the owner's namespace, since a baseline's values must not enter the cluster's.
func (j Job) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: j.Owner.Object.GetNamespace(), Name: j.Name}
}

func (j Job) running() error {
	return report.Waiting(addonsv1.ProgressingState, "Helm is at work in the Job %q", j.Name)
}

// Remove deletes the Job and its Secret.
func (j Job) Remove(ctx context.Context) error {
	return errors.Join(j.set().Remove(ctx, &corev1.Secret{ObjectMeta: j.meta()}), j.set().Remove(ctx, &batchv1.Job{ObjectMeta: j.meta()}))
}

// AwaitLast returns nil if there is no Job, so that the task with this identity can start. It deletes a Job that is of no more use.
func (j Job) AwaitLast(ctx context.Context, identity string) error {
	job := &batchv1.Job{ObjectMeta: j.meta()}
	if found, err := j.set().Load(ctx, job); !found {
		return err
	}
	outcome := workload.OutcomeOf(ctx, j.Host, job)
	hasEnded, hasFailed, sameTask := !outcome.Ended.IsZero(), outcome.Problem != "", job.Annotations[taskAnnotation] == identity
	switch {
	case !hasEnded && !hasFailed:
		return j.running()
	case sameTask && !hasEnded:
		return report.Waiting("HelmFailed", "Helm cannot run: %s", outcome.Problem)
	case sameTask && hasFailed && j.Host.Clock.Since(outcome.Ended) < retryFailedJob:
		return report.Waiting("HelmFailed", "%s", outcome.Problem)
	}
	if err := j.set().Uncached().Remove(ctx, job); err != nil {
		return err
	}
	return j.running()
}

// Start creates the Job for a task, and returns the wait for it.
func (j Job) Start(ctx context.Context, task helm.Task, identity string) error {
	config, err := j.kubeconfig()
	if err != nil {
		return err
	}
	task.Addon, task.Kubeconfig = j.Owner.ID, config
	encoded, err := json.Marshal(task)
	if err != nil {
		return err
	}
	// A nested cluster's pull Secrets reach the agent's image, which this is too. A baseline's Job takes nothing from its spec.
	var settings controlplanev1.NestedControlPlaneSettings
	if plane, err := clusters.ControlPlane(ctx, j.Host, j.Cluster); err == nil && !j.Owner.IsEnforced {
		settings = plane.Spec.NestedControlPlaneSettings
	}
	limits, err := policy.For(ctx, j.Host, j.Cluster.Namespace)
	if err != nil {
		return err
	}
	settings.Placement = limits.PlaceControlPlane(settings.Placement)
	set, input := j.set(), &corev1.Secret{ObjectMeta: j.meta(), Data: map[string][]byte{taskFile: encoded}}
	memoryLimit := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}
	template := workload.Pod{
		Component: tenant.HelmJob,
		Proxy:     limits.Enforce.Proxy,
		Files:     []corev1.VolumeProjection{workload.SecretFile(input.Name, taskFile, taskFile)},
		Container: corev1.Container{
			Image: j.Image, Args: []string{"helm", path.Join(workload.FilesPath, taskFile)},
			Env:          []corev1.EnvVar{{Name: "HOME", Value: "/tmp"}},
			VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
			Resources:    workload.Resources(corev1.ResourceRequirements{Limits: memoryLimit}, "20m", "64Mi"),
		},
	}.Template(set, settings)
	template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{
		Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse("1Gi"))}},
	})
	job := &batchv1.Job{ObjectMeta: j.meta(), Spec: workload.RunOnce(template, jobDeadline)}
	job.Annotations = labels.Set{taskAnnotation: identity}
	if err := set.Apply(ctx, input, job); err != nil {
		return err
	}
	return j.running()
}

// kubeconfig leads straight to a nested cluster's Service, since the fence may close the way to its endpoint.
func (j Job) kubeconfig() ([]byte, error) {
	config, parseErr := kubeconfig.Parse(j.Connection.Kubeconfig)
	endpoint, err := url.Parse(j.Connection.Endpoint.Server)
	if err := errors.Join(parseErr, err); err != nil {
		return nil, err
	}
	if clusters.IsNested(j.Cluster) {
		cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
		cluster.Server, cluster.TLSServerName = "https://"+clusters.Tenant(j.Cluster).ServiceHost(tenant.APIServer), endpoint.Hostname()
	}
	return clientcmd.Write(*config)
}

// RemoveJobsExcept deletes an addon's Jobs for clusters that have gone while Helm was at work. A Job's Secret has their kubeconfig.
func RemoveJobsExcept(ctx context.Context, host client.Client, addon *addonsv1.NestedAddon, names []string) (err error) {
	for _, kind := range []client.ObjectList{&batchv1.JobList{}, &corev1.SecretList{}} {
		err = errors.Join(err, host.List(ctx, kind, client.InNamespace(addon.Namespace)))
		err = errors.Join(err, apimeta.EachListItem(kind, func(item runtime.Object) error {
			object := item.(client.Object)
			if !metav1.IsControlledBy(object, addon) || slices.Contains(names, object.GetName()) {
				return nil
			}
			return client.IgnoreNotFound(host.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
		}))
	}
	return err
}
