package tenantnode

import corev1 "k8s.io/api/core/v1"

// isOfFormatV1 reports whether a node lacks one of the records of what came from the host. Format v1 had none, and undid each of
// the tenant's changes, so nothing on such a node is the tenant's. The node's next sync writes the record.
func isOfFormatV1(node *corev1.Node, record string) bool {
	_, found := node.Annotations[record]
	return !found
}
