package prune

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/addons/internal/neighbours"
)

func TestOnlyADeletionOrAnEditAsksForDataToGo(t *testing.T) {
	installed := helm.Release{Namespace: "default", Name: "shop"}
	for name, test := range map[string]struct {
		change        Change
		applied, want string
	}{
		"the source is edited":                {Change{Selected: true}, "", ""},
		"the addon is deleted":                {Change{Selected: true, Deleted: true}, "", ""},
		"one with variables is deleted":       {Change{Selected: true, Deleted: true, Source: "a"}, "a", ""},
		"a source with variables is edited":   {Change{Selected: true, Source: "b"}, "a", ""},
		"the selector stops matching":         {Change{}, "", deselected},
		"and the addon is deleted after that": {Change{Deleted: true}, "", deselected},
		"a variable has another value":        {Change{Selected: true, Source: "a"}, "a", relabelled},
		"the applied source is not known":     {Change{Selected: true, Source: "a"}, "", relabelled},
		"its namespace is deleted":            {Change{Selected: true, Deleted: true, WithNamespace: true}, "", namespaceGone},
		"the release is upgraded":             {Change{Selected: true, Release: &installed}, "", ""},
		"the release is renamed":              {Change{Selected: true, Release: &helm.Release{Name: "store"}}, "", renamed},
		"a values file is empty":              {Change{Selected: true, LacksValues: true}, "", emptied},
		"pruning is disabled":                 {Change{Selected: true, NoPruning: true}, "", unpruned},
		"one without pruning is deleted":      {Change{Selected: true, Deleted: true, NoPruning: true}, "", ""},
	} {
		applied := inventory.Record{Source: test.applied, Objects: []inventory.Ref{installed.Object()}}
		if got := test.change.whyUnasked(applied); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestDataStaysForAnotherAddonsNewChart(t *testing.T) {
	type charts = []neighbours.NewChart
	coming, stuck := neighbours.NewChart{Addon: "coming", IsUnderWay: true}, neighbours.NewChart{Addon: "stuck"}
	for name, test := range map[string]struct {
		unasked          string
		charts           charts
		because, awaited string
	}{
		"there is none":          {},
		"one is being installed": {charts: charts{coming}, because: `"coming"`, awaited: "coming"},
		"one cannot be":          {charts: charts{stuck}, because: `"stuck"`},
		"one of two cannot be":   {charts: charts{coming, stuck}, because: `"stuck"`},
		"the data stays anyway":  {unasked: deselected, charts: charts{coming}, because: deselected},
	} {
		decided := newPlan(test.unasked, nil, test.charts)
		why := decided.whyKeep(inventory.Ref{Kind: "PersistentVolumeClaim"}, &metav1.ObjectMeta{}, "")
		if (why == "") != (test.because == "") || !strings.Contains(why, test.because) || decided.awaited != test.awaited {
			t.Errorf("%s: it is kept because %q, and waits for %q", name, why, decided.awaited)
		}
	}
}

func TestWhatAnAddonKeepsOfWhatItNoLongerHas(t *testing.T) {
	var (
		claim, namespace = inventory.Ref{Kind: "PersistentVolumeClaim"}, inventory.Ref{Kind: "Namespace"}
		crd              = inventory.Ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
		snapshot         = inventory.Ref{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}
		custom           = inventory.Ref{Group: "operator.test", Kind: "Database"}
		wanted, owner    = inventory.Ref{Kind: "ConfigMap", Name: "wanted"}, inventory.Ref{Group: "apps", Kind: "StatefulSet", Name: "db"}
	)
	for name, test := range map[string]struct {
		item                   inventory.Ref
		finalizers             []string
		content                string
		ifAsked, ifNobodyAsked bool
	}{
		"a ConfigMap":                        {item: inventory.Ref{Kind: "ConfigMap"}},
		"one that another addon wants":       {item: wanted, ifAsked: true, ifNobodyAsked: true},
		"a claim":                            {item: claim, ifNobodyAsked: true},
		"a volume":                           {item: inventory.Ref{Kind: "PersistentVolume"}, ifNobodyAsked: true},
		"a snapshot":                         {item: snapshot, ifNobodyAsked: true},
		"an empty namespace":                 {item: namespace, ifNobodyAsked: true},
		"a namespace with something in it":   {item: namespace, content: "Secret a/b", ifAsked: true, ifNobodyAsked: true},
		"a CRD without objects":              {item: crd},
		"a CRD with objects":                 {item: crd, content: "Database a/b", ifAsked: true, ifNobodyAsked: true},
		"a custom resource":                  {item: custom},
		"a custom resource with a finalizer": {item: custom, finalizers: []string{"operator.test/data"}, ifNobodyAsked: true},
		"a Service with a finalizer":         {item: inventory.Ref{Kind: "Service"}, finalizers: []string{"cloud.test/balancer"}},
		"a StatefulSet":                      {item: inventory.Ref{Group: "apps", Kind: "StatefulSet"}},
		"a StatefulSet that owns its claims": {item: owner, ifNobodyAsked: true},
	} {
		for unasked, want := range map[string]bool{"": test.ifAsked, deselected: test.ifNobodyAsked} {
			decided := plan{needed: sets.New(wanted), unasked: unasked, claimOwners: sets.New(owner)}
			if why := decided.whyKeep(test.item, &metav1.ObjectMeta{Finalizers: test.finalizers}, test.content); (why != "") != want {
				t.Errorf("%s, when %q: got %q", name, unasked, why)
			}
		}
	}
}

func TestAChartsSecretStaysBesideDataThatNobodyAskedToDelete(t *testing.T) {
	ofChart := map[string]string{"meta.helm.sh/release-name": "shop"}
	for name, test := range map[string]struct {
		item        inventory.Ref
		annotations map[string]string
		unasked     string
		want        bool
	}{
		"beside a claim":        {inventory.Ref{Kind: "Secret", Namespace: "db"}, ofChart, deselected, true},
		"the addon is deleted":  {inventory.Ref{Kind: "Secret", Namespace: "db"}, ofChart, "", false},
		"in another namespace":  {inventory.Ref{Kind: "Secret", Namespace: "web"}, ofChart, deselected, false},
		"a copy of the host's":  {inventory.Ref{Kind: "Secret", Namespace: "db"}, nil, deselected, false},
		"a ConfigMap beside it": {inventory.Ref{Kind: "ConfigMap", Namespace: "db"}, ofChart, deselected, false},
	} {
		decided := plan{unasked: test.unasked, dataNamespaces: sets.New("db")}
		if why := decided.whyKeep(test.item, &metav1.ObjectMeta{Annotations: test.annotations}, ""); (why != "") != test.want {
			t.Errorf("%s: got %q", name, why)
		}
	}
}

func TestANamespaceCountsAsEmptyWithWhatKubernetesPutsThere(t *testing.T) {
	for _, test := range []struct {
		item      inventory.Ref
		managedBy string
		ignored   bool
	}{
		{inventory.Ref{Kind: "ServiceAccount", Name: "default"}, "", true},
		{inventory.Ref{Kind: "ServiceAccount", Name: "robot"}, "", false},
		{inventory.Ref{Kind: "ConfigMap", Name: "kube-root-ca.crt"}, "", true},
		{inventory.Ref{Kind: "Secret", Name: "kube-root-ca.crt"}, "", false},
		{inventory.Ref{Kind: "Endpoints"}, "endpoint-controller", true},
		{inventory.Ref{Kind: "Endpoints"}, "", false},
		{inventory.Ref{Kind: "PersistentVolumeClaim"}, "endpoint-controller", false},
	} {
		if ignored := isStock(test.item, map[string]string{endpointsManagerLabel: test.managedBy}); ignored != test.ignored {
			t.Errorf("%+v: got %t", test, ignored)
		}
	}
}
