package extension

import (
	"context"
	"errors"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	networkingapply "k8s.io/client-go/applyconfigurations/networking/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const (
	recheckInterval = time.Minute
	retryInterval   = time.Second
)

var asAgent = metav1.ApplyOptions{FieldManager: "vn-agent", Force: true}

// Registrar keeps the tenant's API server calling the agent, whatever the tenant's admin deletes.
type Registrar struct {
	Tenant, Host kubernetes.Interface
	// Config gives the agent's name and the host's service ranges. No registration depends on its limits.
	Config tenant.Config
	Clock  clock.Clock
	// Trust returns the PEM certificates by which the API server knows the agent.
	Trust func() []byte
}

// Run registers until the context ends. It calls registered whenever admission is in place.
func (r Registrar) Run(ctx context.Context, registered func()) {
	changed := make(chan struct{}, 1)
	recheck := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	factory := informers.NewSharedInformerFactory(r.Tenant, 0)
	_, _ = factory.Admissionregistration().V1().MutatingWebhookConfigurations().Informer().AddEventHandler(
		cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, item any) { recheck(item) }, DeleteFunc: recheck})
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
		case <-r.Clock.After(next):
		}
	}
}

// registerRanges gives the tenant each of the host's service ranges. The host allocates from all of them, and a restored
// tenant knows only those of the host that it came from.
func (r Registrar) registerRanges(ctx context.Context) error {
	known, err := r.Tenant.NetworkingV1().ServiceCIDRs().List(ctx, metav1.ListOptions{})
	if err != nil {
		return client.IgnoreNotFound(err) // Before 1.33 a tenant has no such kind, and goes by its flags.
	}
	for _, wanted := range slices.Concat(r.Config.ServiceRanges, r.Config.MoreServiceRanges) {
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
type webhookVersions struct{ mutating, validating, trust string }

// storedWebhooks has no version for one that cannot be read, and so differs from any apply's result.
func (r Registrar) storedWebhooks(ctx context.Context) webhookVersions {
	api := r.Tenant.AdmissionregistrationV1()
	mutating, _ := api.MutatingWebhookConfigurations().Get(ctx, webhooksName, metav1.GetOptions{})
	validating, _ := api.ValidatingWebhookConfigurations().Get(ctx, webhooksName, metav1.GetOptions{})
	return webhookVersions{mutating.ResourceVersion, validating.ResourceVersion, string(r.Trust())}
}

func (r Registrar) registerWebhooks(ctx context.Context) (webhookVersions, error) {
	api, wanted := r.Tenant.AdmissionregistrationV1(), webhooks{r.Config.AgentHost, r.Trust()}
	mutating, mutatingErr := api.MutatingWebhookConfigurations().Apply(ctx, wanted.mutating(), asAgent)
	validating, validatingErr := api.ValidatingWebhookConfigurations().Apply(ctx, wanted.validating(), asAgent)
	if err := errors.Join(mutatingErr, validatingErr); err != nil {
		return webhookVersions{}, err
	}
	return webhookVersions{mutating.ResourceVersion, validating.ResourceVersion, string(wanted.trust)}, nil
}
