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
	data := state.size(plane.Spec, ceiling).Data
	if state.wasLarger() && ceiling > 0 {
		// Under the ceiling its parts might never start again. So they keep what they had, and get no more.
		return workload.MemoryBounds{Data: min(data, state.DefaultQuota)}
	}
	return workload.MemoryBounds{Data: data, Ceiling: ceiling}
}

// wasLarger reports whether the default quota has been raised for data that may be there already.
func (s State) wasLarger() bool { return s.DefaultQuota > workload.DefaultDataSize }

// size bounds the tenant's data, and with that the memory of every part that keeps it in a cache.
func (s State) size(spec controlplanev1.NestedControlPlaneSpec, ceiling int64) etcd.Size {
	// Defragmenting makes a second copy on the volume.
	room := min(new(spec.Etcd.Storage.SizeOrDefault()).Value()/2, largestDefaultQuota)
	usual := min(room, s.DefaultQuota)
	quota := usual
	switch {
	case spec.Etcd.Quota != nil:
		quota = spec.Etcd.Quota.Value()
	case spec.Etcd.Storage.Size != nil:
		quota = room
	case !s.wasLarger():
		quota = min(usual, max(smallestDefaultQuota, min(
			workload.DataThatFits(tenant.Etcd, spec.Etcd.Resources, ceiling),
			workload.DataThatFits(tenant.APIServer, spec.APIServer.Resources, ceiling),
			workload.DataThatFits(tenant.ControllerManager, spec.ControllerManager.Resources, ceiling),
		)))
	}
	// A lower quota makes the stored data no smaller, and the API server must run for anything to be deleted.
	return etcd.Size{Quota: quota, Data: max(quota, usual)}
}

// makeRoomFor lets a backup of a larger cluster work once it is restored.
func (s *State) makeRoomFor(snapshotBytes int64) {
	const mebibyte = 1 << 20
	s.DefaultQuota = max(s.DefaultQuota, snapshotBytes/mebibyte*3/2*mebibyte)
}
