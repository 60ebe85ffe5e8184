package e2e

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/sandbox"
)

// older is a tenant one minor version behind the host, with a DNS domain of its own.
var older = lazyTenant(func() (*nested, error) {
	home, homeErr := sharedHome()
	if err := errors.Join(loadKubernetes(olderKubernetes), homeErr); err != nil {
		return nil, err
	}
	manifests, err := home.TryNestling("create", "older", "--kubernetes-version", olderKubernetes, "--dry-run", "-o", "yaml")
	if err == nil {
		_, err = home.tryApply(strings.Replace(manifests, "spec:\n", "spec:\n  clusterNetwork: {serviceDomain: older.test}\n", 1))
	}
	if err == nil {
		_, err = home.Try("wait", "cluster/older", "--for=condition=Available", "--timeout", patience.String())
	}
	if err != nil {
		return nil, err
	}
	opened, err := openTenant(home, "older")
	if err == nil {
		opened.domain = "older.test"
	}
	return opened, err
})

// everywhere runs one behaviour, unchanged, on the plain host and in two tenants. The host is the oracle: a
// test that fails there is wrong, and one that fails only in a tenant has found a difference.
func everywhere(t *testing.T, behaviour func(t *testing.T, c *cluster)) {
	t.Parallel()
	for name, place := range map[string]func(*testing.T) *cluster{
		"host":         func(*testing.T) *cluster { return host },
		"tenant":       func(t *testing.T) *cluster { return alpha(t).cluster },
		"older tenant": func(t *testing.T) *cluster { return older(t).cluster },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			behaviour(t, place(t).newNamespace(t))
		})
	}
}

// appsImage has busybox, and nginx and Redis from their packages.
var appsImage = testImage("nestling.test/apps:local", func() (image.Spec, error) {
	ctx := context.Background()
	spec, err := sandbox.Busybox(ctx, store)
	nginx, nginxErr := store.Packaged(ctx, "nginx", "nginx")
	redis, redisErr := store.Packaged(ctx, "redis-server", "redis-server", "redis-tools", "libjemalloc2", "liblzf1", "libatomic1")
	if err := errors.Join(err, nginxErr, redisErr); err != nil {
		return spec, err
	}
	spec.Files["/bin/nginx"] = filepath.Join(nginx, "bin", "nginx")
	spec.Files["/bin/redis-server"] = filepath.Join(redis, "bin", "redis-server")
	spec.LibraryDirs, err = filepath.Glob(filepath.Join(redis, "usr", "lib", "*-linux-gnu"))
	spec.User = "1000"
	return spec, err
})

// idle is a container's command that ends as soon as it is asked to.
const idle = `command: [sh, -c, "trap 'exit 0' TERM; sleep 86400 & wait"]`

// awaitScript repeats a script in a pod until it prints exactly want.
func (c *cluster) awaitScript(t testing.TB, pod, script, want string) {
	t.Helper()
	c.AwaitOutput(t, want, "exec", pod, "--", "sh", "-c", script)
}

func (c *cluster) awaitScriptContaining(t testing.TB, pod, script, want string) {
	t.Helper()
	c.AwaitOutputContaining(t, want, "exec", pod, "--", "sh", "-c", script)
}

// awaitResolved waits until a pod finds this address for a name.
func (c *cluster) awaitResolved(t testing.TB, pod, name, address string) {
	t.Helper()
	line := "Address: " + address
	c.awaitScript(t, pod, "nslookup -type=a "+name+" | grep -Fx -m1 '"+line+"'", line)
}

func lazyTenant(create func() (*nested, error)) func(testing.TB) *nested {
	once := sync.OnceValues(create)
	return func(t testing.TB) *nested {
		t.Helper()
		return must(once())(t)
	}
}
