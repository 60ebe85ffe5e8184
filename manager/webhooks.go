package manager

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/pki"
)

// webhookName names the webhook configuration, and the Secret of its CA.
const webhookName = "nestling-webhooks"

// webhookTrust lets the host trust the manager's webhooks without cert-manager. Replicas share a CA in a
// Secret, and each makes its own certificate when it starts.
type webhookTrust struct {
	authority pki.Pair
	serving   tls.Certificate
}

func (w *webhookTrust) serve(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &w.serving, nil }
}

func (w *webhookTrust) register(ctx context.Context, manager ctrl.Manager, namespace string) error {
	if err := w.issue(ctx, manager, namespace); err != nil {
		return fmt.Errorf("make the webhooks' certificate: %w", err)
	}
	host := manager.GetClient()
	return ctrl.NewControllerManagedBy(manager).For(&admissionv1.ValidatingWebhookConfiguration{}).
		WithOptions(controller.Options{NeedLeaderElection: new(false)}).
		Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			return ctrl.Result{}, client.IgnoreNotFound(w.publish(ctx, host, request.NamespacedName))
		}))
}

func (w *webhookTrust) issue(ctx context.Context, manager ctrl.Manager, namespace string) error {
	now := time.Now() // The host's API server checks the certificate by the real time.
	fresh, err := pki.NewAuthority(webhookName, now)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: webhookName}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: fresh.CertPEM, corev1.TLSPrivateKeyKey: fresh.KeyPEM},
	}
	err = manager.GetClient().Create(ctx, secret)
	if apierrors.IsAlreadyExists(err) {
		err = manager.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(secret), secret)
	}
	if err != nil {
		return err
	}
	w.authority, err = pki.Parse(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return err
	}
	w.serving, err = w.authority.ForService(namespace, config.ManagerName, now)
	return err
}

// publish adds the CA to each webhook's bundle. It only adds, so that two replicas never fight.
func (w *webhookTrust) publish(ctx context.Context, host client.Client, name client.ObjectKey) error {
	var configuration admissionv1.ValidatingWebhookConfiguration
	if err := host.Get(ctx, name, &configuration); err != nil {
		return err
	}
	before, changed := configuration.DeepCopy(), false
	for i := range configuration.Webhooks {
		if bundle := &configuration.Webhooks[i].ClientConfig.CABundle; !bytes.Contains(*bundle, w.authority.CertPEM) {
			*bundle, changed = append(*bundle, w.authority.CertPEM...), true
		}
	}
	if !changed {
		return nil
	}
	// A merge patch would replace the whole list, and so take its fields from the installer.
	return host.Patch(ctx, &configuration, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{}))
}
