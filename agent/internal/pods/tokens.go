package pods

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// cacheLag is how long a Secret that was just made may take to reach the cache.
const cacheLag = 2 * time.Second

// tokens keeps each pod's service account tokens, which the tenant issues, in one host Secret.
type tokens struct {
	clock    clock.PassiveClock
	tenant   tenantSide
	host     hostSide
	secrets  *kinds.Kind[*corev1.Secret]
	launches *launches
	// queue is that of the pods.
	queue *queue.Queue
}

// tokensOwner says whose the host Secret is that has the name of a pod's tokens.
type tokensOwner int

const (
	noTokens tokensOwner = iota
	ownTokens
	// earlierTokens are those of an earlier pod of the name, and may be deleted or overwritten.
	earlierTokens
	// foreignTokens is for a Secret that is not the tenant's, and is left alone.
	foreignTokens
)

func whoseTokens(id tenant.ID, secret *corev1.Secret, source *corev1.Pod) tokensOwner {
	switch {
	case secret == nil:
		return noTokens
	case !id.Owns(secret):
		return foreignTokens
	case tenant.SourceUID(secret) != source.UID:
		return earlierTokens
	}
	return ownTokens
}

func (t tokens) secretChanged(hostNS *hostcache.Namespace, secret *corev1.Secret) {
	if translate.IsTokenSecret(secret.Name) && t.host.id.Owns(secret) {
		t.queue.Add(hostNS.Key(tenant.SourceName(secret)))
	}
}

func (t tokens) onHost(hostNS *hostcache.Namespace, pod string) *corev1.Secret {
	return t.secrets.OnHost.Get(hostNS, translate.TokenSecretName(pod))
}

// exist reports whether the host has tokens that were issued for this very pod.
func (t tokens) exist(source *corev1.Pod) bool {
	hostNS := t.host.namespaces.Get(source.Namespace)
	return hostNS != nil && whoseTokens(t.host.id, t.onHost(hostNS, source.Name), source) == ownTokens
}

// renew is ensure for a pod that may be running, and makes the kubelet read the new tokens.
func (t tokens) renew(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	// A token names its pod's node, so it is issued once that is known.
	if host.Spec.NodeName == "" {
		return nil
	}
	written, err := t.ensure(ctx, settings, hostNS, source)
	// The kubelet reads the volumes of a starting pod again anyway.
	if !written || host.Status.Phase == corev1.PodPending {
		return err
	}
	return t.host.refresh(ctx, hostNS, source)
}

// ensure issues a pod's tokens if they are missing or due.
func (t tokens) ensure(
	ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source *corev1.Pod,
) (written bool, err error) {
	requests := hostpod.TokenRequests(source)
	if len(requests) == 0 {
		return false, nil
	}
	current := t.onHost(hostNS, source.Name)
	if whoseTokens(settings.ID, current, source) == foreignTokens {
		return false, syncerror.NameTaken("Secret", current.Name)
	}
	if left := untilDue(settings, source, current, t.launches.of(source.UID).tokensMade, t.clock.Now()); left > 0 {
		t.queue.AddAfter(hostNS.Key(source.Name), left)
		return false, nil
	}
	answers, err := t.issue(ctx, source, requests)
	if err != nil {
		return false, err
	}
	secret, onHost := hostpod.TokenSecret(settings, source, answers, t.clock.Now()), t.secrets.HostAPI(hostNS)
	if current != nil {
		secret.ResourceVersion = current.ResourceVersion
		_, err = onHost.Update(ctx, secret, metav1.UpdateOptions{})
		return err == nil, t.host.refusal(err)
	}
	if _, err := onHost.Create(ctx, secret, metav1.CreateOptions{}); err != nil {
		return false, t.host.refusal(err)
	}
	t.launches.madeTokens(source.UID, t.clock.Now())
	return true, nil
}

// untilDue returns how long a pod can do without new tokens. Made is when this agent has made their Secret, if it has.
func untilDue(settings translate.Tenant, source *corev1.Pod, cached *corev1.Secret, made, now time.Time) time.Duration {
	switch owner := whoseTokens(settings.ID, cached, source); {
	case owner == noTokens && now.Sub(made) < cacheLag:
		return cacheLag
	case owner == ownTokens && hostpod.NamesNode(cached, source) && tenant.TokensFrom(cached) >= settings.TokensFrom:
		return max(hostpod.RenewalTime(cached).Sub(now), 0)
	}
	return 0
}

func (t tokens) issue(
	ctx context.Context, source *corev1.Pod, requests []*authenticationv1.TokenRequest,
) (answers []*authenticationv1.TokenRequest, _ error) {
	accounts, account := t.tenant.client.CoreV1().ServiceAccounts(source.Namespace), source.Spec.ServiceAccountName
	for _, request := range requests {
		answer, err := accounts.CreateToken(ctx, account, request, metav1.CreateOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
			return nil, syncerror.New("NoToken", "cannot get a token for the ServiceAccount %q: %s", account, err)
		}
		if err != nil {
			return nil, fmt.Errorf("request a token: %w", err)
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// removeEarlier comes before a launch, since the kubelet would mount the tokens of an earlier pod of the same name.
func (t tokens) removeEarlier(ctx context.Context, hostNS *hostcache.Namespace, source *corev1.Pod) error {
	switch secret := t.onHost(hostNS, source.Name); whoseTokens(t.host.id, secret, source) {
	case foreignTokens:
		return syncerror.NameTaken("Secret", secret.Name)
	case earlierTokens:
		return syncerror.FromHost(objects.Remove(ctx, t.secrets.HostAPI(hostNS), secret, nil))
	}
	return nil
}

// removeOrphan deletes a pod's tokens once the tenant's API confirms that the pod is gone.
func (t tokens) removeOrphan(ctx context.Context, hostNS *hostcache.Namespace, pod string) error {
	secret := t.onHost(hostNS, pod)
	if secret == nil || !t.host.id.Owns(secret) {
		return nil
	}
	source, err := t.tenant.read(ctx, hostNS.Name, pod)
	if !kinds.IsOrphan(secret, source, err) {
		return err
	}
	return objects.Remove(ctx, t.secrets.HostAPI(hostNS), secret, nil)
}
