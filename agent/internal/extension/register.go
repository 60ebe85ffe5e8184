package extension

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissionapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	networkingapply "k8s.io/client-go/applyconfigurations/networking/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const (
	recheckInterval = time.Minute
	retryInterval   = time.Second
	webhooksName    = "nestling"
)

var asAgent = metav1.ApplyOptions{FieldManager: "vn-agent", Force: true}

// Registrar keeps the tenant's API server calling the agent, whatever the tenant's admin deletes.
type Registrar struct {
	Tenant, Host kubernetes.Interface
	tenant.Config
	// Trust returns the PEM certificates by which the API server knows the agent.
	Trust func() []byte
}

// Run registers until the context ends. It calls registered whenever admission is in place.
func (r Registrar) Run(ctx context.Context, registered func()) {
	changed := make(chan struct{}, 1)
	wake := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	factory := informers.NewSharedInformerFactory(r.Tenant, 0)
	_, _ = factory.Admissionregistration().V1().MutatingWebhookConfigurations().Informer().AddEventHandler(
		cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, item any) { wake(item) }, DeleteFunc: wake})
	factory.StartWithContext(ctx)
	var applied webhookVersions
	for ctx.Err() == nil {
		next := recheckInterval
		// A tenant's webhook may refuse a range until the agent has brought that webhook's pods back.
		rangesErr := r.registerRanges(ctx)
		var err error
		if r.storedWebhooks(ctx) != applied {
			applied, err = r.registerWebhooks(ctx)
		}
		if err == nil {
			registered()
			err = errors.Join(rangesErr, r.registerMetrics(ctx))
		}
		if err != nil {
			klog.FromContext(ctx).V(1).Info("Cannot register with the tenant's API server yet", "reason", err.Error())
			next = retryInterval
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(next):
		}
	}
}

// The host allocates from all of its ranges, and a restored tenant has that of the host that it came from.
func (r Registrar) registerRanges(ctx context.Context) error {
	known, err := r.Tenant.NetworkingV1().ServiceCIDRs().List(ctx, metav1.ListOptions{})
	if err != nil {
		return client.IgnoreNotFound(err) // Before 1.33 a tenant has no such kind, and goes by its flags.
	}
	for _, wanted := range slices.Concat(r.ServiceRanges, r.MoreServiceRanges) {
		if !slices.ContainsFunc(known.Items, func(has networkingv1.ServiceCIDR) bool { return slices.Contains(has.Spec.CIDRs, wanted) }) {
			spec := networkingapply.ServiceCIDRSpec().WithCIDRs(wanted)
			missing := networkingapply.ServiceCIDR("host-" + tenant.Hash(wanted)).WithSpec(spec)
			_, applyErr := r.Tenant.NetworkingV1().ServiceCIDRs().Apply(ctx, missing, asAgent)
			err = errors.Join(err, applyErr)
		}
	}
	return err
}

// webhookVersions tell whether another apply is needed. Each makes the API server compile the match conditions again.
type webhookVersions struct{ services, pods, trust string }

// storedWebhooks has no version for one that cannot be read, and so differs from any apply's result.
func (r Registrar) storedWebhooks(ctx context.Context) webhookVersions {
	api := r.Tenant.AdmissionregistrationV1()
	services, _ := api.MutatingWebhookConfigurations().Get(ctx, webhooksName, metav1.GetOptions{})
	pods, _ := api.ValidatingWebhookConfigurations().Get(ctx, webhooksName, metav1.GetOptions{})
	return webhookVersions{services.ResourceVersion, pods.ResourceVersion, string(r.Trust())}
}

