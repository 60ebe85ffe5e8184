// Package issuer publishes the OIDC discovery documents and the keys by which an outside party verifies a tenant's
// tokens. It is a program of its own because it faces the internet: it holds no key, and reads only the ConfigMaps beside it.
package issuer

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"

	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/tenant"
)

const timeout = 10 * time.Second

// Run serves until the context ends.
func Run(ctx context.Context, options serve.Options) error {
	host, err := kubernetes.NewForConfig(options.Host)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactoryWithOptions(host, 0, informers.WithNamespace(options.Namespace))
	records := factory.Core().V1().ConfigMaps().Lister().ConfigMaps(options.Namespace)
	factory.StartWithContext(ctx)
	factory.WaitForCacheSyncWithContext(ctx)
	return serve.All(ctx, serve.HTTP(options.BindIP, tenant.IssuerPort, &http.Server{
		Handler: newHandler(records), ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 16 << 10,
	}))
}

func newHandler(records corelisters.ConfigMapNamespaceLister) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		issuerPath, wantsDiscovery := strings.CutSuffix(r.URL.Path, discoveryPath)
		wantsKeys := false
		if !wantsDiscovery {
			issuerPath, wantsKeys = strings.CutSuffix(issuerPath, tenant.KeysPath)
		}
		issuer, publicKeys := find(records, r.Host, issuerPath)
		if issuer == "" || !wantsDiscovery && !wantsKeys {
			http.NotFound(w, r)
			return
		}
		keys, err := keySet(publicKeys)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		// A new key signs soon after it is published.
		w.Header().Set("Cache-Control", "no-cache")
		if wantsKeys {
			_ = json.NewEncoder(w).Encode(keys)
		} else {
			_ = json.NewEncoder(w).Encode(discoveryOf(issuer, keys))
		}
	})
	return mux
}

// find returns nothing unless a cluster has published this issuer. Its path ends with the cluster's namespace, name and ID,
// or without the ID if the cluster is from before there were any.
func find(records corelisters.ConfigMapNamespaceLister, host, issuerPath string) (issuer, publicKeys string) {
	for _, clusterPath := range []string{path.Dir(issuerPath), issuerPath} {
		parent, name := path.Split(clusterPath)
		record, err := records.Get(tenant.NewID(path.Base(parent), name).IssuerConfigMap())
		if err != nil {
			continue
		}
		if issuer := closest(strings.Fields(record.Data[tenant.IssuerURLsKey]), host, issuerPath); issuer != "" {
			return issuer, record.Data[tenant.IssuerKeysKey]
		}
	}
	return "", ""
}
