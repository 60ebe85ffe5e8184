package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

// requestsAtOnce is how many requests one addon has under way in a cluster.
const requestsAtOnce = 8

// reading is an object of the cluster, or why it could not be read.
type reading struct {
	live *unstructured.Unstructured
	err  error
}

// read asks the cluster once for each object, until something is applied.
func (a *Applier) read(ctx context.Context, wanted content.Object) (*unstructured.Unstructured, error) {
	known, isKnown := a.seen[inventory.RefOf(wanted)]
	if !isKnown {
		known = a.get(ctx, wanted)
		a.note(wanted, known)
	}
	return known.live, known.err
}

// readAll reads ahead, side by side. Its failures show when each object is read.
func (a *Applier) readAll(ctx context.Context, objects []content.Object) {
	unread := slices.DeleteFunc(slices.Clone(objects), func(wanted content.Object) bool {
		_, isKnown := a.seen[inventory.RefOf(wanted)]
		return isKnown
	})
	readings := make([]reading, len(unread))
	workqueue.ParallelizeUntil(ctx, requestsAtOnce, len(unread), func(i int) { readings[i] = a.get(ctx, unread[i]) })
	for i, wanted := range unread {
		a.note(wanted, readings[i])
	}
}

func (a *Applier) get(ctx context.Context, wanted content.Object) reading {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(wanted.GroupVersionKind())
	if err := a.cluster.Get(ctx, client.ObjectKeyFromObject(wanted), live); err != nil {
		return reading{err: err}
	}
	return reading{live: live}
}

func (a *Applier) note(wanted content.Object, known reading) {
	if known.live != nil || apierrors.IsNotFound(known.err) {
		a.seen[inventory.RefOf(wanted)] = known
	}
}