func (r Registrar) registerWebhooks(ctx context.Context) (webhookVersions, error) {
	trust := r.Trust()
	agent := func(path string) *admissionapply.WebhookClientConfigApplyConfiguration {
		address := "https://" + net.JoinHostPort(r.AgentHost, strconv.Itoa(tenant.AgentPort)) + path
		return admissionapply.WebhookClientConfig().WithURL(address).WithCABundle(trust...)
	}
	on := func(groups []string, resources ...string) *admissionapply.RuleWithOperationsApplyConfiguration {
		return admissionapply.RuleWithOperations().WithAPIGroups(groups...).WithAPIVersions("v1").WithResources(resources...).
			WithOperations(admissionv1.Create)
	}
	when := func(name, expression string) *admissionapply.MatchConditionApplyConfiguration {
		return admissionapply.MatchCondition().WithName(name).WithExpression(expression)
	}
	services := admissionapply.MutatingWebhook().WithName("services." + tenant.Domain).WithClientConfig(agent(ServicesPath)).
		WithRules(on([]string{""}, "services").WithOperations(admissionv1.Update)).
		// Without this, a Service's finalizers would stick while the agent is down.
		WithMatchConditions(when("spec-changes", "oldObject == null || object.spec != oldObject.spec || "+
			"object.spec.type == 'LoadBalancer' && object.metadata.?annotations != oldObject.metadata.?annotations")).
		WithAdmissionReviewVersions("v1").WithSideEffects(admissionv1.SideEffectClassNoneOnDryRun).WithFailurePolicy(admissionv1.Fail).
		WithReinvocationPolicy(admissionv1.IfNeededReinvocationPolicy).WithTimeoutSeconds(webhookTimeoutSeconds)
	workloads := on([]string{"apps", "batch"}, "cronjobs", "daemonsets", "deployments", "jobs", "replicasets", "statefulsets")
	pods := admissionapply.ValidatingWebhook().WithName("pods."+tenant.Domain).WithClientConfig(agent(PodsPath)).
		WithRules(on([]string{""}, "pods"), workloads.WithOperations(admissionv1.Update)).
		// The tools that show a warning, such as kubectl and Helm, name themselves. A controller's many pods need not wait for one.
		WithMatchConditions(when("from-a-tool", "request.kind.kind == 'Pod' ? has(dyn(request.options).fieldManager) : "+
			"!request.userInfo.username.startsWith('system:serviceaccount:kube-system:')")).
		WithAdmissionReviewVersions("v1").WithSideEffects(admissionv1.SideEffectClassNone).WithFailurePolicy(admissionv1.Ignore).
		WithTimeoutSeconds(2)
	// One that gets past this while the agent is down waits for room, and its pods say so.
	namespaces := admissionapply.ValidatingWebhook().WithName("namespaces." + tenant.Domain).WithClientConfig(agent(NamespacesPath)).
		WithRules(on([]string{""}, "namespaces")).
		WithAdmissionReviewVersions("v1").WithSideEffects(admissionv1.SideEffectClassNone).WithFailurePolicy(admissionv1.Ignore).
		WithTimeoutSeconds(2)
	ingresses := admissionapply.ValidatingWebhook().WithName("ingresses." + tenant.Domain).WithClientConfig(agent(IngressesPath)).
		WithRules(on([]string{networkingv1.GroupName}, "ingresses").WithOperations(admissionv1.Update)).
		WithAdmissionReviewVersions("v1").WithSideEffects(admissionv1.SideEffectClassNone).WithFailurePolicy(admissionv1.Ignore).
		WithTimeoutSeconds(2)
	debuggers, handOver := debuggersWebhook(agent(DebuggersPath)), handOverWebhook(agent(HandOverPath))

	api := r.Tenant.AdmissionregistrationV1()
	mutating, servicesErr := api.MutatingWebhookConfigurations().
		Apply(ctx, admissionapply.MutatingWebhookConfiguration(webhooksName).
			WithWebhooks(discoveryWebhook(agent(DiscoveryPath)), handOver, services), asAgent)
	validating, podsErr := api.ValidatingWebhookConfigurations().
		Apply(ctx, admissionapply.ValidatingWebhookConfiguration(webhooksName).
			WithWebhooks(debuggers, ingresses, namespaces, pods, volumesWebhook(agent(VolumesPath))), asAgent)
	if err := errors.Join(servicesErr, podsErr); err != nil {
		return webhookVersions{}, err
	}
	return webhookVersions{mutating.ResourceVersion, validating.ResourceVersion, string(trust)}, nil
}
