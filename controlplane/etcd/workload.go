// Package etcd describes a tenant's etcd, plans changes of its membership, and keeps it small.
package etcd

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	// MaxMembers is the most that a spec can ask for.
	MaxMembers  = 5
	metricsPort = 2381
	// VolumeName is a member's volume.
	VolumeName = "data"
	// VolumePath is where it is mounted.
	VolumePath = "/var/lib/etcd"
	// DataDir holds the database.
	DataDir = VolumePath + "/data"
)

// A member reads these keys of the StateSecret each time it starts, and heeds them only on an empty volume.
const (
	// ClusterStateKey is ExistingCluster once etcd has served. From then on no member starts an empty cluster.
	ClusterStateKey = "etcd-cluster-state"
	NewCluster      = "new"
	ExistingCluster = "existing"
	// PeersKey lists every member only while one joins. At other times none can come back without its data.
	PeersKey = "etcd-peers"
)

// StateSecret names the Secret that records what a control plane must remember.
func StateSecret(cluster tenant.Cluster) string { return cluster.Name + "-state" }

// ClientAddress never leads to a learner.
func ClientAddress(cluster tenant.Cluster) string {
	return net.JoinHostPort(cluster.ServiceHost(tenant.EtcdClients), strconv.Itoa(tenant.EtcdPort))
}

// PodName names a member and its pod.
func PodName(cluster tenant.Cluster, ordinal int) string {
	return fmt.Sprint(cluster.ObjectName(tenant.Etcd), "-", ordinal)
}

func peerURL(cluster tenant.Cluster, ordinal int) string {
	return fmt.Sprintf("https://%s.%s:%d", PodName(cluster, ordinal), cluster.ServiceHost(tenant.Etcd), tenant.EtcdPeerPort)
}

// Peers returns the value of PeersKey for these members.
func Peers(cluster tenant.Cluster, ordinals ...int) string {
	var peers []string
	for _, ordinal := range ordinals {
		peers = append(peers, PodName(cluster, ordinal)+"="+peerURL(cluster, ordinal))
	}
	return strings.Join(peers, ",")
}

// Services give each member a stable name, and clients one address.
func Services(set owned.Set) (peers, clients *corev1.Service) {
	port := workload.Port("client", tenant.EtcdPort, tenant.EtcdPort)
	peers = workload.Service(set, tenant.Etcd, port, workload.Port("peer", tenant.EtcdPeerPort, tenant.EtcdPeerPort))
	peers.Spec.ClusterIP, peers.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	clients = workload.Service(set, tenant.Etcd, port)
	clients.Name = set.Cluster.ObjectName(tenant.EtcdClients)
	return peers, clients
}

// Size is how large a tenant may be, in bytes.
type Size struct {
	// Quota is the size of the database at which etcd refuses writes.
	Quota int64
	// Data is the size for which the control plane gets memory. It is at least the quota.
	Data int64
}

// logEntries is how many of the last writes a member keeps in memory, and reads again when it starts. Each can take over a
// mebibyte, whatever the database holds.
func (s Size) logEntries() string { return strconv.FormatInt(min(s.Data>>20, 5000), 10) }

// ClaimName is the name of a member's volume.
func ClaimName(cluster tenant.Cluster, ordinal int) string {
	return VolumeName + "-" + PodName(cluster, ordinal)
}

// Claim is that volume. The controller makes it ahead of the StatefulSet, so that it does not go with the StatefulSet.
func Claim(set owned.Set, storage controlplanev1.Storage, ordinal int) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: set.Meta(ClaimName(set.Cluster, ordinal)),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: storage.SizeOrDefault()}},
		},
	}
	if storage.StorageClassName != "" {
		claim.Spec.StorageClassName = &storage.StorageClassName
	}
	return claim
}

