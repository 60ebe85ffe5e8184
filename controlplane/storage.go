package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (s *scope) ensureEtcd(ctx context.Context) error {
	if !s.certified {
		return errNoCertificates
	}
	claim := etcd.Claim(s.Set, s.plane.Spec.Etcd.Storage)
	found, err := s.Load(ctx, claim)
	dataVolume := s.state.get(etcdVolumeKey)
	if err == nil && !found && dataVolume == "" {
		err = s.Save(ctx, claim)
	}
	if err != nil {
		return err
	}
	members := etcd.StatefulSet(s.Set, s.settings, s.authorities)
	if err := s.Apply(ctx, etcd.Service(s.Set), members); err != nil {
		return err
	}
	switch {
	case members.Status.ReadyReplicas > 0 && claim.UID != "":
		// Only now may an API server write: from here on, etcd will not start on an empty volume.
		err := s.remember(ctx, map[string]string{etcd.ClusterStateKey: etcd.ExistingCluster, etcdVolumeKey: string(claim.UID)})
		s.etcdReady = err == nil
		return err
	case dataVolume != "" && dataVolume != string(claim.UID):
		return report.Waiting("VolumeLost", "the PersistentVolumeClaim %q that held the tenant's data is gone, and etcd will not start empty; restore the volume or a backup", claim.Name)
	case claim.Status.Phase != corev1.ClaimBound:
		if err := s.whyUnbound(ctx, claim); err != nil {
			return err
		}
	}
	return workload.WhyNotReady(ctx, s.Set, tenant.Etcd, members)
}

func (s *scope) whyUnbound(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.StorageClassName == nil {
		return report.Waiting("NoStorageClass", "etcd has no volume, because the host has no default StorageClass; mark one as the default, or create the cluster with spec.etcd.storage.storageClassName")
	}
	if warning := workload.LastWarning(ctx, s.Live, claim); warning != "" {
		return report.Waiting("VolumeUnavailable", "etcd has no volume: %s", warning)
	}
	return nil
}
