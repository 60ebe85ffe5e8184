package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
)

func TestCreatePutsEachFlagIntoItsField(t *testing.T) {
	const gateway = "--expose Gateway --hostname dev.test --gateway "
	for _, test := range []struct{ flags, kind, field, want string }{
		{"", "Cluster", "metadata.namespace", "team"},
		{"-n other", "NestedCluster", "metadata.namespace", "other"},
		{"", "NestedControlPlane", "spec.version", version.Kubernetes},
		{"", "NestedCluster", "spec.expose.type", "<nil>"},
		{"--labels team=shop", "Cluster", "metadata.labels", "map[team:shop]"},
		{"--ephemeral", "NestedControlPlane", "spec.etcd.storage.type", "Ephemeral"},
		{"--size large", "NestedControlPlane", "spec.apiServer.resources.requests.memory", "4Gi"},
		{"--size Medium", "NestedControlPlane", "spec.etcd.resources.requests.memory", "256Mi"},
		{"--expires-after 2h", "NestedCluster", "spec.lifecycle", "map[deleteAfterSeconds:7200]"},
		{"--sleep-after 1m", "NestedCluster", "spec.lifecycle", "map[sleepAfterIdleSeconds:60]"},
		{"--nodes Dedicated", "NestedCluster", "spec.expose.type", "LoadBalancer"},
		{"--nodes Dedicated --expose NodePort", "NestedCluster", "spec.expose.type", "NodePort"},
		{gateway + "public", "NestedCluster", "spec.expose.parentRef", "map[name:public]"},
		{gateway + "infra/public", "NestedCluster", "spec.expose.parentRef", "map[name:public namespace:infra]"},
	} {
		out, err := run(t, "create dev --dry-run -o yaml --kubernetes-version "+version.Kubernetes+" "+test.flags)
		objects, decodeErr := manifest.Decode("the output", []byte(out))
		i := slices.IndexFunc(objects, func(object manifest.Object) bool { return object.GetKind() == test.kind })
		if err := errors.Join(err, decodeErr); err != nil || i < 0 {
			t.Fatalf("%s: got %v and\n%s", test.flags, err, out)
		}
		if got, _, _ := unstructured.NestedFieldNoCopy(objects[i].Object, strings.Split(test.field, ".")...); fmt.Sprint(got) != test.want {
			t.Errorf("%s: %s is %v, want %s", test.flags, test.field, got, test.want)
		}
	}
}

func TestCreateGoesOnOnlyWithAClusterOfTheSameFlags(t *testing.T) {
	noted := func(flags string) map[string]string { return map[string]string{flagsAnnotation: flags} }
	for want, existing := range map[string]metav1.ObjectMeta{
		"<nil>":                      {Annotations: noted("--ephemeral=true")},
		"other flags (--size=Large)": {Annotations: noted("--size=Large")},
		"other flags (none)":         {Annotations: noted("")},
		"exists already in":          {},
		"is being deleted":           {Annotations: noted("--ephemeral=true"), DeletionTimestamp: &metav1.Time{}},
	} {
		if got := fmt.Sprint(refuseAnother(&clusterv1.Cluster{ObjectMeta: existing}, "--ephemeral=true")); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
