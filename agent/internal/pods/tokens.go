package pods

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// cacheLag is how long a Secret that was just made may take to reach the cache.
const cacheLag = 2 * time.Second

// ensureTokens keeps a pod's service account tokens current in their host Secret, for which the kubelet waits.
func (p *Controller) ensureTokens(ctx context.Context, hostNS *hostcache.Namespace, source *corev1.Pod) (written bool, err error) {
	requests := translate.TokenRequests(source)
	if len(requests) == 0 {
		return false, nil
	}
	current := p.Secrets.OnHost.Get(hostNS, translate.TokenSecretName(source.Name))
	owner := whoseTokens(p.ID, current, source)
	if owner == foreignTokens {
		return false, syncerror.NameTaken("Secret", current.Name)
	}
	if current == nil && time.Since(p.launches.of(source.UID).tokensMade) < cacheLag {
		p.queue.AddAfter(hostNS.Key(source.Name), cacheLag)
		return false, nil
	}
	if owner == ownTokens && translate.NamesNode(current, source) && tenant.TokensFrom(current) >= p.TokensFrom {
		if left := time.Until(translate.RenewalTime(current)); left > 0 {
			p.queue.AddAfter(hostNS.Key(source.Name), left)
			return false, nil
		}
	}
	accounts := p.TenantClient.CoreV1().ServiceAccounts(source.Namespace)
	for i, request := range requests {
		requests[i], err = accounts.CreateToken(ctx, source.Spec.ServiceAccountName, request, metav1.CreateOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
			return false, syncerror.New("NoToken", "cannot get a token for the ServiceAccount %q: %s", source.Spec.ServiceAccountName, err)
		}
		if err != nil {
			return false, fmt.Errorf("request a token: %w", err)
		}
	}
	secret, secrets := p.TokenSecret(source, requests, time.Now()), p.Secrets.HostAPI(hostNS)
	if current == nil {
		if _, err = secrets.Create(ctx, secret, metav1.CreateOptions{}); err == nil {
			p.launches.madeTokens(source.UID, time.Now())
		}
	} else {
		secret.ResourceVersion = current.ResourceVersion
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err == nil, p.HostRefusal(err)
}

func (p *Controller) removeTokens(ctx context.Context, hostNS *hostcache.Namespace, pod string) error {
	secret := p.Secrets.OnHost.Get(hostNS, translate.TokenSecretName(pod))
	if secret == nil || !p.ID.Owns(secret) {
		return nil
	}
	source, err := p.Pods.TenantAPI(hostNS.Name).Get(ctx, pod, metav1.GetOptions{})
	if !kinds.IsOrphan(secret, source, err) {
		return err
	}
	return objects.Remove(ctx, p.Secrets.HostAPI(hostNS), secret, nil)
}

// LongestOverdue returns for how long the most overdue of the running pods' tokens has been due for renewal.
func (p *Controller) LongestOverdue() (longest time.Duration) {
	for _, source := range p.Pods.InTenant.All() {
		hostNS := p.HostNamespaces.Get(source.Namespace)
		if hostNS == nil || source.Status.Phase != corev1.PodRunning || source.DeletionTimestamp != nil {
			continue
		}
		if secret := p.Secrets.OnHost.Get(hostNS, translate.TokenSecretName(source.Name)); secret != nil {
			longest = max(longest, time.Since(translate.RenewalTime(secret)))
		}
	}
	return longest
}
