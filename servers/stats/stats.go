// Package stats gives each agent the kubelets' statistics of its own pods. A kubelet's cover every tenant, so no agent
// may read them. It is a program of its own, so that the manager stays out of the tenants' requests.
package stats

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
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
	"nestling.example/nestling/tenant"
)

const (
	republishInterval = 15 * time.Second
	// maxAuthorities leaves room for the pods of a rollout. The key of an earlier one has ended with its process.
	maxAuthorities = 8
)

// Options are the server's place on the host.
type Options struct {
	Host *rest.Config
	// Namespace is its own, and BindIP the address on which it listens, if not on all.
	Namespace, BindIP string
}

// Run serves until the context ends.
func Run(ctx context.Context, options Options) error {
	config := rest.CopyConfig(options.Host)
	config.QPS = -1
	host, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	authority, serving, keysErr := newKeys(options.Namespace)
	routes, err := newHandler(host)
	if err := errors.Join(keysErr, err); err != nil {
		return err
	}
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error { return publish(ctx, host, options.Namespace, authority) })
	if err != nil {
		return err
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := publish(ctx, host, options.Namespace, authority); err != nil {
			klog.FromContext(ctx).Error(err, "Will retry")
		}
	}, republishInterval)
	server := &http.Server{
		Addr: net.JoinHostPort(options.BindIP, strconv.Itoa(tenant.StatsPort)), Handler: routes,
		TLSConfig:   &tls.Config{Certificates: []tls.Certificate{serving}},
		ReadTimeout: timeout, WriteTimeout: 2 * timeout, ErrorLog: klog.NewStandardLogger("INFO"),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServeTLS("", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// newKeys makes keys that last as long as the process, so that none is stored.
func newKeys(namespace string) (authorityPEM string, _ tls.Certificate, _ error) {
	now := time.Now()
	authority, err := pki.NewAuthority(tenant.StatsService, now)
	if err != nil {
		return "", tls.Certificate{}, err
	}
	request := pki.Request{CommonName: tenant.StatsService, Hosts: []string{tenant.StatsService + "." + namespace + ".svc"}}
	pair, issueErr := authority.Issue(request, now, authority.Certificate.NotAfter.Sub(now))
	serving, err := tls.X509KeyPair(pair.CertPEM, pair.KeyPEM)
	return string(authority.CertPEM), serving, errors.Join(issueErr, err)
}

// withAuthority puts a CA before the newest of those in a bundle.
func withAuthority(bundle, authority string) string {
	others := []byte(bundle)
	for range maxAuthorities - 1 {
		var block *pem.Block
		if block, others = pem.Decode(others); block != nil {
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
