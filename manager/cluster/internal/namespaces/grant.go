package namespaces

import (
	"context"
	"errors"
	"maps"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/delivery"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/network"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/cluster/internal/pullsecret"
	"nestling.example/nestling/manager/cluster/internal/rights"
	"nestling.example/nestling/tenant"
)

// errUncounted is no refusal: the host is about to count a new namespace for its quota.
var errUncounted = errors.New("not counted yet")

// granter has what every host namespace of a tenant gets.
type granter struct {
	tenant      parts.Tenant
	config      effective.Config
	fence       *network.Fence
	logins      pullsecret.Data
	annotations map[string]string
}

// grantAll answers each request for a namespace, and adds the new ones to existing. It makes them one by one, since the policy
// limits their number, and sets them up side by side.
func (g granter) grantAll(ctx context.Context, ledger tenant.Ledger, existing map[string]*corev1.Namespace) []answer {
	var workers errgroup.Group
	workers.SetLimit(namespacesAtOnce)
	wanted := requests(ledger, tenant.Wanted)
	answers := make([]answer, len(wanted))
	for i, asked := range wanted {
		namespace, mayExist, err := g.ensureNamespace(ctx, asked, existing)
		if err != nil {
			answers[i] = answer{name: asked.name, lines: grantLines(ledger, asked, mayExist, err), problem: err}
			continue
		}
		existing[namespace.Name] = namespace
		workers.Go(func() error {
			answers[i] = g.grant(ctx, ledger, asked, namespace.Name)
			return nil
		})
	}
	_ = workers.Wait() // The problems are in the answers.
	return answers
}

// ensureNamespace makes a host namespace stand for one of the tenant's. Unless it reports that one may exist, nothing of
// that namespace is on the host.
func (g granter) ensureNamespace(
	ctx context.Context, asked request, existing map[string]*corev1.Namespace,
) (_ *corev1.Namespace, mayExist bool, _ error) {
	set, policy := g.tenant.Set, g.config.Policy
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: g.tenant.ID().HostNamespace(asked.name)}}
	current, from := namespace.DeepCopy(), set
	if known := existing[namespace.Name]; known != nil && tenant.SourceUID(known) != asked.uid {
		from = set.Uncached() // It may have been deleted a moment ago.
	}
	found, err := from.Load(ctx, current)
	// Without these two, a tenant would have no DNS.
	isEssential := asked.name == metav1.NamespaceDefault || asked.name == metav1.NamespaceSystem
	switch {
	case err != nil:
		return nil, true, err
	case !found && len(existing) >= int(policy.Namespaces) && !isEssential:
		return nil, false, report.Waiting("TooManyNamespaces",
			"namespace %q would exceed the %d that %s allows; delete one that is not needed", asked.name, policy.Namespaces, policy)
	case current.DeletionTimestamp != nil:
		return nil, true, report.Waiting("NamespaceTerminating", "waiting for the host namespace %q to finish terminating", current.Name)
	case owned.IsRetained(current) && tenant.SourceUID(current) != asked.uid:
		return nil, false, errLeftOver(current)
	}
	// One that stood for an earlier namespace of this name is used again. Each object in it has a mark of its own.
	namespace.Labels = map[string]string{
		podSecurityLabel: policy.SecurityLevel(g.tenant.Nested.Spec.Workloads.PodSecurity),
		hostnamesLabel:   hostnamesMode(policy.Hostnames),
	}
	namespace.Annotations = maps.Clone(g.annotations)
	g.tenant.ID().Mark(&namespace.ObjectMeta, asked.name, asked.uid)
	if err := set.Edit(ctx, owned.Adopt, current); err != nil {
		return nil, found, err
	}
	if err := set.Apply(ctx, namespace); err != nil {
		return nil, found, err
	}
	return namespace, true, nil
}

// grant answers a request whose host namespace exists.
func (g granter) grant(ctx context.Context, ledger tenant.Ledger, asked request, namespace string) answer {
	undelivered, err := g.setUpNamespace(ctx, namespace)
	written := grantLines(ledger, asked, true, err)
	written[tenant.Missing] = ""
	switch {
	case err == nil:
		err = g.fence.FitToWorkloads(ctx, namespace)
	case errors.Is(err, errUncounted):
		err = nil
	}
	return answer{name: asked.name, lines: written, problem: err, undelivered: undelivered}
}

// setUpNamespace returns no error once pods can run in a host namespace.
func (g granter) setUpNamespace(ctx context.Context, namespace string) (undelivered, err error) {
	t := g.tenant
	isCounted, err := ensureQuota(ctx, t, namespace, g.config.Limits.Quota)
	// A quota that the host refuses must not keep the network from being narrowed.
	if err := errors.Join(err, g.fence.ApplyToNamespace(ctx, namespace)); err != nil {
		return nil, err
	}
	if err := pullsecret.Ensure(ctx, t.Set, namespace, g.logins); err != nil {
		return nil, err
	}
	undelivered = delivery.Ensure(ctx, t, g.config, namespace)
	account := &corev1.ServiceAccount{
		ObjectMeta:                   metav1.ObjectMeta{Namespace: namespace, Name: tenant.WorkloadAccount},
		AutomountServiceAccountToken: new(false),
	}
	// The agent's rights come last, so that nothing can run here unfenced.
	if err := t.Set.Apply(ctx, account, rights.NamespaceBinding(t, namespace)); err != nil || isCounted {
		return undelivered, err
	}
	// Most often the host has counted by now, which saves a pass.
	quota := namespaceQuota(namespace, nil)
	if _, err := t.Set.Uncached().Load(ctx, quota); err != nil || len(quota.Status.Used) > 0 {
		return undelivered, err
	}
	return undelivered, errUncounted
}

// grantLines returns what the agent is told of a namespace whose setup has ended with this error.
func grantLines(ledger tenant.Ledger, asked request, mayExist bool, err error) lines {
	isRefusal := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
	written := lines{}
	switch {
	case err == nil:
		written = lines{tenant.Granted: string(asked.uid), tenant.Refused: ""}
	case report.IsWaiting(err):
		written = lines{tenant.Granted: "", tenant.Refused: err.Error()}
	// A namespace that is in use stays granted if the host refuses a change to it.
	case isRefusal && (!mayExist || !ledger.Has(tenant.Granted, asked.name, asked.uid)):
		written = lines{tenant.Granted: "", tenant.Refused: "the host refuses to set up the namespace: " + err.Error()}
	}
	if mayExist {
		written[tenant.Absent] = ""
	} else if isRefusal || report.IsWaiting(err) {
		written[tenant.Absent] = string(asked.uid)
	}
	return written
}
