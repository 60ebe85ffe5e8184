// Package connect is how the command line reaches the host, and through it a tenant: it finds the kubeconfig, opens a tunnel,
// wakes a tenant that sleeps and waits for one that starts.
package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agnivade/levenshtein"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/cli/internal/view"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/scheme"
)

const (
	// PollInterval is how often a command looks at what it waits for.
	PollInterval = 500 * time.Millisecond
	// DefaultTimeout is how long it waits.
	DefaultTimeout = 5 * time.Minute
)

// ErrNoCluster is wrapped in the error for a name that no cluster has.
var ErrNoCluster = errors.New("there is no cluster")

// Host is a connection to one namespace of the host cluster.
type Host struct {
	output.Console
	API    client.Client
	Config *rest.Config
	// Kubeconfig is the user's, with all of its contexts.
	Kubeconfig clientcmdapi.Config
	Namespace  string
}

// ToHost returns the host of a kubeconfig. It sends no request.
func ToHost(loader clientcmd.ClientConfig, console output.Console) (*Host, error) {
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.WarningHandler = rest.NewWarningWriter(console.Progress, rest.WarningWriterOptions{Deduplicate: true})
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	whole, err := loader.RawConfig()
	if err != nil {
		return nil, err
	}
	api, err := client.New(config, client.Options{Scheme: scheme.New()})
	return &Host{console, api, config, whole, namespace}, err
}

// Key names an object in the namespace.
func (h *Host) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: h.Namespace, Name: name}
}

// Version returns the host's Kubernetes version.
func (h *Host) Version(ctx context.Context) (string, error) {
	served, err := discovery.NewDiscoveryClientForConfig(h.Config)
	if err != nil {
		return "", err
	}
	return platform.Version(ctx, served)
}

// Cluster reads one. If there is none of this name, the error suggests another.
func (h *Host) Cluster(ctx context.Context, name string) (*clusterv1.Cluster, error) {
	cluster := &clusterv1.Cluster{}
	err := h.API.Get(ctx, h.Key(name), cluster)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w %q in the namespace %q; %s", ErrNoCluster, name, h.Namespace, h.advice(ctx, name))
	}
	return cluster, err
}

// advice names the cluster that a mistyped name is nearest to.
func (h *Host) advice(ctx context.Context, typed string) string {
	var all clusterv1.ClusterList
	_ = h.API.List(ctx, &all, client.InNamespace(h.Namespace)) // The user need not have this right.
	advice, nearest := "pass another with -n", max(2, len(typed)/3)+1
	for _, cluster := range all.Items {
		if distance := levenshtein.ComputeDistance(typed, cluster.Name); distance < nearest {
			advice, nearest = fmt.Sprintf("did you mean %q?", cluster.Name), distance
		}
	}
	return advice
}

// AwaitGone reports whether the object went in time. If not, the object holds its last state.
func (h *Host) AwaitGone(ctx context.Context, object client.Object, timeout time.Duration) bool {
	uid := object.GetUID()
	return wait.PollUntilContextTimeout(ctx, PollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		return apierrors.IsNotFound(h.API.Get(ctx, client.ObjectKeyFromObject(object), object)) || object.GetUID() != uid, nil
	}) == nil
}

// NestedClusters lists the tenants with these labels.
func (h *Host) NestedClusters(ctx context.Context, selector string) (*clusterv1.ClusterList, error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	found := &clusterv1.ClusterList{}
	err = h.API.List(ctx, found, client.InNamespace(h.Namespace), client.MatchingLabelsSelector{Selector: parsed})
	found.Items = slices.DeleteFunc(found.Items, func(cluster clusterv1.Cluster) bool { return !clusters.IsNested(&cluster) })
	return found, err
}

// PartsOf reads a cluster's resources, as far as it can.
func (h *Host) PartsOf(ctx context.Context, cluster *clusterv1.Cluster) view.Parts {
	nested, missing := clusters.Infrastructure(ctx, h.API, cluster)
	plane, err := clusters.ControlPlane(ctx, h.API, cluster)
	if missing == nil {
		missing = err
	}
	return view.Parts{Cluster: cluster, Nested: nested, Plane: plane, Missing: missing}
}

// Ask makes a request of the manager by setting an annotation. An empty value withdraws it.
func (h *Host) Ask(ctx context.Context, plane *controlplanev1.NestedControlPlane, annotation, value string) error {
	return patch.Edit(ctx, h.API, plane, func() {
		if value == "" {
			delete(plane.Annotations, annotation)
		} else {
			metav1.SetMetaDataAnnotation(&plane.ObjectMeta, annotation, value)
		}
	})
}

// Nonce returns a value for Ask that no earlier request has had.
func Nonce() string { return time.Now().UTC().Format(time.RFC3339Nano) }
