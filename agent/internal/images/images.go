// Package images keeps a pod from running an image that is in a node's cache only because someone else has pulled it
// with their login. It is pure.
package images

import (
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

const (
	// WaitingReason is for a pod whose image is not yet known to be preloaded.
	WaitingReason = "WaitingForImage"
	// ListDelay is how long a kubelet takes to list a new image: it looks every 30 seconds, and reports every 10.
	ListDelay = 45 * time.Second
	// With verifiedLabel the host's admin says that a node's cache needs no guard.
	verifiedLabel = tenant.Domain + "/verifies-image-pulls"
)

// From this version on, the kubelet's feature KubeletEnsureSecretPulledImages is on by default.
var verifyingKubelet = version.MajorMinor(1, 35)

// verifies reports whether a node's kubelet asks for the login itself.
func verifies(node *corev1.Node) bool {
	kubelet, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
	return node.Labels[verifiedLabel] == "true" || err == nil && kubelet.AtLeast(verifyingKubelet)
}

// Listed returns what Policy needs of a node's images, with their names in full.
func Listed(node *corev1.Node) (listed []corev1.ContainerImage) {
	if verifies(node) {
		return nil
	}
	for _, image := range node.Status.Images {
		var names []string
		for _, reference := range image.Names {
			names = append(names, fullName(reference))
		}
		listed = append(listed, corev1.ContainerImage{Names: names})
	}
	return listed
}

func fullName(image string) string {
	if reference, err := name.ParseReference(image); err == nil {
		return reference.Name()
	}
	return image
}

// Policy returns the pull policy that an image must have on these nodes, whose images have been through Listed.
// Always makes the registry check the pod's login. Only an image that is known to be preloaded does without it, since
// a node lists its images late, and only the largest. Age is that of the request for the image.
func Policy(nodes []*corev1.Node, image string, asked corev1.PullPolicy, age time.Duration) (corev1.PullPolicy, error) {
	trusting := slices.DeleteFunc(slices.Clone(nodes), verifies)
	if asked == corev1.PullAlways || len(nodes) > 0 && len(trusting) == 0 {
		return asked, nil
	}
	full, isListed := fullName(image), false
	for _, node := range trusting {
		for _, listed := range node.Status.Images {
			if !slices.Contains(listed.Names, full) {
				continue
			}
			if wasPulled(listed, full) {
				return corev1.PullAlways, nil
			}
			isListed = true
		}
	}
	switch {
	case isListed:
		return asked, nil
	case asked == corev1.PullNever:
		return "", syncerror.New(WaitingReason,
			"the pull policy is Never, and no node lists the image %q; load it into a node, or use IfNotPresent", image)
	case age < ListDelay && slices.ContainsFunc(trusting, takesLoadedImages):
		return "", syncerror.New(WaitingReason,
			"waiting up to %s for a node to list the image %q, in case it has just been loaded", ListDelay, image)
	}
	return corev1.PullAlways, nil
}

// wasPulled goes by the digest in the image's own repository, which a runtime records at a pull and not at an import.
func wasPulled(listed corev1.ContainerImage, full string) bool {
	prefix := tenant.Repository(full) + "@"
	return slices.ContainsFunc(listed.Names, func(other string) bool { return strings.HasPrefix(other, prefix) })
}

// takesLoadedImages is true of a node of kind, and of one outside a cloud that has images and has pulled none.
func takesLoadedImages(node *corev1.Node) bool {
	hasPulled := slices.ContainsFunc(node.Status.Images, func(listed corev1.ContainerImage) bool {
		return slices.ContainsFunc(listed.Names, func(full string) bool { return !strings.Contains(full, "@") && wasPulled(listed, full) })
	})
	return strings.HasPrefix(node.Spec.ProviderID, "kind://") || len(node.Status.Images) > 0 && !hasPulled && node.Spec.ProviderID == ""
}
