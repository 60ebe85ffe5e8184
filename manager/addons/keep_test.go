package addons

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestOnlyADeletionOrAnEditAsksForDataToGo(t *testing.T) {
	for name, test := range map[string]struct {
		change change
		want   string
	}{
		"the source is edited":                {change{selected: true}, ""},
		"the addon is deleted":                {change{selected: true, deleted: true}, ""},
		"one with variables is deleted":       {change{selected: true, deleted: true, applied: "a", present: "a"}, ""},
		"a source with variables is edited":   {change{selected: true, applied: "a", present: "b"}, ""},
		"the selector stops matching":         {change{}, deselected},
		"and the addon is deleted after that": {change{deleted: true}, deselected},
		"a variable has another value":        {change{selected: true, applied: "a", present: "a"}, relabelled},
		"the applied source is not known":     {change{selected: true, present: "a"}, relabelled},
		"its namespace is deleted":            {change{selected: true, deleted: true, withNamespace: true}, namespaceGone},
		"the release is renamed":              {change{selected: true, renamesRelease: true}, renamed},
		"a values file is empty":              {change{selected: true, lacksValues: true}, emptied},
		"pruning is disabled":                 {change{selected: true, noPruning: true}, unpruned},
		"one without pruning is deleted":      {change{selected: true, deleted: true, noPruning: true}, ""},
	} {
		if got := test.change.whyUnasked(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhatAnAddonKeepsOfWhatItNoLongerHas(t *testing.T) {
	var (
		claim, namespace = ref{Kind: "PersistentVolumeClaim"}, ref{Kind: "Namespace"}
		crd              = ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
		custom           = ref{Group: "operator.test", Kind: "Database"}
		wanted, owner    = ref{Kind: "ConfigMap", Name: "wanted"}, ref{Group: "apps", Kind: "StatefulSet", Name: "db"}
	)
	for name, test := range map[string]struct {
		item                   ref
		finalizers             []string
		content                string
		ifAsked, ifNobodyAsked bool
	}{
		"a ConfigMap":                        {item: ref{Kind: "ConfigMap"}},
		"one that another addon wants":       {item: wanted, ifAsked: true, ifNobodyAsked: true},
		"a claim":                            {item: claim, ifNobodyAsked: true},
		"a volume":                           {item: ref{Kind: "PersistentVolume"}, ifNobodyAsked: true},
		"a snapshot":                         {item: ref{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}, ifNobodyAsked: true},
		"an empty namespace":                 {item: namespace, ifNobodyAsked: true},
		"a namespace with something in it":   {item: namespace, content: "Secret a/b", ifAsked: true, ifNobodyAsked: true},
		"a CRD without objects":              {item: crd},
		"a CRD with objects":                 {item: crd, content: "Database a/b", ifAsked: true, ifNobodyAsked: true},
		"a custom resource":                  {item: custom},
		"a custom resource with a finalizer": {item: custom, finalizers: []string{"operator.test/data"}, ifNobodyAsked: true},
		"a Service with a finalizer":         {item: ref{Kind: "Service"}, finalizers: []string{"cloud.test/balancer"}},
		"a StatefulSet":                      {item: ref{Group: "apps", Kind: "StatefulSet"}},
		"a StatefulSet that owns its claims": {item: owner, ifNobodyAsked: true},
	} {
		for unasked, want := range map[string]bool{"": test.ifAsked, deselected: test.ifNobodyAsked} {
			plan := pruning{needed: sets.New(wanted), unasked: unasked, claimOwners: sets.New(owner)}
			if why := plan.whyKeep(test.item, &metav1.ObjectMeta{Finalizers: test.finalizers}, test.content); (why != "") != want {
				t.Errorf("%s, when %q: got %q", name, unasked, why)
			}
		}
	}
}

func TestAChartsSecretStaysBesideDataThatNobodyAskedToDelete(t *testing.T) {
	ofChart := map[string]string{"meta.helm.sh/release-name": "shop"}
	for name, test := range map[string]struct {
		item        ref
		annotations map[string]string
		unasked     string
		want        bool
	}{
		"beside a claim":        {ref{Kind: "Secret", Namespace: "db"}, ofChart, deselected, true},
		"the addon is deleted":  {ref{Kind: "Secret", Namespace: "db"}, ofChart, "", false},
		"in another namespace":  {ref{Kind: "Secret", Namespace: "web"}, ofChart, deselected, false},
		"a copy of the host's":  {ref{Kind: "Secret", Namespace: "db"}, nil, deselected, false},
		"a ConfigMap beside it": {ref{Kind: "ConfigMap", Namespace: "db"}, ofChart, deselected, false},
	} {
		plan := pruning{unasked: test.unasked, dataNamespaces: sets.New("db")}
		if why := plan.whyKeep(test.item, &metav1.ObjectMeta{Annotations: test.annotations}, ""); (why != "") != test.want {
			t.Errorf("%s: got %q", name, why)
		}
	}
}

func TestANamespaceCountsAsEmptyWithWhatKubernetesPutsThere(t *testing.T) {
	for _, test := range []struct {
		item      ref
		managedBy string
		ignored   bool
	}{
		{ref{Kind: "ServiceAccount", Name: "default"}, "", true},
		{ref{Kind: "ServiceAccount", Name: "robot"}, "", false},
		{ref{Kind: "ConfigMap", Name: "kube-root-ca.crt"}, "", true},
		{ref{Kind: "Secret", Name: "kube-root-ca.crt"}, "", false},
		{ref{Kind: "Endpoints"}, "endpoint-controller", true},
		{ref{Kind: "Endpoints"}, "", false},
		{ref{Kind: "PersistentVolumeClaim"}, "endpoint-controller", false},
	} {
		if ignored := isStock(test.item, map[string]string{endpointsManagerLabel: test.managedBy}); ignored != test.ignored {
			t.Errorf("%+v: got %t", test, ignored)
		}
	}
}
