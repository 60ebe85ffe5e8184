// Package manager starts every controller of the provider in one process.
package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/config"
	"nestling.example/nestling/controlplane"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/manager/access"
	"nestling.example/nestling/manager/addons"
	"nestling.example/nestling/manager/cluster"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/pools"
	"nestling.example/nestling/manager/rollout"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/manager/sleep"
	"nestling.example/nestling/manager/sleep/expiry"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

const workers = 10

// Options are the manager's flags, and its place on the host.
type Options struct {
	// ImageRepository is where control planes take their images from, unless they name another.
	ImageRepository string
	// Namespace, if set, is the only one whose resources it reconciles.
	Namespace string
	// ConcurrentUpgrades is how many tenants a new Nestling restarts at once.
	ConcurrentUpgrades int
	Host               *rest.Config
	// Pod is the manager's own, and BindIP the address on which it listens, if not on all.
	Pod    client.ObjectKey
	BindIP string
	// Proxy, if set, takes the place of the environment's on the way to the clusters' APIs.
	Proxy remote.Proxy
	// Clock is the time of every controller.
	Clock clock.PassiveClock
}

// Run runs the controllers until the context ends.
func Run(ctx context.Context, flags Options) error {
	if flags.ConcurrentUpgrades < 1 {
		return errors.New("--concurrent-upgrades must be at least 1")
	}
	if problems := validation.IsDNS1123Label(flags.Namespace); flags.Namespace != "" && len(problems) > 0 {
		return fmt.Errorf("--namespace must name one namespace: %s", problems[0])
	}
	self, hostConfig := flags.Pod, flags.Host
	var (
		trust  webhookTrust
		agents agentMetrics
		costs  usageMetrics
	)
	moreMetrics := agents.routes()
	moreMetrics[usagePath] = &costs
	settings := options(flags, &trust, moreMetrics)
	if err := outlastOutages(ctx, flags, &settings); err != nil {
		return err
	}
	if err := requests.setHost(hostConfig); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(hostConfig, settings)
	if err != nil {
		return err
	}
	host := owned.NewHost(manager.GetClient(), manager.GetAPIReader())
	host.Clock = flags.Clock
	host.Reporter = report.NewReporter(host.Client, manager.GetEventRecorder(config.ManagerName), host.Clock)
	host.Namespace, host.OwnNamespace, agents.host = flags.Namespace, self.Namespace, host
	image, err := ownImage(ctx, host, self)
	if err != nil {
		return err
	}
	host.AssignsUsers, err = platform.AssignsUsers(ctx, host.Live, self.Namespace)
	if err != nil {
		return err
	}
	if err := clusters.Index(ctx, manager.GetFieldIndexer()); err != nil {
		return fmt.Errorf("watch Clusters (is Cluster API installed?): %w", err)
	}
	pods, podsErr := corev1client.NewForConfigAndClient(hostConfig, manager.GetHTTPClient())
	served, err := discovery.NewDiscoveryClientForConfigAndClient(hostConfig, manager.GetHTTPClient())
	if err := errors.Join(podsErr, err); err != nil {
		return err
	}
	activators, activatorSlices, err := sleep.Register(ctx, manager, host)
	if err != nil {
		return err
	}
	catalog, err := shares.Register(ctx, manager, host)
	if err != nil {
		return err
	}
	costs = usageMetrics{host, pods}
	pool, gate := remote.NewPool(host, flags.Proxy), rollout.NewGate(image, flags.ConcurrentUpgrades)
	if err := errors.Join(
		trust.register(ctx, manager, self.Namespace),
		cluster.Register(ctx, manager, host, cluster.Options{
			AgentImage: image, ImageRepository: flags.ImageRepository, Catalog: catalog, Gate: gate, ActivatorSlices: activatorSlices,
			Pool: pool,
		}),
		expiry.Register(manager, host),
		netprobe.Register(manager, host, self, image),
		policy.Register(manager, host),
		teardown.Register(manager, host),
		controlplane.Register(manager, host, controlplane.Options{
			Namespace: self.Namespace, ImageRepository: flags.ImageRepository, OwnImage: image, Gate: gate, Pods: pods, Discovery: served,
			Activators: activators, Pool: pool,
		}),
		addons.Register(manager, host, pool, image, flags.ImageRepository),
		pools.Register(manager, host, served, flags.ImageRepository),
		access.RegisterCredentials(manager, host, pool),
		access.RegisterProviderAccounts(manager, host, pool),
		manager.Add(appliedRecord{host}),
		metrics.Registry.Register(statusMetrics{host}),
		metrics.Registry.Register(host.Reporter.Failures),
		manager.AddHealthzCheck("ping", healthz.Ping),
		manager.AddReadyzCheck("webhooks", manager.GetWebhookServer().StartedChecker()),
	); err != nil {
		return err
	}
	return manager.Start(ctx)
}

