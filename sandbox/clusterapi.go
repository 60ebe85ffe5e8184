package sandbox

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"regexp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/programs"
)

var webhookCall = regexp.MustCompile(`clientConfig:\n( +)service:`)

func (i Installer) clusterAPI(ctx context.Context) (software, error) {
	repository, err := i.Store.ClusterAPIRepository(ctx)
	if err != nil {
		return software{}, err
	}
	return i.withoutCertManager(ctx, repository, "capi")
}

func (i Installer) kubeadm(ctx context.Context) (software, error) {
	components, componentsErr := i.Store.KubeadmProviderComponents(ctx)
	standIn, err := clusterAPIStandIn(ctx, i.Store, programs.KubeadmProvider)
	if err := errors.Join(componentsErr, err); err != nil {
		return software{}, err
	}
	provider, err := i.withoutCertManager(ctx, components, "capi-kubeadm-bootstrap")
	provider.images = map[string]image.Spec{programs.KubeadmProviderImage: standIn}
	return provider, err
}

// withoutCertManager returns one of Cluster API's own manifests, with a webhook certificate of our own making. The names of its
// objects start with the prefix.
func (i Installer) withoutCertManager(ctx context.Context, file, prefix string) (software, error) {
	text, readErr := os.ReadFile(file)
	certificate, err := i.webhookCertificate(ctx, prefix)
	if err := errors.Join(readErr, err); err != nil {
		return software{}, err
	}
	encode := base64.StdEncoding.EncodeToString
	text = webhookCall.ReplaceAll(text, []byte("clientConfig:\n${1}caBundle: "+encode(certificate[caKey])+"\n${1}service:"))
	text, err = manifest.Expand(text, map[string]string{"CLUSTER_TOPOLOGY": "true"})
	if err != nil {
		return software{}, err
	}
	objects, err := manifest.Decode("Cluster API's components", text)
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			err = manifest.Edit(object, toughen)
		}
		// As clusterctl init would, for clusterctl move.
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"clusterctl.cluster.x-k8s.io": ""}))
	}
	objects = slices.DeleteFunc(objects, func(object manifest.Object) bool { return object.GroupVersionKind().Group == "cert-manager.io" })
	secret, secretErr := render("capi-certificate.yaml", map[string]string{
		"PREFIX": prefix,
		"CERT":   encode(certificate[corev1.TLSCertKey]), "KEY": encode(certificate[corev1.TLSPrivateKeyKey]),
		"CA": encode(certificate[caKey]),
	})
	return software{objects: append(objects, secret...)}, errors.Join(err, secretErr)
}

const caKey = "ca.crt"

// webhookCertificate keeps the one that there is, since a running pod would take a minute to see another.
func (i Installer) webhookCertificate(ctx context.Context, prefix string) (map[string][]byte, error) {
	var current corev1.Secret
	err := i.Host.Get(ctx, client.ObjectKey{Namespace: prefix + "-system", Name: prefix + "-webhook-service-cert"}, &current)
	if client.IgnoreNotFound(err) != nil || len(current.Data[caKey]) > 0 {
		return current.Data, err
	}
	host := prefix + "-webhook-service." + prefix + "-system.svc"
	authority, err := pki.NewAuthority("cluster-api", time.Now())
	if err != nil {
		return nil, err
	}
	pair, err := authority.Issue(pki.Request{CommonName: host, Hosts: []string{host}}, time.Now(), certificateLifetime)
	return map[string][]byte{corev1.TLSCertKey: pair.CertPEM, corev1.TLSPrivateKeyKey: pair.KeyPEM, caKey: authority.CertPEM}, err
}

// toughen keeps a manager alive on a small, busy machine. Without a request it would get no CPU there, and
// then lose its lease or fail its probes.
func toughen(deployment *appsv1.Deployment) {
	manager := &deployment.Spec.Template.Spec.Containers[0]
	manager.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
	manager.Args = slices.DeleteFunc(manager.Args, func(arg string) bool { return arg == "--leader-elect" })
	manager.LivenessProbe = nil
	manager.ReadinessProbe.PeriodSeconds, manager.ReadinessProbe.TimeoutSeconds, manager.ReadinessProbe.FailureThreshold = 2, 10, 30
}
