// Package etcd describes a tenant's etcd: its volume, its Service and its StatefulSet.
package etcd

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	metricsPort = 2381
	volumeName  = "data"
	dataPath    = "/var/lib/etcd"
)

// A member reads ClusterStateKey from the StateSecret each time it starts. Once that says
// ExistingCluster, a member with an empty volume refuses to start rather than serve an empty cluster.
const (
	ClusterStateKey = "etcd-cluster-state"
	NewCluster      = "new"
	ExistingCluster = "existing"
)

// StateSecret names the Secret that records what a control plane must remember.
func StateSecret(cluster tenant.Cluster) string { return cluster.Name + "-state" }

// ClientURL is where the API server reaches etcd.
func ClientURL(cluster tenant.Cluster) string {
	return fmt.Sprintf("https://%s:%d", cluster.ServiceHost(tenant.Etcd), tenant.EtcdPort)
}

// Service gives each member a stable name.
func Service(set owned.Set) *corev1.Service {
	service := workload.Service(set, tenant.Etcd, workload.Port("client", tenant.EtcdPort, tenant.EtcdPort), workload.Port("peer", tenant.EtcdPeerPort, tenant.EtcdPeerPort))
	service.Spec.ClusterIP = corev1.ClusterIPNone
	service.Spec.PublishNotReadyAddresses = true
	return service
}

// Claim is the volume of the first member. The controller makes it ahead of the StatefulSet, so that it
// goes with the control plane and not with the StatefulSet.
func Claim(set owned.Set, storage controlplanev1.Storage) *corev1.PersistentVolumeClaim {
	size := resource.MustParse("4Gi")
	if storage.Size != nil {
		size = *storage.Size
	}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: set.Meta(volumeName + "-" + set.Cluster.ObjectName(tenant.Etcd) + "-0"),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	}
	if storage.StorageClassName != "" {
		claim.Spec.StorageClassName = &storage.StorageClassName
	}
	return claim
}

// StatefulSet runs the members.
func StatefulSet(set owned.Set, settings controlplanev1.NestedControlPlaneSettings, authorities certs.Authorities) *appsv1.StatefulSet {
	name := set.Cluster.ObjectName(tenant.Etcd)
	pod := workload.Pod{
		Component: tenant.Etcd,
		Container: workload.Probed(container(set.Cluster, settings), corev1.URISchemeHTTP, metricsPort, "/readyz", "/livez"),
		Files:     certs.Files(set.Cluster, certs.EtcdMember),
		Inputs:    []string{authorities.Trust(certs.EtcdCA)},
	}
	return &appsv1.StatefulSet{
		ObjectMeta: set.Meta(name),
		Spec: appsv1.StatefulSetSpec{
			Replicas:            new(int32(1)),
			ServiceName:         name,
			PodManagementPolicy: appsv1.ParallelPodManagement,
			Selector:            &metav1.LabelSelector{MatchLabels: set.Cluster.Selector(tenant.Etcd)},
			Template:            pod.Template(set, settings),
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: volumeName, Labels: set.Labels()},
				Spec:       Claim(set, settings.Etcd.Storage).Spec,
			}},
		},
	}
}

func container(cluster tenant.Cluster, settings controlplanev1.NestedControlPlaneSettings) corev1.Container {
	self := "https://$(POD_NAME)." + cluster.ServiceHost(tenant.Etcd)
	return corev1.Container{
		Image:   workload.Image(settings, "etcd", version.EtcdImageTag),
		Command: []string{"/usr/local/bin/etcd"},
		Args: workload.Args(map[string]string{
			"name":                        "$(POD_NAME)",
			"data-dir":                    dataPath + "/data",
			"listen-client-urls":          fmt.Sprintf("https://0.0.0.0:%d", tenant.EtcdPort),
			"listen-peer-urls":            fmt.Sprintf("https://0.0.0.0:%d", tenant.EtcdPeerPort),
			"listen-metrics-urls":         fmt.Sprintf("http://0.0.0.0:%d", metricsPort),
			"advertise-client-urls":       fmt.Sprintf("%s:%d", self, tenant.EtcdPort),
			"initial-advertise-peer-urls": fmt.Sprintf("%s:%d", self, tenant.EtcdPeerPort),
			"initial-cluster":             fmt.Sprintf("$(POD_NAME)=%s:%d", self, tenant.EtcdPeerPort),
			"initial-cluster-state":       "$(CLUSTER_STATE)",
			"initial-cluster-token":       string(cluster.ID()),
			"client-cert-auth":            "true",
			"cert-file":                   certs.EtcdMember.CertPath(),
			"key-file":                    certs.EtcdMember.KeyPath(),
			"trusted-ca-file":             certs.EtcdCA.TrustPath(),
			"peer-client-cert-auth":       "true",
			"peer-cert-file":              certs.EtcdMember.CertPath(),
			"peer-key-file":               certs.EtcdMember.KeyPath(),
			"peer-trusted-ca-file":        certs.EtcdCA.TrustPath(),
			"enable-grpc-gateway":         "false",
			"log-level":                   "warn",
			// The API server serves consistent lists from its cache only with frequent progress notices.
			"watch-progress-notify-interval": "5s",
		}, nil),
		Env: []corev1.EnvVar{
			workload.FieldEnv("POD_NAME", "metadata.name"),
			{Name: "CLUSTER_STATE", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: StateSecret(cluster)}, Key: ClusterStateKey,
			}}},
		},
		Resources:    workload.Resources(settings.Etcd.Resources, "20m", "48Mi"),
		VolumeMounts: []corev1.VolumeMount{{Name: volumeName, MountPath: dataPath}},
	}
}
