package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// errUncounted is no refusal: the host is about to count a new namespace for its quota.
var errUncounted = errors.New("not counted yet")

func (s *scope) ledgerName() string { return s.Cluster.ObjectName(tenant.Agent) + "-namespaces" }

// ensureNamespaces answers the agent's ledger: it deletes the host namespaces that the tenant has
// released, and grants those that it wants.
func (s *scope) ensureNamespaces(ctx context.Context) error {
	if err := s.requireIsolation(ctx); err != nil {
		return err
	}
	if s.fence == nil {
		return report.Waiting("WaitingForEndpoint", "waiting for the endpoint")
	}
	if s.plane.Status.Mode == controlplanev1.ModeReadyToMove {
		return s.vacateForMove(ctx)
	}
	record := &corev1.ConfigMap{ObjectMeta: s.Meta(s.ledgerName())}
	if err := s.HeldBy(s.cluster).Apply(ctx, record); err != nil {
		return err
	}
	// The rights go to this name, so it must not be somebody else's.
	if _, err := s.Load(ctx, &corev1.ServiceAccount{ObjectMeta: s.agentMeta()}); err != nil {
		return err
	}
	existing, err := s.hostNamespaces(ctx, s.Host.Client)
	if err != nil {
		return err
	}
	if s.plane.Status.Mode == controlplanev1.ModeAsleep {
		stopErr, usageErr := s.stopPods(ctx, existing), s.reportUsage(ctx)
		return cmp.Or(stopErr, usageErr, s.whyStopped())
	}
	answer := &ledgerAnswer{
		scope: s, ledger: record.Data, existing: existing, annotations: s.limitAnnotations(),
		working: make(chan struct{}, namespacesAtOnce), problems: map[string]error{},
	}
	if answer.pullSecret, err = s.pullSecretData(ctx); err != nil {
		return err
	}
	answer.rebindVolumes(ctx)
	answer.note(answer.discardVolumes(ctx))
	for name, uid := range answer.ledger.All(tenant.Released) {
		answer.start(name, func() error { return answer.release(ctx, name, types.UID(uid)) })
	}
	answer.wait()
	wanted := answer.ledger.All(tenant.Wanted)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		answer.grant(ctx, name, types.UID(wanted[name]))
	}
	answer.wait()
	for _, hostName := range slices.Sorted(maps.Keys(existing)) {
		answer.note(answer.reportLeftOver(ctx, existing[hostName]))
	}
	for name := range answer.ledger.All(tenant.Missing) {
		if existing[s.Cluster.ID().HostNamespace(name)] == nil {
			answer.set(tenant.Missing, name, "")
		}
	}
	answer.forgetUnwanted()
	if err := answer.send(ctx, record); err != nil {
		return err
	}
	s.nested.Status.Namespaces = int32(len(existing))
	answer.note(s.reportUsage(ctx))
	return answer.problem
}

// forgetUnwanted drops the refusals of namespaces that went without a release, or they would fill the ledger.
func (a *ledgerAnswer) forgetUnwanted() {
	for _, entry := range []tenant.Entry{tenant.Refused, tenant.Absent} {
		for name := range a.ledger.All(entry) {
			if a.ledger[tenant.Wanted.Key(name)] == "" {
				a.set(entry, name, "")
			}
		}
	}
}

// grant makes the namespaces one by one, since the policy limits their number.
func (a *ledgerAnswer) grant(ctx context.Context, name string, uid types.UID) {
	exists, err := a.ensureNamespace(ctx, name, uid)
	a.start(name, func() error { return a.finishGrant(ctx, name, uid, exists, err) })
}

func (a *ledgerAnswer) finishGrant(ctx context.Context, name string, uid types.UID, exists bool, err error) error {
	hostName := a.Cluster.ID().HostNamespace(name)
	policies := a.fence.Namespace(hostName)
	if err == nil {
		err = a.furnish(ctx, hostName, policies)
	}
	isRefusal := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
	if exists {
		a.set(tenant.Absent, name, "")
	} else if isRefusal || report.IsWaiting(err) {
		a.set(tenant.Absent, name, string(uid))
	}
	switch {
	case errors.Is(err, errUncounted):
		return nil
	case err == nil:
		a.set(tenant.Granted, name, string(uid))
		a.set(tenant.Refused, name, "")
		return a.fitFence(ctx, hostName, policies)
	case report.IsWaiting(err):
		a.set(tenant.Granted, name, "")
		a.set(tenant.Refused, name, err.Error())
	case isRefusal && (!exists || !a.ledger.Has(tenant.Granted, name, uid)):
		a.set(tenant.Granted, name, "")
		a.set(tenant.Refused, name, "the host refuses to set up the namespace: "+err.Error())
	}
	return err
}

