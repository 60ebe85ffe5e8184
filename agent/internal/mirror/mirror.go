// Package mirror keeps in the tenant the objects that the manager's carriers bring.
package mirror

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// Rules say how the objects of a kind are kept.
type Rules[T objects.Object] struct {
	Kind     string
	InTenant objects.View[T]
	API      func(namespace string) objects.API[T]
	// Read is for a kind of which InTenant has only the metadata.
	Read func(ctx context.Context, namespace, name string) (T, error)
	// Fill gives the tenant's object the content of the wanted one.
	Fill func(current, wanted T)
	// Finish, if set, is for what an update leaves out.
	Finish func(ctx context.Context, current, wanted T) error
}

type mirror[T objects.Object] struct {
	*kinds.Shared
	Rules[T]
	secrets *hostcache.Cache[*corev1.Secret]
}

// Start makes, repairs and removes the shared objects of a kind.
func Start[T objects.Object](shared *kinds.Shared, secrets *hostcache.Cache[*corev1.Secret], rules Rules[T]) {
	m := &mirror[T]{shared, rules, secrets}
	changed := m.Queues.New("shared-"+strings.ToLower(rules.Kind), 1, m.sync)
	secrets.OnChange(func(_ *hostcache.Namespace, carrier *corev1.Secret) {
		var carried metav1.PartialObjectMetadata
		if tenant.IsShared(carrier) && json.Unmarshal(carrier.Data[rules.Kind], &carried) == nil {
			changed.AddObject(&carried)
		}
	})
	review := func(current T) {
		if carrier, _ := m.carrierOf(cache.MetaObjectToName(current)); carrier != nil || IsShown(current) {
			changed.AddObject(current)
		}
	}
	rules.InTenant.OnChange(review)
	m.HostNamespaces.OnOpen(func(hostNS *hostcache.Namespace) {
		if hostNS.Name == tenant.CarrierNamespace {
			for _, current := range rules.InTenant.All() {
				review(current)
			}
		}
	})
}

// IsShown reports whether the mirror has made an object. A copy that someone has made of it is the tenant's own.
func IsShown(object metav1.Object) bool {
	return object.GetLabels()[tenant.SharedLabel] == markOf(object)
}

func markOf(object metav1.Object) string { return tenant.Hash(cache.MetaObjectToName(object).String()) }

func (m *mirror[T]) carrierOf(name queue.Key) (carrier *corev1.Secret, isKnown bool) {
	hostNS := m.HostNamespaces.Get(tenant.CarrierNamespace)
	if hostNS == nil {
		return nil, false
	}
	return m.secrets.Get(hostNS, tenant.CarrierName(m.Kind, name.Namespace, name.Name)), true
}

func (m *mirror[T]) sync(ctx context.Context, name queue.Key) error {
	var none, wanted T
	carrier, isKnown := m.carrierOf(name)
	current, api := m.InTenant.Get(name.Namespace, name.Name), m.API(name.Namespace)
	if carrier != nil && current != none && m.Read != nil {
		var err error
		if current, err = m.Read(ctx, name.Namespace, name.Name); err != nil {
			return err
		}
	}
	switch decide(carrier != nil, isKnown, current) {
	case remove:
		return objects.Remove(ctx, api, current, nil)
	case leave:
		return nil
	case reportNameTaken:
		return m.Warn(current, syncerror.New("NameTaken", "the host offers a %s under this name; delete this one to get it", m.Kind))
	}
	if err := json.Unmarshal(carrier.Data[m.Kind], &wanted); err != nil {
		return err
	}
	wanted.SetLabels(map[string]string{tenant.SharedLabel: markOf(wanted)})
	if current == none {
		return m.warnOfRefusal(wanted, m.create(ctx, wanted))
	}
	updated := current.DeepCopyObject().(T)
	if m.Fill(updated, wanted); equality.Semantic.DeepEqual(updated, current) {
		if m.Finish == nil {
			return nil
		}
		return m.Finish(ctx, current, wanted)
	}
	_, err := api.Update(ctx, updated, metav1.UpdateOptions{})
	// A Secret's type cannot change, and the tenant's admin may have made the object immutable.
	if apierrors.IsInvalid(err) {
		// Admission comes before the name is looked up, so this tells that a new one would be accepted.
		if _, trial := api.Create(ctx, wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); apierrors.IsAlreadyExists(trial) {
			return objects.Remove(ctx, api, current, nil)
		}
	}
	return m.warnOfRefusal(current, err)
}

func (m *mirror[T]) warnOfRefusal(about T, err error) error {
	if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) || queue.IsStale(err) {
		return err
	}
	return m.Warn(about, syncerror.New("Refused", "the host offers this %s, and the cluster refuses it: %v", m.Kind, err))
}

func (m *mirror[T]) create(ctx context.Context, wanted T) error {
	_, err := m.API(wanted.GetNamespace()).Create(ctx, wanted, metav1.CreateOptions{})
	if !apierrors.IsNotFound(err) {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: wanted.GetNamespace()}}
	_, err = m.TenantClient.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) == nil {
		_, err = m.API(wanted.GetNamespace()).Create(ctx, wanted, metav1.CreateOptions{})
	}
	return err
}