// StatefulSet runs this many members of the image with this tag.
func StatefulSet(
	set owned.Set, settings controlplanev1.NestedControlPlaneSettings, authorities certs.Authorities, tag string, pods int32, size Size,
) *appsv1.StatefulSet {
	name := set.Cluster.ObjectName(tenant.Etcd)
	sized := workload.Sized(container(set.Cluster, settings, tag, size), settings.Etcd.Resources, "20m", "48Mi")
	pod := workload.Pod{
		Component: tenant.Etcd,
		Container: workload.Probed(sized, corev1.URISchemeHTTP, metricsPort, "/readyz", "/livez"),
		Files:     certs.Files(set.Cluster, certs.EtcdMember),
		Inputs:    []string{authorities.Trust(certs.EtcdCA)},
	}
	members := &appsv1.StatefulSet{ObjectMeta: set.Meta(name), Spec: appsv1.StatefulSetSpec{
		Replicas:            &pods,
		ServiceName:         name,
		PodManagementPolicy: appsv1.ParallelPodManagement,
		Selector:            &metav1.LabelSelector{MatchLabels: set.Cluster.Selector(tenant.Etcd)},
		Template:            pod.Template(set, settings),
	}}
	members.Spec.Template.Annotations[workload.VersionAnnotation] = tag
	if storage := settings.Etcd.Storage; storage.Type == controlplanev1.EphemeralStorage {
		members.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType // A new pod would have no data.
		scratch := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(storage.SizeOrDefault())}}
		volumes := &members.Spec.Template.Spec.Volumes
		*volumes = append(*volumes, corev1.Volume{Name: VolumeName, VolumeSource: scratch})
	} else {
		members.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: VolumeName, Labels: set.Labels()}, Spec: Claim(set, storage, 0).Spec,
		}}
	}
	return members
}

// RestoreContainer makes a snapshot into the database of a cluster of one.
func RestoreContainer(
	cluster tenant.Cluster, settings controlplanev1.NestedControlPlaneSettings, tag, snapshot, into string, bump int64,
) corev1.Container {
	return corev1.Container{
		Name: "etcdutl", Image: workload.Image(settings, "etcd", tag),
		Command: []string{"/usr/local/bin/etcdutl", "snapshot", "restore", snapshot},
		Args: workload.Args(map[string]string{
			"data-dir":                    into,
			"name":                        PodName(cluster, 0),
			"initial-cluster":             Peers(cluster, 0),
			"initial-advertise-peer-urls": peerURL(cluster, 0),
			"initial-cluster-token":       string(cluster.ID()),
			// Otherwise a running controller would take the old data for the latest that it has seen, and never list again.
			"bump-revision":  strconv.FormatInt(bump, 10),
			"mark-compacted": "true",
		}, nil),
	}
}

func container(cluster tenant.Cluster, settings controlplanev1.NestedControlPlaneSettings, tag string, size Size) corev1.Container {
	self := "https://$(POD_NAME)." + cluster.ServiceHost(tenant.Etcd)
	fromState := func(name, key string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: StateSecret(cluster)}, Key: key,
		}}}
	}
	return corev1.Container{
		Image:   workload.Image(settings, "etcd", tag),
		Command: []string{"/usr/local/bin/etcd"},
		Args: workload.Args(map[string]string{
			"name":                        "$(POD_NAME)",
			"data-dir":                    DataDir,
			"quota-backend-bytes":         strconv.FormatInt(size.Quota, 10),
			"snapshot-catchup-entries":    size.logEntries(),
			"listen-client-urls":          fmt.Sprintf("https://0.0.0.0:%d", tenant.EtcdPort),
			"listen-peer-urls":            fmt.Sprintf("https://0.0.0.0:%d", tenant.EtcdPeerPort),
			"listen-metrics-urls":         fmt.Sprintf("http://0.0.0.0:%d", metricsPort),
			"advertise-client-urls":       fmt.Sprintf("%s:%d", self, tenant.EtcdPort),
			"initial-advertise-peer-urls": fmt.Sprintf("%s:%d", self, tenant.EtcdPeerPort),
			"initial-cluster":             "$(PEERS)",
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
			// This keeps a quiet watch ahead of compaction. Each notice wakes the API server once for every kind.
			"watch-progress-notify-interval": "2m",
			// A write is safe once it is in the log, so an idle member need not wake ten times a second for this.
			"backend-batch-interval": "1s",
			// Most of an idle member's CPU time goes on waking for this tick. etcd allows no timeout under five of them.
			"heartbeat-interval": "250",
			"election-timeout":   "1250",
		}, nil),
		Env: []corev1.EnvVar{
			workload.FieldEnv("POD_NAME", "metadata.name"), fromState("CLUSTER_STATE", ClusterStateKey), fromState("PEERS", PeersKey),
			// etcd 3.6 calls this flag deprecated. A version that has dropped it only warns of the variable.
			{Name: "ETCD_SNAPSHOT_COUNT", Value: size.logEntries()},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: VolumeName, MountPath: VolumePath}},
	}
}
