// Package crds gives the tenant kinds that its host has.
package crds

import (
	"context"
	"errors"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/kinds"
)

// Clients are those of the host and of the tenant.
type Clients struct {
	Host, Tenant crdclient.CustomResourceDefinitionInterface
}

// Copy makes those of a group's CRDs that the tenant lacks. It leaves alone one that the tenant has.
func (c Clients) Copy(ctx context.Context, group string, plurals ...string) (err error) {
	for _, plural := range plurals {
		err = errors.Join(err, c.copy(ctx, plural+"."+group))
	}
	return err
}

func (c Clients) copy(ctx context.Context, name string) error {
	if _, err := c.Tenant.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	host, err := c.Host.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		_, err = c.Tenant.Create(ctx, ForTenant(host), metav1.CreateOptions{})
	}
	return err
}

// ForTenant returns a host CRD without its conversion, which would call a Service of the host's.
func ForTenant(host *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	wanted := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: host.Name}, Spec: *host.Spec.DeepCopy()}
	wanted.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	for key, value := range host.Annotations {
		// Controllers of the Gateway API go by its annotations.
		if key == apiextensionsv1.KubeAPIApprovedAnnotation || strings.HasPrefix(key, host.Spec.Group+"/") {
			metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, key, value)
		}
	}
	return wanted
}

// ErrNotYet is for an offer that waits for something, and so has not failed.
var ErrNotYet = errors.New("the tenant cannot have this version yet")

const retryOffer, recheckOffer, repeatOffer = time.Second, 5 * time.Second, time.Minute

// Keep returns what a kinds.Part runs. That calls offer until it succeeds, and then starts the informers of its kinds. It calls
// offer again when the settings change, and now and then, since the tenant's admin may delete a CRD.
func Keep(shared *kinds.Shared, offer func(context.Context) error, informers ...cache.SharedIndexInformer) func(context.Context) {
	changed := make(chan struct{}, 1)
	shared.OnSettings(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	return func(ctx context.Context) {
		for waiting := informers; ctx.Err() == nil; {
			pause := repeatOffer
			switch err := offer(ctx); {
			case err == nil:
				for _, informer := range waiting {
					go informer.RunWithContext(ctx)
				}
				waiting = nil
			case errors.Is(err, ErrNotYet):
				pause = recheckOffer
			case ctx.Err() == nil:
				klog.FromContext(ctx).Error(err, "Cannot give the tenant a kind of the host's; will retry")
				pause = retryOffer
				if waiting == nil {
					pause = recheckOffer
				}
			}
			select {
			case <-shared.Clock.After(pause):
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// Withdrawal returns a part that clears up after kinds which the host does not offer. It calls withdraw until that succeeds.
func Withdrawal(id string, withdraw func(context.Context, *kinds.Shared) error) kinds.Part {
	return kinds.Part{ID: id, Start: func(shared *kinds.Shared) func(context.Context) {
		return func(ctx context.Context) {
			_ = wait.PollUntilContextCancel(ctx, 10*time.Second, true, func(ctx context.Context) (bool, error) {
				return withdraw(ctx, shared) == nil, nil
			})
		}
	}}
}

// Inform returns an informer for a custom resource that has a Go type, given its generated constructor.
func Inform[C any](
	create func(C, string, time.Duration, cache.Indexers) cache.SharedIndexInformer, inTenant C, kind schema.GroupVersionKind,
) cache.SharedIndexInformer {
	informer := create(inTenant, metav1.NamespaceAll, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	utilruntime.Must(informer.SetTransform(func(item any) (any, error) {
		// An Event needs its object's kind, which the recorder does not know.
		item.(client.Object).GetObjectKind().SetGroupVersionKind(kind)
		item.(client.Object).SetManagedFields(nil)
		return item, nil
	}))
	return informer
}
