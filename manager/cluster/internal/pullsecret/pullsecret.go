// Package pullsecret lets a tenant's pods pull Nestling's own images, such as CoreDNS, with the control plane's pull Secrets.
// It narrows each login to those repositories.
package pullsecret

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

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// The control plane's pull Secrets are not in the manager's cache, and some expire within hours.
const recheckPullSecrets = time.Minute

// logins are a pull Secret's entries, by the registry and path that each is for.
type logins map[string]json.RawMessage

type dockerConfig struct {
	Auths logins `json:"auths"`
}

// Data is the content of the pull Secret in each host namespace. It is nil if they are to have none.
type Data map[string][]byte

// Repositories returns those of the images that Nestling itself runs among a tenant's pods, if the control plane has pull Secrets.
func Repositories(t parts.Tenant, installation effective.Installation) []string {
	if len(t.Plane.Spec.ImagePullSecrets) == 0 {
		return nil
	}
	return []string{
		cmp.Or(string(t.Plane.Spec.ImageRepository), installation.ImageRepository) + "/" + version.CoreDNSRepository,
		tenant.Repository(installation.AgentImage),
	}
}

// Read returns the control plane's logins for those repositories, and when to read them again.
func Read(ctx context.Context, t parts.Tenant, installation effective.Installation) (_ Data, recheck time.Time, _ error) {
	repositories := Repositories(t, installation)
	if len(repositories) == 0 {
		return nil, recheck, nil
	}
	config := dockerConfig{logins{}}
	for _, ref := range slices.Backward(t.Plane.Spec.ImagePullSecrets) {
		var source corev1.Secret
		// Like the kubelet, it goes on without one that is missing.
		key := client.ObjectKey{Namespace: t.Nested.Namespace, Name: ref.Name}
		if err := t.Set.Host.Live.Get(ctx, key, &source); client.IgnoreNotFound(err) != nil {
			return nil, recheck, err
		}
		maps.Copy(config.Auths, loginsOf(source).only(repositories))
	}
	content, err := json.Marshal(config)
	return Data{corev1.DockerConfigJsonKey: content}, t.After(recheckPullSecrets), err
}

// Ensure writes or removes the pull Secret of a host namespace.
func Ensure(ctx context.Context, set owned.Set, namespace string, data Data) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: tenant.PullSecret},
		Type:       corev1.SecretTypeDockerConfigJson, Data: maps.Clone(data),
	}
	if data == nil {
		return set.Remove(ctx, secret)
	}
	return set.Apply(ctx, secret)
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
