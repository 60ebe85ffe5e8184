package teardown

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

func TestAHostVolumeStaysIfTheTenantOrTheHostsAdminRetainsIt(t *testing.T) {
	for name, c := range map[string]struct{ asked, current, ofClass, want reclaimPolicy }{
		"the tenant retains it":            {keepData, deleteData, deleteData, keepData},
		"nobody retains it":                {deleteData, deleteData, deleteData, deleteData},
		"the tenant undoes its class":      {deleteData, keepData, keepData, deleteData},
		"the host's admin retains it":      {deleteData, keepData, deleteData, keepData},
		"its class is gone":                {deleteData, keepData, "", keepData},
		"the tenant has said nothing":      {"", keepData, keepData, keepData},
		"the tenant has said nothing else": {"", deleteData, deleteData, deleteData},
	} {
		if got := finalPolicy(c.asked, c.current, c.ofClass); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestANamespaceIsProtectedWhileItHoldsWhatIsToBeRetained(t *testing.T) {
	cluster := func(recorded string) []clusterv1.Cluster {
		dev := clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "dev", Annotations: map[string]string{policyAnnotation: recorded}}}
		dev.Spec.InfrastructureRef.Name = "part"
		return []clusterv1.Cluster{dev}
	}
	part := func(policy meta.DeletionPolicy) []infrav1.NestedCluster {
		nested := infrav1.NestedCluster{ObjectMeta: metav1.ObjectMeta{Name: "part"}}
		nested.Spec.DeletionPolicy = policy
		return []infrav1.NestedCluster{nested}
	}
	claim := func(retained string) []corev1.PersistentVolumeClaim {
		marks := map[string]string{owned.RetainedAnnotation: retained}
		return []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "etcd", Annotations: marks}}}
	}
	for name, c := range map[string]struct{ got, want string }{
		"under Delete":         {whatIsRetained(cluster("Delete"), part(""), claim("")), ""},
		"just set to Retain":   {whatIsRetained(cluster("Delete"), part("Retain"), nil), "nestedcluster/part"},
		"just set to Delete":   {whatIsRetained(cluster("Retain"), part("Delete"), nil), ""},
		"without its part":     {whatIsRetained(cluster("Retain"), nil, nil), "cluster/dev"},
		"of another provider":  {whatIsRetained(cluster(""), nil, nil), ""},
		"deleted and retained": {whatIsRetained(nil, nil, claim("true")), "persistentvolumeclaim/etcd"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
}

func TestAMissingRecordIsNoSignThatDataMayGo(t *testing.T) {
	for recorded, want := range map[string]bool{"Delete": false, "Retain": true, "": true} {
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{policyAnnotation: recorded}}}
		if got := retainsData(cluster); got != want {
			t.Errorf("a Cluster with %q: got %t, want %t", recorded, got, want)
		}
		claim := &corev1.PersistentVolumeClaim{}
		tenant.ID("dev").Mark(&claim.ObjectMeta, "data", "uid")
		claim.Annotations[tenant.ReclaimAnnotation] = recorded
		if got := askedPolicy(claim) == keepData; got != want {
			t.Errorf("a claim with %q: got %t, want %t", recorded, got, want)
		}
	}
}
