package addons

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/ssa"
	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	"github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/install"
	"nestling.example/nestling/internal/report"
)

// definedKinds returns, for each kind that a CRD among the objects defines, whether it is namespaced.
func definedKinds(objects []object) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, object := range objects {
		if utils.IsCRD(object.Unstructured) {
			group, _, _ := unstructured.NestedString(object.Object.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(object.Object.Object, "spec", "names", "kind")
			scope, _, _ := unstructured.NestedString(object.Object.Object, "spec", "scope")
			kinds[schema.GroupKind{Group: group, Kind: kind}] = scope == "Namespaced"
		}
	}
	return kinds
}

// place returns copies of the objects, each with the namespace that it will have in this cluster.
func (t *target) place(objects []object, defaultNamespace string) ([]object, error) {
	defined := definedKinds(objects)
	placed := slices.Clone(objects)
	for i := range placed {
		object := &placed[i]
		object.Unstructured = object.DeepCopy()
		namespaced, isDefined := defined[object.GroupVersionKind().GroupKind()]
		if !isDefined {
			var err error
			if namespaced, err = t.IsObjectNamespaced(object.Unstructured); meta.IsNoMatchError(err) {
				return nil, report.Waiting("UnknownKind", "%s: the cluster has no kind %s in %s; "+
					"add its CRD, or name the addon that has it in spec.dependsOn",
					object.Position, object.GetKind(), object.GetAPIVersion())
			} else if err != nil {
				return nil, err
			}
		}
		switch {
		case !namespaced:
			object.SetNamespace("")
		case object.GetNamespace() == "":
			object.SetNamespace(defaultNamespace)
		}
	}
	return placed, nil
}

func refuseRepeats(objects []object) error {
	seen := map[ref]object{}
	for _, object := range objects {
		if first, repeated := seen[refOf(object)]; repeated {
			return invalidSource("%s: %s is also at %s; remove one", object.Position, refOf(object), first.Position)
		}
		seen[refOf(object)] = object
	}
	return nil
}

func annotated(objects []object, annotations map[string]string) []object {
	for _, object := range objects {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), annotations))
	}
	return objects
}

// rehearse finds the objects that the cluster would call invalid, before any stage has changed anything.
// Other failures may well pass once an earlier stage has been applied.
func (t *target) rehearse(ctx context.Context, objects []object) error {
	defined := definedKinds(objects)
	for _, object := range objects {
		if _, isDefined := defined[object.GroupVersionKind().GroupKind()]; isDefined {
			continue
		}
		trial := object.DeepCopy()
		utils.RemoveCABundleFromCRD(trial)
		if live, err := t.read(ctx, object); err == nil {
			yieldToControllers(trial, live, fieldManager)
		}
		configuration := client.ApplyConfigurationFromUnstructured(trial)
		err := t.Apply(ctx, configuration, client.FieldOwner(fieldManager), client.ForceOwnership, client.DryRunAll)
		if apierrors.IsNotFound(err) && object.GetNamespace() != "" {
			// Its namespace is yet to be made, and the cluster says so before it validates.
			elsewhere := object.DeepCopy()
			elsewhere.SetNamespace(metav1.NamespaceDefault)
			if err = t.Create(ctx, elsewhere, client.DryRunAll); !namesField(err) {
				continue // What a policy or a webhook says there may not hold here.
			}
		}
		if apierrors.IsInvalid(err) && t.mayReplace(ctx, object) {
			t.changedJobs = append(t.changedJobs, refOf(object))
		} else if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || misfitsSchema(err) {
			return refusal(object, err)
		}
	}
	return nil
}

func namesField(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

// misfitsSchema recognises how server-side apply answers an unknown field or a wrong type: with a 500 that has no reason.
func misfitsSchema(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code == http.StatusInternalServerError && status.ErrStatus.Reason == metav1.StatusReasonUnknown
}

// apply writes the objects that differ from what the cluster has: namespaces and CRDs first, then ServiceAccounts.
func (t *target) apply(ctx context.Context, manager string, objects []object) error {
	key, state := appliedKey{t.addon.UID, t.cluster.UID, manager}, t.observe(ctx, objects)
	if last, _ := t.applied.Get(key); state != "" && last == state {
		return nil
	}
	bare := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		bare[i] = object.Unstructured
		// Otherwise the dry run would find drift in what is not the addon's to repair.
		if live, err := t.read(ctx, object); err == nil {
			yieldToControllers(bare[i], live, manager)
		}
	}
	options := ssa.ApplyOptions{WaitInterval: 200 * time.Millisecond, WaitTimeout: 10 * time.Second}
	// The cluster refuses even the dry run of a pod whose ServiceAccount it lacks.
	options.CustomStageKinds = map[schema.GroupKind]struct{}{{Kind: "ServiceAccount"}: {}}
	clear(t.seen)
	_, err := install.NewManager(yieldingClient{t.Client, manager}, manager).ApplyAllStaged(ctx, bare, options)
	if err == nil {
		t.applied.Add(key, state)
		return nil
	}
	dryRun, _ := errors.AsType[*ssaerrors.DryRunErr](err)
	failed, _ := errors.AsType[*patchError](err)
	for _, object := range objects {
		if dryRun != nil && refOf(dryRun.InvolvedObject()) == refOf(object) {
			return refusal(object, dryRun.Unwrap())
		}
		if failed != nil && failed.object == refOf(object) {
			return refusal(object, err)
		}
	}
	return err
}

var schemaPath = regexp.MustCompile(`\): (?:errors:\s+)?(\.[\w.-]+)`)

// refusal says where a refused object was written. Of a confidential one it names fields, but no values.
func refusal(object object, err error) error {
	why := err.Error()
	if object.confidential {
		var fields []string
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
			for _, cause := range status.ErrStatus.Details.Causes {
				fields = append(fields, cause.Field)
			}
		}
		if match := schemaPath.FindStringSubmatch(why); match != nil {
			fields = append(fields, match[1])
		}
		why = strings.Join(append([]string{string(apierrors.ReasonForError(err))}, fields...), " ")
		why = strings.TrimSpace(why + " (the full answer is withheld, because it may quote a secret)")
	}
	return report.Waiting("ApplyFailed", "%s: the cluster refuses %s: %s", object.Position, refOf(object), why)
}