// ensureNamespace makes a host namespace stand for the tenant's with this UID. Unless it reports that one may
// exist, nothing of that namespace is on the host.
func (a *ledgerAnswer) ensureNamespace(ctx context.Context, name string, uid types.UID) (mayExist bool, _ error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.Cluster.ID().HostNamespace(name)}}
	current, from := namespace.DeepCopy(), a.Set
	if known := a.existing[namespace.Name]; known != nil && tenant.SourceUID(known) != uid {
		from = a.Uncached() // It may have been deleted a moment ago.
	}
	found, err := from.Load(ctx, current)
	// Without these two, a tenant would have no DNS.
	essential := name == metav1.NamespaceDefault || name == metav1.NamespaceSystem
	switch {
	case err != nil:
		return true, err
	case !found && len(a.existing) >= int(a.policy.Namespaces) && !essential:
		return false, report.Waiting("TooManyNamespaces",
			"namespace %q would exceed the %d that %s allows; delete one that is not needed", name, a.policy.Namespaces, a.policy)
	case current.DeletionTimestamp != nil:
		return true, report.Waiting("NamespaceTerminating", "waiting for the host namespace %q to finish terminating", current.Name)
	case owned.IsRetained(current) && tenant.SourceUID(current) != uid:
		return false, errLeftOver(current)
	}
	// One that stood for an earlier namespace of this name is used again. Each object in it has a mark of its own.
	namespace.Labels = map[string]string{"pod-security.kubernetes.io/enforce": a.policy.SecurityLevel(a.nested.Spec.Workloads.PodSecurity)}
	namespace.Labels[hostnamesLabel] = hostnamesMode(a.policy.Hostnames)
	namespace.Annotations = maps.Clone(a.annotations)
	a.Cluster.ID().Mark(&namespace.ObjectMeta, name, uid)
	if err := a.Edit(ctx, owned.Adopt, current); err != nil {
		return found, err
	}
	if err := a.Apply(ctx, namespace); err != nil {
		return found, err
	}
	a.existing[namespace.Name] = namespace
	a.set(tenant.Missing, name, "")
	return true, nil
}

func (a *ledgerAnswer) furnish(ctx context.Context, namespace string, policies []*networkingv1.NetworkPolicy) error {
	counted, err := a.ensureBackstop(ctx, namespace)
	// A quota that the host refuses must not keep the network from being narrowed.
	if err := errors.Join(err, a.applyPolicies(ctx, policies)); err != nil {
		return err
	}
	if err := a.ensurePullSecret(ctx, namespace, maps.Clone(a.pullSecret)); err != nil {
		return err
	}
	a.pass.Fail(a.ensureShared(ctx, namespace)) // The tenant's own pods need none of it.
	account := &corev1.ServiceAccount{
		ObjectMeta:                   metav1.ObjectMeta{Namespace: namespace, Name: tenant.WorkloadAccount},
		AutomountServiceAccountToken: new(false),
	}
	// The agent's rights come last, so that nothing can run here unfenced.
	if err := a.Apply(ctx, account, a.agentNamespaceBinding(namespace)); err != nil || counted {
		return err
	}
	// Most often the host has counted by now, which saves a pass.
	backstop := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: backstopName}}
	if _, err := a.Uncached().Load(ctx, backstop); err != nil || len(backstop.Status.Used) > 0 {
		return err
	}
	return errUncounted
}

func (s *scope) hostNamespaces(ctx context.Context, from client.Reader) (map[string]*corev1.Namespace, error) {
	var list corev1.NamespaceList
	err := from.List(ctx, &list, client.MatchingLabels(s.Labels()))
	byName := map[string]*corev1.Namespace{}
	for i, namespace := range list.Items {
		byName[namespace.Name] = &list.Items[i]
	}
	return byName, err
}
