package translate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

const (
	// HostClassParameter names the host's class for which one of the tenant's own stands.
	HostClassParameter = "hostClass"
	// mirroredAnnotation has a mirror's name, which tells it from a copy that the tenant has made under another.
	mirroredAnnotation = tenant.Domain + "/host-class"
	// HostDefaultAnnotation records whether the class was the host's default when it was last mirrored.
	HostDefaultAnnotation = tenant.Domain + "/host-default"
)

var (
	// harmlessParameter matches those that choose a disk's kind, speed, format or tags, or the driver's own login.
	harmlessParameter = regexp.MustCompile(`(?i)^(` + HostClassParameter + `|type|skuname|storageaccounttype|kind|tier|cachingmode|` +
		`(csi\.storage\.k8s\.io/)?fstype|blocksize|inodesize|bytesperinode|numberofinodes|imageformat|imagefeatures|blockexpress|` +
		`.*(iops|throughput|mbps).*|tags|labels|tagspecification.*|incremental|snapshot-type|force-create|` +
		`csi\.storage\.k8s\.io/(provisioner|controller-publish|controller-expand|node-expand|snapshotter(-list)?)-secret-name(space)?)$`)
	// AsksForEncryption matches the parameters and annotations by which drivers are told to encrypt.
	AsksForEncryption = regexp.MustCompile(`(?i)(^|[^a-z])encrypt|^(px/)?secure$`)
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

// NotOnHost refuses a field of a class or a volume that the host's class lacks.
func NotOnHost(field, owner string) error {
	return &Refusal{field + " of " + owner, "the host's class does not give the same, and the data could be less safe without it; " +
		"remove it, or use a class of the host that has it"}
}

// CheckParameters refuses a parameter of a class that may protect data, unless the host's class gives the same.
func CheckParameters(owner string, asked, given map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(asked)) {
		value := asked[key]
		declines := value == "" || AsksForEncryption.MatchString(key) && strings.EqualFold(value, "false") ||
			key == "replication-type" && value == "none"
		if !declines && !harmlessParameter.MatchString(key) && given[key] != value {
			return NotOnHost("parameters."+key, owner)
		}
	}
	return nil
}

// MirrorClass leaves the tenant's own choice of a default class alone, until the host changes its own.
func (t Tenant) MirrorClass(class *metav1.ObjectMeta, name, defaultAnnotation string, isDefault bool) {
	class.Name = name
	metav1.SetMetaDataLabel(class, tenant.Label, string(t.ID))
	metav1.SetMetaDataAnnotation(class, mirroredAnnotation, name)
	hasChanged := RecordChange(class, HostDefaultAnnotation, strconv.FormatBool(isDefault))
	if hasChanged {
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
