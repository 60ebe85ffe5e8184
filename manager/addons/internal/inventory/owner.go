package inventory

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

const (
	// OwnerAnnotation holds the owner's ID on each of its objects.
	OwnerAnnotation = helm.OwnerAnnotation
	// TakenOverAnnotation is on an object that was there before any addon applied it.
	TakenOverAnnotation = tenant.Domain + "/taken-over"
	// BaselineSign is in a baseline's ID, and can be in no addon's name. So no ordinary addon can have a baseline's ID.
	BaselineSign = "_"
)

// Owner is an addon that holds objects in a cluster. It may have been deleted since.
type Owner struct {
	// ID is its name in the cluster.
	ID string
	// Object gets the Events and owns Helm's Jobs. It is the NestedAddon, or the Cluster once that is gone.
	Object client.Object
	// IsEnforced is set for a baseline that still exists.
	IsEnforced, IsBuiltin bool
}

// OwnerOf returns an addon as an owner.
func OwnerOf(addon *addonsv1.NestedAddon) Owner {
	owner := Owner{ID: addon.Name, Object: addon, IsEnforced: addon.Spec.Baseline != nil, IsBuiltin: addon.Spec.Builtin != nil}
	if owner.IsEnforced {
		owner.ID = BaselineID(addon.Reference())
	}
	return owner
}

// BaselineID returns the ID of the baseline that a policy names.
func BaselineID(addon meta.NamespacedReference) string {
	return strings.TrimRight(fmt.Sprintf("%.48s", addon.Name), ".-") + BaselineSign + tenant.Hash(string(addon.Namespace)+"/"+addon.Name)
}

func configMapName(id string) string {
	if strings.Contains(id, BaselineSign) {
		return "nestling-baseline-" + strings.Replace(id, BaselineSign, "-", 1)
	}
	return "nestling-addon-" + id
}

// IsCreatedBy reports whether an object is marked as this owner's, and was not there before an addon applied it.
func IsCreatedBy(live metav1.Object, id string) bool {
	return live.GetAnnotations()[OwnerAnnotation] == id && live.GetAnnotations()[TakenOverAnnotation] == ""
}

// SetLeft notes on an object which owner has left it behind. An empty ID removes the note.
func SetLeft(ctx context.Context, cluster client.Writer, live client.Object, id string) error {
	return patch.Edit(ctx, cluster, live, func() {
		marks := live.GetAnnotations()
		if id == "" {
			delete(marks, helm.LeftAnnotation)
		} else {
			marks[helm.LeftAnnotation] = id
		}
		live.SetAnnotations(marks)
	})
}
