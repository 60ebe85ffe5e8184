package kinds

import (
	"context"
	"maps"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/objects"
)

const (
	// Each kind keeps at most this many objects that were read, and none of more bytes than that.
	maxRemembered, maxRememberedBytes = 256, 16 << 10
	// maxAnnotationBytes keeps out those that repeat the content, as some deployment tools write them.
	maxAnnotationBytes = 512
)

// watchMetadata returns an informer whose objects have nothing but their metadata, without long annotations.
// The rest never reaches the agent, so its memory does not grow with what the tenant stores.
func watchMetadata[T interface {
	objects.Object
	metav1.ObjectMetaAccessor
}](factory informers.SharedInformerFactory, from metadata.Interface, resource schema.GroupVersionResource) cache.SharedIndexInformer {
	empty := func() T { return reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T) }
	informer := factory.InformerFor(empty(), func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
		return metadatainformer.NewFilteredMetadataInformer(from, resource, metav1.NamespaceAll, 0, byNamespace, nil).Informer()
	})
	utilruntime.Must(informer.SetTransform(func(item any) (any, error) {
		partial, isPartial := item.(*metav1.PartialObjectMetadata)
		if !isPartial {
			return item, nil
		}
		partial.ManagedFields = nil
		delete(partial.Annotations, corev1.LastAppliedConfigAnnotation)
		maps.DeleteFunc(partial.Annotations, func(_, value string) bool { return len(value) > maxAnnotationBytes })
		typed := empty()
		*typed.GetObjectMeta().(*metav1.ObjectMeta) = partial.ObjectMeta
		return typed, nil
	}))
	return informer
}

// Read returns the whole of one of the tenant's objects, or nil if the tenant's API says that there is none. It is
// the only way to the content of a Secret or a ConfigMap. The result is shared, and must be copied before a change.
func (k *Kind[T]) Read(ctx context.Context, namespace, name string) (T, error) {
	var none T
	if cached := k.InTenant.Get(namespace, name); cached != none {
		if known, found := k.remembered.Get(cached.GetUID()); found && known.(T).GetResourceVersion() == cached.GetResourceVersion() {
			return known.(T), nil
		}
	}
	whole, err := k.TenantAPI(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return none, client.IgnoreNotFound(err)
	}
	whole.SetManagedFields(nil)
	if sized, ok := any(whole).(interface{ Size() int }); ok && sized.Size() <= maxRememberedBytes {
		k.remembered.Add(whole.GetUID(), whole)
	}
	return whole, nil
}
