package namespaces

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

// namespaceIn returns one with the UID "now". The state has any of the words finalizer, deleted and emptied.
func namespaceIn(name, state string) *corev1.Namespace {
	source := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "now"}}
	if strings.Contains(state, "finalizer") {
		source.Finalizers = []string{objects.HostFinalizer}
	}
	if strings.Contains(state, "deleted") {
		source.DeletionTimestamp = new(metav1.Now())
	}
	if !strings.Contains(state, "emptied") {
		source.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	}
	return source
}

var granted = tenant.Ledger{"wanted.shop": "now", "granted.shop": "now"}

func TestAHostNamespaceIsReleasedOnlyOnceItsSourceIsDeletedAndEmpty(t *testing.T) {
	earlier := tenant.Ledger{"wanted.shop": "before", "granted.shop": "before"}
	for _, c := range []struct {
		state  string
		ledger tenant.Ledger
		want   action
		isOpen bool
	}{
		{"", nil, begin, false},
		{"", granted, begin, true},
		{"finalizer", nil, request, false},
		{"finalizer", earlier, request, false},
		{"finalizer", granted, open, true},
		{"finalizer emptied", granted, open, true},
		{"finalizer deleted", granted, open, true},
		{"deleted", granted, open, true},
		{"deleted", tenant.Ledger{"granted.shop": "now"}, ignore, false},
		{"finalizer deleted emptied", granted, release, false},
		{"finalizer deleted emptied", nil, release, false},
		{"deleted emptied", granted, release, false},
		{"deleted emptied", earlier, ignore, false},
	} {
		source := namespaceIn("shop", c.state)
		if got, isOpen := decide(source, c.ledger, false), shouldBeOpen(source, c.ledger); got != c.want || isOpen != c.isOpen {
			t.Errorf("%+v: got %s, %t", c, got, isOpen)
		}
	}
}

func TestASeldomUsedNamespaceIsAskedForOnceItIsNeeded(t *testing.T) {
	for _, name := range []string{metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		idle, needed := decide(namespaceIn(name, ""), nil, false), decide(namespaceIn(name, ""), nil, true)
		afterRestart := decide(namespaceIn(name, "finalizer"), nil, false)
		if idle != ignore || needed != begin || afterRestart != request {
			t.Errorf("%s: got %s, %s and %s", name, idle, needed, afterRestart)
		}
	}
}

func TestTheLedgerTellsADeletedNamespaceFromAMissingOne(t *testing.T) {
	emptied := namespaceIn("shop", "finalizer deleted emptied")
	for name, c := range map[string]struct {
		change tenant.LedgerPatch
		want   string
	}{
		"deleted": {releasing(emptied, granted), `{"released.shop":"now","wanted.shop":null}`},
		"deleted while an earlier one is released": {
			releasing(emptied, tenant.Ledger{"wanted.shop": "now", "released.shop": "before"}), `{"wanted.shop":null}`,
		},
		"deleted after it took the earlier one over": {
			releasing(emptied, tenant.Ledger{"granted.shop": "now", "released.shop": "before"}), `{"released.shop":"now"}`,
		},
		"released already":   {releasing(emptied, tenant.Ledger{"granted.shop": "now", "released.shop": "now"}), "null"},
		"missing":            {missing("shop", granted), `{"missing.shop":"now","wanted.shop":null}`},
		"gone after release": {missing("shop", tenant.Ledger{"granted.shop": "now", "released.shop": "now"}), "null"},
	} {
		if got, err := json.Marshal(c.change.Data); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}
