package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

// A namespace takes a dozen requests, and a Service that comes with it waits only seconds. So many are set up at once.
const namespacesAtOnce = 16

// ledgerAnswer is one pass over the agent's requests.
type ledgerAnswer struct {
	*scope
	ledger      tenant.Ledger
	existing    map[string]*corev1.Namespace
	annotations map[string]string
	pullSecret  map[string][]byte
	// working has a slot for each namespace that is being worked on. The mutex guards the patch and the problems.
	working  chan struct{}
	started  sync.WaitGroup
	mutex    sync.Mutex
	patch    tenant.LedgerPatch
	problems map[string]error
	// problem is the first namespace's that has one. It does not hold up the others.
	problem error
}

func (a *ledgerAnswer) note(err error) {
	if a.problem == nil {
		a.problem = err
	}
}

// start does one namespace's work beside that of others.
func (a *ledgerAnswer) start(namespace string, work func() error) {
	a.working <- struct{}{}
	a.started.Go(func() {
		err := work()
		<-a.working
		a.mutex.Lock()
		defer a.mutex.Unlock()
		a.problems[namespace] = err
	})
}

// wait notes the problems by their namespaces' names, so that the same one shows in each pass.
func (a *ledgerAnswer) wait() {
	a.started.Wait()
	for _, namespace := range slices.Sorted(maps.Keys(a.problems)) {
		a.note(a.problems[namespace])
	}
}

func (a *ledgerAnswer) set(entry tenant.Entry, key, value string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.patch.Set(a.ledger, entry, key, value)
}

func (a *ledgerAnswer) send(ctx context.Context, record *corev1.ConfigMap) error {
	if len(a.patch.Data) == 0 {
		return nil
	}
	patch, err := json.Marshal(a.patch)
	if err != nil {
		return err
	}
	return a.Host.Patch(ctx, record, client.RawPatch(types.MergePatchType, patch))
}
