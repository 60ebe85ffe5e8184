package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/tenant"
)

// The control plane's pull Secrets are not in the manager's cache, and some expire within hours.
const recheckPullSecrets = time.Minute

// logins are a pull Secret's entries, by the registry and path that each is for.
type logins map[string]json.RawMessage

type dockerConfig struct {
	Auths logins `json:"auths"`
}

// ownRepositories hold the images that Nestling itself runs among a tenant's pods.
func (s *scope) ownRepositories() []string {
	return []string{
		cmp.Or(string(s.plane.Spec.ImageRepository), s.options.ImageRepository) + "/" + version.CoreDNSRepository,
		tenant.Repository(s.options.AgentImage),
	}
}

// pullSecretData returns the control plane's logins for those repositories, or nil if it names no Secret.
func (s *scope) pullSecretData(ctx context.Context) (map[string][]byte, error) {
	if len(s.plane.Spec.ImagePullSecrets) == 0 {
		return nil, nil
	}
	s.pass.RequeueAt(time.Now().Add(recheckPullSecrets))
	config := dockerConfig{logins{}}
	for _, ref := range slices.Backward(s.plane.Spec.ImagePullSecrets) {
		var source corev1.Secret
		// Like the kubelet, it goes on without one that is missing.
		key := client.ObjectKey{Namespace: s.Cluster.Namespace, Name: ref.Name}
		if err := s.Host.Live.Get(ctx, key, &source); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		maps.Copy(config.Auths, loginsOf(source).only(s.ownRepositories()))
	}
	content, err := json.Marshal(config)
	return map[string][]byte{corev1.DockerConfigJsonKey: content}, err
}

func (s *scope) ensurePullSecret(ctx context.Context, namespace string, data map[string][]byte) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: tenant.PullSecret},
		Type:       corev1.SecretTypeDockerConfigJson, Data: data,
	}
	if data == nil {
		return s.Remove(ctx, secret)
	}
	return s.Apply(ctx, secret)
}

func loginsOf(secret corev1.Secret) logins {
	var config dockerConfig
	// The host has checked that a Secret of either type holds JSON.
	switch secret.Type {
	case corev1.SecretTypeDockerConfigJson:
		_ = json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config)
	case corev1.SecretTypeDockercfg:
		_ = json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths)
	}
	return config.Auths
}

// only returns the login that a kubelet would try first for each repository, made out to that repository's path.
// A pod's other containers are the tenant's, and must not pull from the whole registry with it.
func (l logins) only(repositories []string) logins {
	narrowed := logins{}
	for _, repository := range repositories {
		host, folder := splitRepository(repository)
		best := -1
		for _, entry := range slices.Sorted(maps.Keys(l)) {
			pattern, prefix := splitLogin(entry)
			// A * stands for one label of the host's name.
			matches, _ := path.Match(strings.ReplaceAll(pattern, ".", "/"), strings.ReplaceAll(host, ".", "/"))
			if matches && strings.HasPrefix(folder, prefix) && len(prefix) > best {
				narrowed[host+"/"+folder], best = l[entry], len(prefix)
			}
		}
	}
	return narrowed
}

const dockerHub = "docker.io"

func splitRepository(repository string) (host, folder string) {
	host, folder, _ = strings.Cut(repository, "/")
	if !strings.ContainsAny(host, ".:") && host != "localhost" {
		return dockerHub, repository
	}
	return host, folder
}

// splitLogin reads a key as `docker login` or a user writes it, such as https://index.docker.io/v1/.
func splitLogin(entry string) (host, prefix string) {
	host, prefix, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(entry, "https://"), "http://"), "/")
	if host == "index."+dockerHub {
		host = dockerHub
	}
	return host, strings.TrimPrefix(strings.TrimPrefix(prefix, "v1/"), "v2/")
}
