package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/tenant"
)

func TestTheQuotaBoundsANewTenantAndLeavesRoomForALargerOne(t *testing.T) {
	const mi, limited = 1 << 20, "apiServer: {resources: {limits: {memory: 1Gi}}}"
	fresh := NewState(tenant.Cluster{}, &controlplanev1.NestedControlPlane{}, EtcdState{})
	lost := NewState(tenant.Cluster{}, &controlplanev1.NestedControlPlane{}, EtcdState{HasServed: true})
	earlier, err := ParseState("state", []byte(`{"format": 2}`))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		state               State
		spec                string
		backup, quota, data int64
	}{
		"new":                     {fresh, "", 0, 256, 256},
		"with a volume's size":    {fresh, "etcd: {storage: {size: 8Gi}}", 0, 4096, 4096},
		"with a huge volume":      {fresh, "etcd: {storage: {size: 100Gi}}", 0, 8192, 8192},
		"with a high quota":       {fresh, "etcd: {quota: 1Gi}, " + limited, 0, 1024, 1024},
		"with a low quota":        {fresh, "etcd: {quota: 16Mi}", 0, 16, 256},
		"with a memory limit":     {fresh, limited, 0, 128, 256},
		"with a tiny limit":       {fresh, "controllerManager: {resources: {limits: {memory: 50Mi}}}", 0, 64, 256},
		"from a small backup":     {fresh, "", 100, 256, 256},
		"from a large backup":     {fresh, "", 400, 600, 600},
		"from one past the room":  {fresh, "", 1800, 2048, 2048},
		"of format 2":             {earlier, limited, 0, 2048, 2048},
		"of format 2, made lower": {earlier, "etcd: {quota: 256Mi}", 0, 256, 2048},
		"without its state":       {lost, "", 0, 2048, 2048},
	} {
		plane := &controlplanev1.NestedControlPlane{}
		if err := yaml.UnmarshalStrict([]byte("{"+c.spec+"}"), &plane.Spec); err != nil {
			t.Fatal(err)
		}
		c.state.makeRoomFor(c.backup * mi)
		if got := c.state.size(plane.Spec, 0); got != (etcd.Size{Quota: c.quota * mi, Data: c.data * mi}) {
			t.Errorf("%s: got a quota of %d MiB and memory for %d, want %d and %d", name, got.Quota/mi, got.Data/mi, c.quota, c.data)
		}
	}
}

func TestAPolicysMemoryCeilingLowersTheDefaultQuota(t *testing.T) {
	plane := &controlplanev1.NestedControlPlane{}
	for ceiling, want := range map[int64]int64{0: 256, 4096: 256, 1024: 128, 300: 64} {
		if got := NewState(tenant.Cluster{}, plane, EtcdState{}).size(plane.Spec, ceiling<<20).Quota >> 20; got != want {
			t.Errorf("under a ceiling of %d MiB: got a quota of %d MiB, want %d", ceiling, got, want)
		}
	}
}

func TestATenantThatWasLargerGoesOnUnderACeiling(t *testing.T) {
	const ceiling = 1 << 30
	plane := &controlplanev1.NestedControlPlane{}
	for defaultQuota, want := range map[int64]int64{256 << 20: ceiling, 600 << 20: 0, formerQuota: 0} {
		got := MemoryBounds(State{DefaultQuota: defaultQuota}, plane, ceiling)
		if got.Ceiling != want || got.Data != min(defaultQuota, 2<<30) {
			t.Errorf("with a default quota of %d MiB: got %+v, want that much data and the ceiling %d", defaultQuota>>20, got, want)
		}
	}
	plane.Spec.Etcd.Quota = new(resource.MustParse("2Gi"))
	if got := MemoryBounds(State{DefaultQuota: 600 << 20}, plane, ceiling); got.Data != 600<<20 {
		t.Errorf("a higher quota in the spec has raised the limits: %+v", got)
	}
}
