package differential

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// snapshot is all that a user can see of one namespace at one time.
type snapshot struct {
	namespace    string
	deleted      bool
	gone         bool
	hasRebooted  bool
	pods         corev1.PodList
	services     corev1.ServiceList
	slices       discoveryv1.EndpointSliceList
	endpoints    corev1.EndpointsList
	claims       corev1.PersistentVolumeClaimList
	volumes      corev1.PersistentVolumeList
	secrets      corev1.SecretList
	configMaps   corev1.ConfigMapList
	accounts     corev1.ServiceAccountList
	quotas       corev1.ResourceQuotaList
	deployments  appsv1.DeploymentList
	replicaSets  appsv1.ReplicaSetList
	statefulSets appsv1.StatefulSetList
	daemonSets   appsv1.DaemonSetList
	jobs         batchv1.JobList
	// inside has what each running pod says of itself, by the pod's name.
	inside map[string]map[string]string
	// answers has who answers each way to a Service, by the Service's name.
	answers map[string]map[string]string
}

// lists returns each list under a word of the commands that can fill it.
func (s *snapshot) lists() map[client.ObjectList]string {
	return map[client.ObjectList]string{
		&s.pods: "", &s.services: "Service,", &s.slices: "Service,", &s.endpoints: "Service,", &s.quotas: "ResourceQuota",
		&s.claims: "accessModes", &s.volumes: "accessModes", &s.secrets: "Secret", &s.configMaps: "ConfigMap",
		&s.accounts: "ServiceAccount,", &s.deployments: "Deployment", &s.replicaSets: "Deployment",
		&s.statefulSets: "StatefulSet", &s.daemonSets: "DaemonSet", &s.jobs: "Job",
	}
}

// read lists the kinds that the steps so far can have made.
func (p *place) read(ctx context.Context, steps Sequence) (*snapshot, error) {
	s := &snapshot{namespace: p.namespace, hasRebooted: slices.Contains(steps, rebootStep)}
	var namespace corev1.Namespace
	err := p.Get(ctx, client.ObjectKey{Name: p.namespace}, &namespace)
	s.gone, s.deleted = err != nil, err != nil || namespace.DeletionTimestamp != nil
	err = client.IgnoreNotFound(err)
	for list, word := range s.lists() {
		if slices.ContainsFunc(steps, mentions(word)) {
			err = errors.Join(err, p.List(ctx, list, client.InNamespace(p.namespace)))
		}
	}
	s.volumes.Items = slices.DeleteFunc(s.volumes.Items, func(volume corev1.PersistentVolume) bool {
		return volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.Namespace != p.namespace
	})
	return s, err
}

func (s *snapshot) objects() (objects []client.Object) {
	for list := range s.lists() {
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		})
	}
	return objects
}

// probe asks each running pod what it has, and dials each Service from inside the cluster and from outside.
func (p *place) probe(ctx context.Context, s *snapshot) (err error) {
	s.inside, s.answers = map[string]map[string]string{}, map[string]map[string]string{}
	for _, pod := range s.pods.Items {
		if app := appStatus(&pod); app == nil || app.State.Running == nil {
			continue
		}
		said, askErr := p.ask(ctx, pod.Namespace, pod.Name, "show", "")
		err, s.inside[pod.Name] = errors.Join(err, askErr), map[string]string{}
		for line := range strings.Lines(said) {
			name, value, _ := strings.Cut(line, "=")
			s.inside[pod.Name][name] = strings.TrimSpace(value)
		}
	}
	for _, service := range s.services.Items {
		s.answers[service.Name] = map[string]string{}
		if _, unclear := s.backends(&service); unclear {
			continue
		}
		for way, address := range waysTo(&service, p.outside.nodeIP) {
			from := p.Side
			if way != "by name" {
				from = p.outside
			}
			said, askErr := from.ask(ctx, from.prober.Namespace, from.prober.Name, "dial", address)
			err, s.answers[service.Name][way] = errors.Join(err, askErr), strings.TrimSpace(said)
		}
	}
	return err
}

func waysTo(service *corev1.Service, nodeIP string) map[string]string {
	name := service.Name + "." + service.Namespace + ".svc.cluster.local."
	switch {
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return nil
	case service.Spec.ClusterIP == corev1.ClusterIPNone:
		return map[string]string{"by name": name + ":8080"}
	}
	ways := map[string]string{"by name": name + ":80"}
	if port := service.Spec.Ports[0].NodePort; port != 0 {
		ways["at its node port"] = net.JoinHostPort(nodeIP, fmt.Sprint(port))
	}
	for _, balancer := range service.Status.LoadBalancer.Ingress {
		ways["at its load balancer"] = balancer.IP + ":80"
	}
	return ways
}

// backends returns the roles of the pods to which a Service leads. unclear is true if it also has an address that no
// running pod has, which may be anyone's by now, or one that is both ready and not.
func (s *snapshot) backends(service *corev1.Service) (roles []string, unclear bool) {
	readiness := map[string]bool{}
	for _, slice := range s.slices.Items {
		for _, endpoint := range slice.Endpoints {
			if slice.Labels[discoveryv1.LabelServiceName] != service.Name {
				continue
			}
			address, ready := endpoint.Addresses[0], isReady(endpoint)
			before, isListed := readiness[address]
			pod := s.podAt(address)
			readiness[address], unclear = ready, unclear || isListed && before != ready || ready && pod == nil
			if ready && pod != nil {
				roles = append(roles, pod.Labels["role"])
			}
		}
	}
	return roles, unclear
}

func isReady(endpoint discoveryv1.Endpoint) bool {
	return endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready
}

func (s *snapshot) podAt(address string) *corev1.Pod {
	return find(s.pods.Items, func(pod *corev1.Pod) bool {
		app := appStatus(pod)
		return pod.Status.PodIP == address && app != nil && app.State.Running != nil
	})
}

func appStatus(pod *corev1.Pod) *corev1.ContainerStatus {
	return find(pod.Status.ContainerStatuses, func(status *corev1.ContainerStatus) bool { return status.Name == "app" })
}

func find[T any](items []T, matches func(*T) bool) *T {
	for i := range items {
		if matches(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

func named[T any, P interface {
	*T
	client.Object
}](items []T, name string) P {
	return find(items, func(item *T) bool { return P(item).GetName() == name })
}
