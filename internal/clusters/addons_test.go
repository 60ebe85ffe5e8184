package clusters

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
)

func TestWhichClustersAnAddonSelects(t *testing.T) {
	type spec = addonsv1.NestedAddonSpec
	named := func(name string) spec { return spec{ClusterRef: &meta.Reference{Name: name}} }
	labelled := func(tier string) spec {
		return spec{ClusterSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"tier": tier}}}
	}
	baseline := spec{Baseline: &addonsv1.Baseline{}}
	for name, test := range map[string]struct {
		spec                                     spec
		elsewhere, enforced, foreign, has, wants bool
	}{
		"by name":                             {spec: named("dev"), wants: true},
		"another name":                        {spec: named("prod")},
		"by name, from another namespace":     {spec: named("dev"), elsewhere: true},
		"by label":                            {spec: labelled("test"), wants: true},
		"another label":                       {spec: labelled("live"), has: true},
		"an empty selector":                   {spec: spec{ClusterSelector: &metav1.LabelSelector{}}, wants: true},
		"an invalid selector":                 {spec: labelled("not a value")},
		"another provider's cluster":          {spec: labelled("test"), foreign: true, wants: true},
		"a policy names an ordinary addon":    {spec: named("prod"), enforced: true},
		"an enforced baseline":                {spec: baseline, elsewhere: true, enforced: true, wants: true},
		"a baseline that no policy names":     {spec: baseline, has: true},
		"a baseline and a foreign cluster":    {spec: baseline, enforced: true, foreign: true},
		"a cluster that was edited to be one": {spec: baseline, enforced: true, foreign: true, has: true, wants: true},
	} {
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "dev"}}
		cluster.Labels = map[string]string{"tier": "test"}
		if !test.foreign {
			cluster.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{
				APIGroup: infrav1.GroupVersion.Group, Kind: infrav1.NestedClusterKind, Name: "dev",
			}
			cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{
				APIGroup: controlplanev1.GroupVersion.Group, Kind: controlplanev1.NestedControlPlaneKind, Name: "dev",
			}
		}
		addon := &addonsv1.NestedAddon{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "tools"}, Spec: test.spec}
		if test.elsewhere {
			addon.Namespace = "platform"
		}
		if test.has {
			addon.Status.Clusters = []addonsv1.ClusterState{{Name: NameInAddon(addon, cluster)}}
		}
		var enforced []meta.NamespacedReference
		if test.enforced {
			enforced = append(enforced, addon.Reference())
		}
		if got := Selects(addon, cluster, enforced); got != test.wants {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
