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

// MemoryBounds returns what decides the memory limits of a tenant's parts, under the policy's ceiling.
func MemoryBounds(state State, plane *controlplanev1.NestedControlPlane, ceiling int64) workload.MemoryBounds {
	return newDecision(state, Observed{Plane: plane, MemoryCeiling: ceiling}).memoryBounds()
}

func (d *decision) memoryBounds() workload.MemoryBounds {
	if d.wasLarger() && d.seen.MemoryCeiling > 0 {
		// Under the ceiling its parts might never start again. So they keep what they had, and get no more.
		return workload.MemoryBounds{Data: min(d.size().Data, d.DefaultQuota)}
	}
	return workload.MemoryBounds{Data: d.size().Data, Ceiling: d.seen.MemoryCeiling}
}

// wasLarger reports whether the default quota has been raised for data that may be there already.
func (d *decision) wasLarger() bool { return d.DefaultQuota > workload.DefaultDataSize }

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
	case !d.wasLarger():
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
