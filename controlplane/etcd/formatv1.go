package etcd

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
)

// VersionOf returns the tag of etcd in a pod or a pod template. Format v1 had only one, and did not name it.
func VersionOf(pod metav1.ObjectMeta) string {
	return cmp.Or(pod.Annotations[workload.VersionAnnotation], version.OldestEtcd)
}
