// Package stats gives each agent the kubelets' statistics of its own pods. A kubelet reports on every tenant, so no agent
// may ask it directly. It is a program of its own, so that the manager stays out of the tenants' requests.
package stats

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/tenant"
)

const (
	republishInterval = 15 * time.Second
	// maxAuthorities leaves room for the pods of a rollout. The key of an earlier one has ended with its process.
	maxAuthorities = 8
)

// Run serves until the context ends.
func Run(ctx context.Context, options serve.Options) error {
	config := rest.CopyConfig(options.Host)
	config.QPS = -1
	host, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	routes, err := newHandler(host)
	if err != nil {
		return err
	}
	// The keys last as long as the process, so that none is stored.
	authority, err := pki.NewAuthority(tenant.StatsService, time.Now())
	if err != nil {
		return err
	}
	serving, err := authority.ForService(options.Namespace, tenant.StatsService, time.Now())
	if err != nil {
		return err
	}
	publishCA := func() error { return publish(ctx, host, options.Namespace, string(authority.CertPEM)) }
	if err := retry.RetryOnConflict(retry.DefaultBackoff, publishCA); err != nil {
		return err
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := publishCA(); err != nil {
			klog.FromContext(ctx).Error(err, "Will retry")
		}
	}, republishInterval)
	return serve.All(ctx, serve.HTTP(options.BindIP, tenant.StatsPort, &http.Server{
		Handler: routes, TLSConfig: &tls.Config{Certificates: []tls.Certificate{serving}}, ReadTimeout: timeout, WriteTimeout: 2 * timeout,
	}))
}

// withAuthority puts a CA before the newest of those in a bundle.
func withAuthority(bundle, authority string) string {
	others := []byte(bundle)
	for range maxAuthorities - 1 {
		var block *pem.Block
		block, others = pem.Decode(others)
		if block != nil {
			authority += string(pem.EncodeToMemory(block))
		}
	}
	return authority
}

// publish adds this pod's CA to the others, since an agent may reach any pod during a rollout.
func publish(ctx context.Context, host kubernetes.Interface, namespace, authority string) error {
	api := host.CoreV1().ConfigMaps(namespace)
	current, err := api.Get(ctx, tenant.StatsTrust, metav1.GetOptions{})
	if client.IgnoreNotFound(err) == nil && !strings.Contains(current.Data[corev1.ServiceAccountRootCAKey], authority) {
		bundle := withAuthority(current.Data[corev1.ServiceAccountRootCAKey], authority)
		wanted := coreapply.ConfigMap(tenant.StatsTrust, namespace).WithResourceVersion(current.ResourceVersion).
			WithData(map[string]string{corev1.ServiceAccountRootCAKey: bundle})
		_, err = api.Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: tenant.StatsService, Force: true})
	}
	if err != nil {
		return fmt.Errorf("publish the CA's certificate: %w", err)
	}
	return nil
}
