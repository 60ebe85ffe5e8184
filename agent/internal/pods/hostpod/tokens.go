package hostpod

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const (
	renewAnnotation = tenant.Domain + "/renew-at"
	nodeAnnotation  = tenant.Domain + "/node"
	maxTokenAge     = 12 * time.Hour
)

// TokenRequests returns what to ask the tenant for, one request for each of a pod's token projections.
func TokenRequests(pod *corev1.Pod) []*authenticationv1.TokenRequest {
	var requests []*authenticationv1.TokenRequest
	for _, projection := range tokenProjections(&pod.Spec) {
		token := projection.ServiceAccountToken
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			ExpirationSeconds: token.ExpirationSeconds,
			BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
		}}
		if token.Audience != "" {
			request.Spec.Audiences = []string{token.Audience}
		}
		requests = append(requests, request)
	}
	return requests
}

// TokenSecret returns the host Secret that holds the answers to a pod's TokenRequests. It is due for
// renewal at half the life of its shortest token, which leaves the other half to ride out an outage.
func TokenSecret(settings translate.Tenant, pod *corev1.Pod, answers []*authenticationv1.TokenRequest, now time.Time) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: settings.Meta(pod, translate.TokenSecretName(pod.Name)), Data: map[string][]byte{}}
	age := maxTokenAge
	for i, answer := range answers {
		secret.Data[strconv.Itoa(i)] = []byte(answer.Status.Token)
		age = min(age, answer.Status.ExpirationTimestamp.Sub(now)/2)
	}
	secret.Annotations[renewAnnotation] = now.Add(age).UTC().Format(time.RFC3339)
	secret.Annotations[nodeAnnotation] = pod.Spec.NodeName
	tenant.NoteTokensFrom(&secret.ObjectMeta, settings.TokensFrom)
	return secret
}

// NamesNode reports whether a Secret's tokens were issued when their pod had its present node, and so name it.
func NamesNode(secret *corev1.Secret, pod *corev1.Pod) bool {
	return secret.Annotations[nodeAnnotation] == pod.Spec.NodeName
}

// RenewalTime returns when a token Secret is due, which is at once if it does not say.
func RenewalTime(secret *corev1.Secret) time.Time {
	due, _ := time.Parse(time.RFC3339, secret.Annotations[renewAnnotation])
	return due
}

// projectTokens takes each token from the pod's token Secret, where the host would make one of its own.
func projectTokens(spec *corev1.PodSpec, pod string) {
	var mode *int32
	// The kubelet would give a token to that user, whatever the volume's mode. A Secret's files stay root's.
	if hasOneUser(spec) {
		mode = new(corev1.ProjectedVolumeSourceDefaultMode)
	}
	for i, projection := range tokenProjections(spec) {
		token := projection.ServiceAccountToken
		*projection = corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: translate.TokenSecretName(pod)},
			Items:                []corev1.KeyToPath{{Key: strconv.Itoa(i), Path: token.Path, User: token.User, Mode: mode}},
		}}
	}
}

// hasOneUser reports whether all of a pod's containers name the same user.
func hasOneUser(spec *corev1.PodSpec) bool {
	users, shared := sets.New[int64](), ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{})
	for _, container := range containers(spec) {
		user := cmp.Or(ptr.Deref(container.SecurityContext, corev1.SecurityContext{}).RunAsUser, shared.RunAsUser)
		if user == nil {
			return false
		}
		users.Insert(*user)
	}
	return users.Len() == 1
}

func tokenProjections(spec *corev1.PodSpec) []*corev1.VolumeProjection {
	var tokens []*corev1.VolumeProjection
	for _, projection := range projections(spec) {
		if projection.ServiceAccountToken != nil {
			tokens = append(tokens, projection)
		}
	}
	return tokens
}

// AwaitsTokens reports whether no container of a pod can have started, whatever the host has done: the kubelet waits for
// the tokens that the pod mounts, and the agent issues them only once the pod is bound in the tenant.
func AwaitsTokens(source *corev1.Pod) bool {
	starting := slices.Concat(source.Spec.InitContainers, source.Spec.Containers)
	isMounted := func(volume corev1.Volume) bool {
		return slices.ContainsFunc(starting, func(container corev1.Container) bool {
			return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name })
		})
	}
	return source.Spec.NodeName == "" && slices.ContainsFunc(source.Spec.Volumes, func(volume corev1.Volume) bool {
		return len(tokenProjections(&corev1.PodSpec{Volumes: []corev1.Volume{volume}})) > 0 && isMounted(volume)
	})
}
