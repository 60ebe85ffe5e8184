package controlplane

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/controlplane/internal/revoke"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// currentGrants returns the access that a restore may bring back. The cache could still have a credential that has been revoked.
func currentGrants(ctx context.Context, live client.Reader, cluster tenant.Cluster) (*backup.Grants, error) {
	var credentials addonsv1.NestedCredentialList
	err := live.List(ctx, &credentials, client.InNamespace(cluster.Namespace))
	for i := range credentials.Items {
		err = errors.Join(err, grant.FromV2(ctx, live, &credentials.Items[i]))
	}
	return &backup.Grants{Current: grant.Fingerprints(credentials.Items, cluster.Name)}, err
}

// hasGrants reports whether a credential has a ServiceAccount in the tenant. That is noted before its first token is issued.
func hasGrants(ctx context.Context, cache client.Reader, cluster tenant.Cluster) bool {
	var credentials addonsv1.NestedCredentialList
	err := cache.List(ctx, &credentials, client.InNamespace(cluster.Namespace))
	return err != nil || slices.ContainsFunc(credentials.Items, func(credential addonsv1.NestedCredential) bool {
		return credential.Spec.ClusterRef.Name == cluster.Name && grant.NotedAccount(&credential) != ""
	})
}

// revokeBeforeStart holds back the first API server until etcd has no access that ended while none ran.
func (a *actor) revokeBeforeStart(ctx context.Context) error {
	if !a.next.State.HasGrants || a.seen.NotStopped[tenant.APIServer] != nil {
		return nil
	}
	if !a.next.Etcd.Ready {
		return plan.ErrNoEtcd
	}
	var revoked []string
	connection, err := dialMembers(ctx, a.Set, a.seen)
	if err == nil {
		defer connection.Close()
		revoked, err = revoke.Ended(ctx, connection, a.inputs.Files[inputs.Encryption], a.Host.Live, a.Cluster)
	}
	for _, name := range revoked {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: grant.NamePrefix + name}}
		a.Host.Reporter.Record(ctx, a.cluster, report.Event{
			Reason: "Revoked", Message: "Revoked the access of " + name + ", which ended while the cluster was stopped", Related: account,
		})
	}
	if err != nil {
		a.pass.RequeueAt(a.Host.Clock.Now().Add(recheckMembers))
		return report.Waiting("RevokingAccess", "it starts once the manager has removed from etcd any access that has ended: %v", err)
	}
	return nil
}
