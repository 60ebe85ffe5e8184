// Package apply writes an addon's objects to a cluster by server-side apply, repairs them, and says whether they are healthy.
// It deletes nothing.
package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/ssa"
	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/install"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

const fieldManager = "nestling-addon"

// Applier makes one pass over one addon in one cluster.
type Applier struct {
	cluster    client.Client
	clusterUID types.UID
	inventory  *inventory.Inventory
	// applied has what each last apply has left. It outlasts the pass.
	applied *lru.Cache
	// seen has the objects that were read since the last apply.
	seen map[inventory.Ref]reading
}

// New returns an Applier for the owner of an inventory. All Appliers share applied.
func New(cluster client.Client, clusterUID types.UID, held *inventory.Inventory, applied *lru.Cache) *Applier {
	return &Applier{cluster, clusterUID, held, applied, map[inventory.Ref]reading{}}
}

// MarkTakenOver annotates those of the objects that the cluster has, and that no addon has created.
func (a *Applier) MarkTakenOver(ctx context.Context, objects []content.Object) error {
	// Another addon, or Helm, may have made one since it was found missing.
	maps.DeleteFunc(a.seen, func(_ inventory.Ref, known reading) bool { return known.live == nil })
	a.readAll(ctx, objects)
	for _, wanted := range objects {
		live, err := a.read(ctx, wanted)
		if err == nil && live.GetAnnotations()[helm.LeftAnnotation] != "" {
			err = inventory.SetLeft(ctx, a.cluster, live, "")
		}
		switch {
		case inventory.IsAbsent(err):
		case err != nil:
			return fmt.Errorf("read %s: %w", inventory.RefOf(wanted), err)
		case live.GetAnnotations()[inventory.OwnerAnnotation] == "" || live.GetAnnotations()[inventory.TakenOverAnnotation] != "":
			wanted.Annotate(inventory.TakenOverAnnotation, "true")
		}
	}
	return nil
}

// Manifests applies the addon's own objects, and returns those that the cluster should now have.
func (a *Applier) Manifests(ctx context.Context, objects []content.Object) ([]content.Object, error) {
	for _, wanted := range objects {
		wanted.Annotate(inventory.OwnerAnnotation, a.inventory.Owner.ID)
		if run := runOf(wanted); run != "" {
			wanted.Annotate(runAnnotation, run)
		}
	}
	// A Job that has run and deleted itself would run again if it were repaired.
	applyErr := a.apply(ctx, fieldManager, slices.DeleteFunc(slices.Clone(objects), a.hasStarted))
	a.inventory.StartedJobs = a.startedJobs(ctx, objects, applyErr == nil)
	saveErr := a.inventory.Save(ctx)
	if applyErr != nil {
		return nil, applyErr
	}
	return slices.DeleteFunc(objects, func(wanted content.Object) bool { return a.isFinishedJob(ctx, wanted) }), saveErr
}

// Release repairs the objects of a release as Helm would write them.
func (a *Applier) Release(ctx context.Context, release helm.Release, objects []content.Object) error {
	for _, object := range objects {
		helm.Mark(object, release)
	}
	return a.apply(ctx, helm.FieldManager, objects)
}

// apply writes the objects that differ from what the cluster has: namespaces and CRDs first, then ServiceAccounts.
func (a *Applier) apply(ctx context.Context, manager string, objects []content.Object) error {
	key, wanted := appliedKey{a.inventory.Owner.Object.GetUID(), a.clusterUID, manager}, declared(objects)
	state := a.observe(ctx, wanted, objects)
	if last, _ := a.applied.Get(key); state != "" && last == state {
		return nil
	}
	bare := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		bare[i] = object.Unstructured
		// Otherwise the dry run would find drift in what is not the addon's to repair.
		if live, err := a.read(ctx, object); err == nil {
			yieldToControllers(bare[i], live, manager)
		}
	}
	options := ssa.ApplyOptions{WaitInterval: 200 * time.Millisecond, WaitTimeout: 10 * time.Second}
	// The cluster refuses even the dry run of a pod whose ServiceAccount it lacks.
	options.CustomStageKinds = map[schema.GroupKind]struct{}{{Kind: "ServiceAccount"}: {}}
	writer := newYieldingClient(a.cluster, manager, a.seen)
	applier := install.NewManager(writer, manager)
	applier.SetConcurrency(requestsAtOnce)
	_, err := applier.ApplyAllStaged(ctx, bare, options)
	if err == nil {
		maps.Copy(a.seen, writer.written)
		a.applied.Add(key, a.observe(ctx, wanted, objects))
		clear(a.seen)
		return nil
	}
	clear(a.seen)
	dryRun, _ := errors.AsType[*ssaerrors.DryRunErr](err)
	failed, _ := errors.AsType[*patchError](err)
	for _, object := range objects {
		if dryRun != nil && inventory.RefOf(dryRun.InvolvedObject()) == inventory.RefOf(object) {
			return refusal(object, dryRun.Unwrap())
		}
		if failed != nil && failed.object == inventory.RefOf(object) {
			return refusal(object, err)
		}
	}
	return err
}

var schemaPath = regexp.MustCompile(`\): (?:errors:\s+)?(\.[\w.-]+)`)

// refusal says where a refused object was written. Of a confidential one it names fields, but no values.
func refusal(object content.Object, err error) error {
	why := err.Error()
	if object.Confidential {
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
	return report.Waiting("ApplyFailed", "%s: the cluster refuses %s: %s", object.Position, inventory.RefOf(object), why)
}