func options(flags Options, trust *webhookTrust, moreMetrics map[string]http.Handler) ctrl.Options {
	everything := cache.ByObject{Label: labels.Everything()}
	hasMark, _ := labels.Parse(tenant.Label) // It is a constant.
	return ctrl.Options{
		Scheme: scheme.New(),
		Cache: cache.Options{
			DefaultLabelSelector: owned.Managed.AsSelector(),
			DefaultTransform:     cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&clusterv1.Cluster{}:                 everything,
				&infrav1.NestedCluster{}:             everything,
				&controlplanev1.NestedControlPlane{}: everything,
				&infrav1.ProviderServiceAccount{}:    everything,
				&addonsv1.NestedAddon{}:              everything,
				&addonsv1.NestedCredential{}:         everything,
				&infrav1.NestedPolicy{}:              everything,
				&infrav1.NestedPool{}:                everything,
				&infrav1.NestedCheckout{}:            everything,
				&infrav1.NestedShare{}:               everything,
				&networkingv1.IngressClass{}:         everything,
				&corev1.LimitRange{}:                 everything,
				&corev1.Namespace{}:                  everything,
				&discoveryv1.EndpointSlice{}: {Label: labels.Everything(), Field: fields.Set{
					"metadata.namespace": metav1.NamespaceDefault, metav1.ObjectNameField: "kubernetes",
				}.AsSelector()},
				&admissionv1.ValidatingAdmissionPolicy{}:        everything,
				&admissionv1.ValidatingAdmissionPolicyBinding{}: everything,
				// Those that agents write say which ports the fence opens.
				&corev1.Service{}:           {Label: hasMark},
				&networkingv1.Ingress{}:     {Label: hasMark},
				&networkingv1.ServiceCIDR{}: everything,
				&corev1.Node{}:              {Label: labels.Everything(), Transform: onlyAddresses},
				&apiextensionsv1.CustomResourceDefinition{}: {
					Label: labels.Everything(), Field: fields.OneTermEqualSelector(metav1.ObjectNameField, platform.SnapshotCRD),
				},
				&admissionv1.ValidatingWebhookConfiguration{}: {
					Label: labels.Everything(), Field: fields.OneTermEqualSelector(metav1.ObjectNameField, webhookName),
				},
			},
		},
		WebhookServer:                 webhook.NewServer(webhook.Options{Host: flags.BindIP, TLSOpts: []func(*tls.Config){trust.serve}}),
		Controller:                    ctrlconfig.Controller{MaxConcurrentReconciles: workers},
		LeaderElection:                true,
		LeaderElectionID:              config.ManagerName,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(leaseDuration), RenewDeadline: new(renewDeadline), RetryPeriod: new(retryPeriod),
		HealthProbeBindAddress: fmt.Sprint(flags.BindIP, ":", config.ProbePort),
		Metrics: metricsserver.Options{
			BindAddress: fmt.Sprint(flags.BindIP, ":", config.MetricsPort), SecureServing: true,
			FilterProvider: filters.WithAuthenticationAndAuthorization, ExtraHandlers: moreMetrics,
		},
	}
}

func onlyAddresses(item any) (any, error) {
	node := item.(*corev1.Node)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion, CreationTimestamp: node.CreationTimestamp},
		Spec:       corev1.NodeSpec{PodCIDRs: node.Spec.PodCIDRs},
		Status:     corev1.NodeStatus{Addresses: node.Status.Addresses},
	}, nil
}

// ownImage lets agents follow the manager's image, however an installer has overridden it.
func ownImage(ctx context.Context, host *owned.Host, self client.ObjectKey) (string, error) {
	var pod corev1.Pod
	if err := host.Live.Get(ctx, self, &pod); err != nil {
		return "", fmt.Errorf("read the manager's own pod: %w", err)
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == "manager" {
			return container.Image, nil
		}
	}
	return "", errors.New(`the manager's pod has no container named "manager"`)
}
