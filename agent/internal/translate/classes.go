package translate

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

const (
	defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"
	// HostClassParameter names the host's class for which one of the tenant's own stands.
	HostClassParameter = "hostClass"
	// mirroredAnnotation has a mirror's name, which tells it from a copy that the tenant has made under another.
	mirroredAnnotation = tenant.Domain + "/host-class"
	// HostDefaultAnnotation has the host's last word on whether a class is the default.
	HostDefaultAnnotation = tenant.Domain + "/host-default"
)

var (
	// harmlessParameter matches those that choose a disk's kind, speed, format or tags, or the driver's own login.
	harmlessParameter = regexp.MustCompile(`(?i)^(` + HostClassParameter + `|type|skuname|storageaccounttype|kind|tier|cachingmode|` +
		`(csi\.storage\.k8s\.io/)?fstype|blocksize|inodesize|bytesperinode|numberofinodes|imageformat|imagefeatures|blockexpress|` +
		`.*(iops|throughput|mbps).*|tags|labels|tagspecification.*|incremental|snapshot-type|force-create|` +
		`csi\.storage\.k8s\.io/(provisioner|controller-publish|controller-expand|node-expand|snapshotter(-list)?)-secret-name(space)?)$`)
	asksForEncryption = regexp.MustCompile(`(?i)(^|[^a-z])encrypt|^(px/)?secure$`)
	// harmlessMountOptions change only a mount's speed, its logging or its protocol's version.
	harmlessMountOptions = strings.Fields(`debug defaults rw discard nodiscard noatime nodiratime relatime lazytime async nouuid _netdev
		hard intr tcp noresvport vers nfsvers rsize wsize timeo retrans nconnect actimeo`)
)

// IsMirroredClass reports whether the agent has made one of the tenant's classes.
func IsMirroredClass(class metav1.Object) bool {
	return class.GetLabels()[tenant.Label] != "" && cmp.Or(class.GetAnnotations()[mirroredAnnotation], class.GetName()) == class.GetName()
}

// HostClassName names the host's class for which one of the tenant's stands. It is empty for the host's default.
func HostClassName(class metav1.Object, parameters map[string]string) string {
	if IsMirroredClass(class) {
		return class.GetName()
	}
	return cmp.Or(parameters[HostClassParameter], class.GetAnnotations()[mirroredAnnotation])
}

// HostClass returns the host's class for which one of the tenant's stands, or for nil the host's default. It may return nil.
func HostClass(class *storagev1.StorageClass, onHost []*storagev1.StorageClass) *storagev1.StorageClass {
	var name string
	if class != nil {
		name = HostClassName(class, class.Parameters)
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

func isDefaultClass(class *storagev1.StorageClass) bool {
	return class.Annotations[defaultClassAnnotation] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// Retains reports whether a class, which may be nil, keeps its volumes.
func Retains(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.ReclaimPolicy, "") == corev1.PersistentVolumeReclaimRetain
}

// FirstPolicy returns the reclaim policy that a new volume gets from the tenant's class and the host's.
func FirstPolicy(class, hostClass *storagev1.StorageClass) corev1.PersistentVolumeReclaimPolicy {
	if Retains(class) || Retains(hostClass) {
		return corev1.PersistentVolumeReclaimRetain
	}
	return corev1.PersistentVolumeReclaimDelete
}

// checkClass refuses a class that asks for something which may protect its data, unless the host's class gives the same.
func checkClass(class, host *storagev1.StorageClass) error {
	owner := fmt.Sprintf("the StorageClass %q", class.Name)
	host = cmp.Or(host, &storagev1.StorageClass{})
	if err := CheckParameters(owner, class.Parameters, host.Parameters); err != nil {
		return err
	}
	if err := checkMountOptions(owner, class.MountOptions, host.MountOptions); err != nil {
		return err
	}
	if !isWithin(host.AllowedTopologies, class.AllowedTopologies) {
		return notOnHost("allowedTopologies", owner)
	}
	return nil
}

func notOnHost(field, owner string) error {
	return &Refusal{field + " of " + owner, "the host's class does not give the same, and the data could be less safe without it; " +
		"remove it, or use a class of the host that has it"}
}

// CheckParameters refuses a parameter of a class that may protect data, unless the host's class gives the same.
func CheckParameters(owner string, asked, given map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(asked)) {
		value := asked[key]
		declines := value == "" || asksForEncryption.MatchString(key) && strings.EqualFold(value, "false") ||
			key == "replication-type" && value == "none"
		if !declines && !harmlessParameter.MatchString(key) && given[key] != value {
			return notOnHost("parameters."+key, owner)
		}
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
			return notOnHost(fmt.Sprintf("%q in mountOptions", option), owner)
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

// StorageClass returns the tenant's view of a host class, without its parameters. It keeps what the tenant has added
// to the current one, which may be nil.
func (t Tenant) StorageClass(host, current *storagev1.StorageClass) *storagev1.StorageClass {
	class := cmp.Or(current, &storagev1.StorageClass{}).DeepCopy()
	t.MirrorClass(&class.ObjectMeta, host.Name, defaultClassAnnotation, isDefaultClass(host))
	class.Provisioner, class.ReclaimPolicy = tenant.Domain, host.ReclaimPolicy
	class.VolumeBindingMode, class.AllowVolumeExpansion = host.VolumeBindingMode, host.AllowVolumeExpansion
	return class
}

// MirrorClass leaves the tenant's own choice of a default class alone, until the host changes its own.
func (t Tenant) MirrorClass(class *metav1.ObjectMeta, name, defaultAnnotation string, isDefault bool) {
	class.Name = name
	metav1.SetMetaDataLabel(class, tenant.Label, string(t.ID))
	metav1.SetMetaDataAnnotation(class, mirroredAnnotation, name)
	if RecordChange(class, HostDefaultAnnotation, strconv.FormatBool(isDefault)) {
		delete(class.Annotations, defaultAnnotation)
		if isDefault {
			class.Annotations[defaultAnnotation] = "true"
		}
	}
}

// RecordChange notes one of the host's values on a mirror, and reports whether it is new.
func RecordChange(mirror *metav1.ObjectMeta, annotation, value string) bool {
	changed := mirror.Annotations[annotation] != value
	metav1.SetMetaDataAnnotation(mirror, annotation, value)
	return changed
}
