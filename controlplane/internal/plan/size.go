package plan

import (
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	largestDefaultQuota = 8 << 30
	// A small memory limit lowers the default quota no further than this.
	smallestDefaultQuota = 64 << 20
)

// DataSize returns how many bytes of data the parts of a tenant need memory for.
func DataSize(state State, plane *controlplanev1.NestedControlPlane) int64 {
	return newDecision(state, Observed{Plane: plane}).size().Data
}

// size bounds the tenant's data, and with that the memory of every part that keeps it in a cache.
func (d *decision) size() etcd.Size {
	// Defragmenting makes a second copy on the volume.
	room := min(new(d.spec.Etcd.Storage.SizeOrDefault()).Value()/2, largestDefaultQuota)
	usual := min(room, d.DefaultQuota)
	quota := usual
	switch {
	case d.spec.Etcd.Quota != nil:
		quota = d.spec.Etcd.Quota.Value()
	case d.spec.Etcd.Storage.Size != nil:
		quota = room
	case d.DefaultQuota <= workload.DefaultDataSize: // One that has been raised is for data that is there already.
		quota = min(usual, max(smallestDefaultQuota, min(
			workload.DataThatFits(tenant.Etcd, d.spec.Etcd.Resources, d.seen.MemoryCeiling),
			workload.DataThatFits(tenant.APIServer, d.spec.APIServer.Resources, d.seen.MemoryCeiling),
			workload.DataThatFits(tenant.ControllerManager, d.spec.ControllerManager.Resources, d.seen.MemoryCeiling),
		)))
	}
	// A lower quota makes the stored data no smaller, and the API server must run for anything to be deleted.
	return etcd.Size{Quota: quota, Data: max(quota, usual)}
}

// makeRoomFor lets a backup of a larger cluster work once it is restored.
func (d *decision) makeRoomFor(snapshotBytes int64) {
	const mebibyte = 1 << 20
	d.DefaultQuota = max(d.DefaultQuota, snapshotBytes/mebibyte*3/2*mebibyte)
}
