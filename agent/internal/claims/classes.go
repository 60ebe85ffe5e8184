package claims

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// harmlessMountOptions change only a mount's speed, its logging or its protocol's version.
var harmlessMountOptions = strings.Fields(`debug defaults rw discard nodiscard noatime nodiratime relatime lazytime async nouuid _netdev
	hard intr tcp noresvport vers nfsvers rsize wsize timeo retrans nconnect actimeo`)

// MirroredClass returns the tenant's view of a host class, without its parameters. It keeps what the tenant has added
// to the current one, which may be nil.
func MirroredClass(t translate.Tenant, host, current *storagev1.StorageClass) *storagev1.StorageClass {
	class := cmp.Or(current, &storagev1.StorageClass{}).DeepCopy()
	t.MirrorClass(&class.ObjectMeta, host.Name, defaultClassAnnotation, isDefaultClass(host))
	class.Provisioner, class.ReclaimPolicy = tenant.Domain, host.ReclaimPolicy
	class.VolumeBindingMode, class.AllowVolumeExpansion = host.VolumeBindingMode, host.AllowVolumeExpansion
	return class
}

func isDefaultClass(class *storagev1.StorageClass) bool {
	return class.Annotations[defaultClassAnnotation] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// className returns the class that a claim names, if any. As in Kubernetes, the old annotation goes before the field.
func className(of claim) *string {
	if name, found := of.Annotations[corev1.BetaStorageClassAnnotation]; found {
		return &name
	}
	return of.Spec.StorageClassName
}

// hostClassFor returns the host's class for which one of the tenant's stands, or for nil the host's default. It may return nil.
func hostClassFor(class *storagev1.StorageClass, onHost []*storagev1.StorageClass) *storagev1.StorageClass {
	var name string
	if class != nil {
		name = translate.HostClassName(class, class.Parameters)
	}
	// Of several defaults the host takes the newest, and of those the first by name.
	precedence := func(a, b *storagev1.StorageClass) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}
	for _, host := range slices.SortedFunc(slices.Values(onHost), precedence) {
		if host.Name == name || name == "" && isDefaultClass(host) {
			return host
		}
	}
	return nil
}

// differOnHost reports whether two of the tenant's classes exist, and stand for different ones of the host.
func differOnHost(a, b *storagev1.StorageClass, onHost []*storagev1.StorageClass) bool {
	return a != nil && b != nil && hostClassFor(a, onHost) != hostClassFor(b, onHost)
}

// retains reports whether a class, which may be nil, keeps its volumes.
func retains(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.ReclaimPolicy, "") == corev1.PersistentVolumeReclaimRetain
}

// firstPolicy returns the reclaim policy that a new volume gets from the tenant's class and the host's.
func firstPolicy(class, hostClass *storagev1.StorageClass) corev1.PersistentVolumeReclaimPolicy {
	if retains(class) || retains(hostClass) {
		return corev1.PersistentVolumeReclaimRetain
	}
	return corev1.PersistentVolumeReclaimDelete
}

// checkClass refuses a class that asks for something which may protect its data, unless the host's class gives the same.
// Either may be nil.
func checkClass(class, host *storagev1.StorageClass) error {
	if class == nil {
		return nil
	}
	owner := fmt.Sprintf("the StorageClass %q", class.Name)
	host = cmp.Or(host, &storagev1.StorageClass{})
	if err := translate.CheckParameters(owner, class.Parameters, host.Parameters); err != nil {
		return err
	}
	if err := checkMountOptions(owner, class.MountOptions, host.MountOptions); err != nil {
		return err
	}
	if !isWithin(host.AllowedTopologies, class.AllowedTopologies) {
		return translate.NotOnHost("allowedTopologies", owner)
	}
	return nil
}

func checkMountOptions(owner string, asked, given []string) error {
	// One entry may hold several.
	each := func(options []string) []string {
		return strings.FieldsFunc(strings.Join(options, ","), func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, option := range each(asked) {
		if name, _, _ := strings.Cut(option, "="); !slices.Contains(harmlessMountOptions, name) && !slices.Contains(each(given), option) {
			return translate.NotOnHost(fmt.Sprintf("%q in mountOptions", option), owner)
		}
	}
	return nil
}

// isWithin reports whether the outer terms allow every place that the inner ones do. No terms allow all.
func isWithin(inner, outer []corev1.TopologySelectorTerm) bool {
	implies := func(narrow, wide corev1.TopologySelectorTerm) bool {
		for _, asked := range wide.MatchLabelExpressions {
			if !slices.ContainsFunc(narrow.MatchLabelExpressions, func(given corev1.TopologySelectorLabelRequirement) bool {
				return given.Key == asked.Key && sets.New(asked.Values...).HasAll(given.Values...)
			}) {
				return false
			}
		}
		return true
	}
	escapes := func(narrow corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(outer, func(wide corev1.TopologySelectorTerm) bool { return implies(narrow, wide) })
	}
	return len(outer) == 0 || len(inner) > 0 && !slices.ContainsFunc(inner, escapes)
}
