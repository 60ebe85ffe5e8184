package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/manifest"
)

// sizes are those of the ClusterClass: what the API server and etcd request.
var sizes = map[string]struct{ apiServer, etcd corev1.ResourceList }{
	"": {}, "small": {},
	"medium": {requests("200m", "1Gi"), requests("100m", "256Mi")},
	"large":  {requests("1", "4Gi"), requests("500m", "1Gi")},
}

func requests(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func secondsOf(flag string, given time.Duration) (int32, error) {
	if given != 0 && (given < 10*time.Second || given.Seconds() > math.MaxInt32) {
		return 0, fmt.Errorf("--%s must be between 10s and 68 years", flag)
	}
	return int32(given.Seconds()), nil
}

// splitName takes [NAMESPACE/]NAME.
func splitName(text string) (meta.NamespaceName, string) {
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		return meta.NamespaceName(namespace), name
	}
	return "", text
}

// checkValues finds the flags with an unknown value, and those that do not fit together.
func (o *createOptions) checkValues() error {
	expose := o.expose.Type
	_, isSize := sizes[strings.ToLower(o.size)]
	isGateway := expose == infrav1.ExposeGateway
	switch flavor := o.template.Flavor; {
	case flavor != "" && flavor != "cert-manager":
		return fmt.Errorf(`--flavor %q is not known; use "cert-manager", or clusterctl for a ClusterClass`, flavor)
	case expose != "" && !slices.Contains(exposeTypes, string(expose)):
		return fmt.Errorf("--expose %q is not known; use one of %s", expose, strings.Join(exposeTypes, ", "))
	case o.expose.Port != 0 && expose != infrav1.ExposeLoadBalancer && !isGateway:
		return errors.New("--port needs --expose LoadBalancer or Gateway")
	case o.nodes != "" && o.nodes != infrav1.HostNodes && o.nodes != infrav1.DedicatedNodes:
		return fmt.Errorf("--nodes %q is not known; use Host or Dedicated", o.nodes)
	case isGateway != (o.gateway != "") || isGateway && o.expose.Hostname == "":
		return errors.New("--expose Gateway, --gateway and --hostname go together")
	case !isSize:
		return fmt.Errorf("--size %q is not known; use Small, Medium or Large", o.size)
	}
	if _, err := labels.ValidatedSelectorFromSet(o.labels); err != nil {
		return fmt.Errorf("--labels: %w", err)
	}
	return nil
}

// render returns the objects that the flags ask for. The Cluster comes first.
func (o *createOptions) render() ([]manifest.Object, error) {
	if o.nodes == infrav1.DedicatedNodes {
		o.expose.Type = cmp.Or(o.expose.Type, infrav1.ExposeLoadBalancer)
	}
	if err := o.checkValues(); err != nil {
		return nil, err
	}
	if o.gateway != "" {
		o.expose.ParentRef = &infrav1.GatewayReference{}
		o.expose.ParentRef.Namespace, o.expose.ParentRef.Name = splitName(o.gateway)
	}
	lifetime, err := secondsOf("expires-after", o.lifetime)
	if err != nil {
		return nil, err
	}
	idle, err := secondsOf("sleep-after", o.idle)
	if err != nil {
		return nil, err
	}
	objects, err := o.template.Render()
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		switch object.GetKind() {
		case infrav1.NestedClusterKind:
			err = errors.Join(err, manifest.Edit(object, func(nested *infrav1.NestedCluster) {
				nested.Spec.Expose, nested.Spec.Nodes.Type = o.expose, o.nodes
				nested.Spec.Lifecycle = infrav1.Lifecycle{DeleteAfterSeconds: lifetime, SleepAfterIdleSeconds: idle}
			}))
		case controlplanev1.NestedControlPlaneKind:
			err = errors.Join(err, manifest.Edit(object, func(plane *controlplanev1.NestedControlPlane) {
				size := sizes[strings.ToLower(o.size)]
				plane.Spec.APIServer.Resources.Requests, plane.Spec.Etcd.Resources.Requests = size.apiServer, size.etcd
				if o.ephemeral {
					plane.Spec.Etcd.Storage.Type = controlplanev1.EphemeralStorage
				}
			}))
		default:
			if len(o.labels) > 0 {
				object.SetLabels(o.labels)
			}
		}
	}
	return objects, err
}
