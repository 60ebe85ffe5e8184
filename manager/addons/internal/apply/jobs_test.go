package apply

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nestling.example/nestling/manager/addons/internal/inventory"
)

func TestOnlyAnAddonsOwnJobIsReplacedAndOnlyByAValidOne(t *testing.T) {
	jobs := schema.GroupResource{Group: "batch", Resource: "jobs"}
	taken := apierrors.NewAlreadyExists(jobs, "setup")
	invalid := apierrors.NewInvalid(schema.GroupKind{Group: "batch", Kind: "Job"}, "setup", nil)
	for name, test := range map[string]struct {
		owner, takenOver string
		creation         error
		replaced         bool
	}{
		"its own, with a valid change":  {owner: "tools", creation: taken, replaced: true},
		"its own, with an invalid one":  {owner: "tools", creation: invalid},
		"one that may not be made anew": {owner: "tools", creation: apierrors.NewForbidden(jobs, "setup", invalid)},
		"one that has gone meanwhile":   {owner: "tools"},
		"the tenant's":                  {creation: taken},
		"one that it has taken over":    {owner: "tools", takenOver: "true", creation: taken},
		"another addon's":               {owner: "other", creation: taken},
	} {
		live := &metav1.ObjectMeta{Annotations: map[string]string{
			inventory.OwnerAnnotation: test.owner, inventory.TakenOverAnnotation: test.takenOver,
		}}
		if replaced := isReplaceable(live, "tools", test.creation); replaced != test.replaced {
			t.Errorf("%s: replaced is %t", name, replaced)
		}
	}
}
