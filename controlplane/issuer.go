package controlplane

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const issuerFlag = "service-account-issuer"

func (c *controlPlane) ownIssuer() string {
	return "https://kubernetes.default.svc." + clusters.ServiceDomain(c.cluster)
}

// withIssuers returns the user's flags with every issuer that the API server is to accept. The first one signs.
func (a *actor) withIssuers(extra []controlplanev1.Arg) []controlplanev1.Arg {
	state := a.next.State.Issuers
	if len(state.Accepted) == 0 {
		return extra
	}
	isIssuer := func(arg controlplanev1.Arg) bool { return arg.Name == issuerFlag }
	issuers := []string{state.Signing}
	for _, arg := range extra {
		if isIssuer(arg) {
			issuers = append(issuers, arg.Value)
		}
	}
	args := slices.DeleteFunc(slices.Clone(extra), isIssuer)
	for _, issuer := range slices.Concat(issuers, []string{a.ownIssuer()}, state.Accepted) {
		if arg := (controlplanev1.Arg{Name: issuerFlag, Value: issuer}); issuer != "" && !slices.Contains(args, arg) {
			args = append(args, arg)
		}
	}
	return args
}

func issuersOf(apiServer *corev1.Pod) (issuers []string) {
	for _, container := range apiServer.Spec.Containers {
		for _, arg := range container.Args {
			if issuer, found := strings.CutPrefix(arg, "--"+issuerFlag+"="); found {
				issuers = append(issuers, issuer)
			}
		}
	}
	return issuers
}

// publishIssuer hands the public keys to the issuer's server. An earlier issuer stays published while the policy allows it.
func (a *actor) publishIssuer(ctx context.Context, certificates certificates) error {
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.options.Namespace, Name: a.Cluster.ID().IssuerConfigMap()}}
	var urls []string
	for _, address := range a.policy.Issuers(a.Cluster) {
		if url := a.next.State.Issuers.URL(address); slices.Contains(a.next.State.Issuers.Accepted, url) {
			urls = append(urls, url)
		}
	}
	switch {
	case a.settings.APIServer.ServiceAccountIssuer == nil || len(urls) == 0 || a.next.Mode == controlplanev1.ModeReadyToMove:
		return a.Remove(ctx, record)
	case !certificates.areIssued:
		return errNoCertificates
	}
	record.Labels = map[string]string{owned.ElsewhereLabel: "true"}
	record.Data = map[string]string{
		tenant.IssuerURLsKey: strings.Join(urls, "\n"), tenant.IssuerKeysKey: certificates.signingKey.Accepted(),
	}
	return a.Apply(ctx, record)
}

func (a *actor) reportIssuer(problem error) {
	const condition = controlplanev1.IssuerPublishedCondition
	wanted := a.next.State.Issuers.URL(a.seen.Issuer)
	isBehind := func(server plan.APIServer) bool { return slices.Index(server.Issuers, wanted) != 0 }
	a.plane.Status.ServiceAccountIssuer = meta.HTTPSURL(a.next.State.Issuers.Signing)
	switch {
	case problem != nil:
	case a.settings.APIServer.ServiceAccountIssuer == nil:
		conditions.Delete(a.plane, condition)
		return
	case a.seen.Issuer == "":
		problem = report.Stalled("NotAllowed", "spec.apiServer.serviceAccountIssuer is not published; %s allows only these issuers: %s",
			a.policy, tenant.Allowed(a.policy.Issuers(a.Cluster)))
	case !slices.Contains(a.next.State.Issuers.Accepted, wanted):
		problem = report.Waiting(controlplanev1.RestoringReason, "waiting for the backup, which decides the issuer")
	case slices.ContainsFunc(a.seen.APIServers, isBehind):
		problem = report.Waiting("Restarting", "waiting for the API server to restart with the issuer %s", wanted)
	}
	a.pass.Record(condition, problem)
}

// signingAlgorithm is that of a new key. Azure trusts no other than RSA, whose signatures cost each pod's start more.
func (c *controlPlane) signingAlgorithm() x509.PublicKeyAlgorithm {
	if c.settings.APIServer.ServiceAccountIssuer != nil {
		return x509.RSA
	}
	return x509.ECDSA
}
