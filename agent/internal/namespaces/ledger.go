package namespaces

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

// Ledger is the ConfigMap on the host in which the agent makes its requests and reads the manager's answers.
type Ledger struct {
	namespace, name string
	host            kubernetes.Interface
	informers       informers.SharedInformerFactory
	cached          objects.View[*corev1.ConfigMap]
}

func newLedger(host kubernetes.Interface, namespace, name string) *Ledger {
	byName := informers.WithTweakListOptions(func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	})
	factory := informers.NewSharedInformerFactoryWithOptions(host, 0, informers.WithNamespace(namespace), byName)
	return &Ledger{namespace, name, host, factory, objects.ViewOf[*corev1.ConfigMap](factory.Core().V1().ConfigMaps().Informer())}
}

// Read returns the cached lines.
func (l *Ledger) Read() tenant.Ledger {
	if record := l.cached.Get(l.namespace, l.name); record != nil {
		return record.Data
	}
	return nil
}

// Set writes one line, unless the cache has it already. An empty value removes the line.
func (l *Ledger) Set(ctx context.Context, entry tenant.Entry, key, value string) error {
	var change tenant.LedgerPatch
	change.Set(l.Read(), entry, key, value)
	return l.Write(ctx, change)
}

// Write sends a change, unless it is empty.
func (l *Ledger) Write(ctx context.Context, change tenant.LedgerPatch) error {
	if len(change.Data) == 0 {
		return nil
	}
	data, err := json.Marshal(change)
	if err != nil {
		return err
	}
	_, err = l.host.CoreV1().ConfigMaps(l.namespace).Patch(ctx, l.name, types.MergePatchType, data, metav1.PatchOptions{})
	return err
}
