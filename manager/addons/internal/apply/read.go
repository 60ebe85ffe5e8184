package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

const (
	// requestsAtOnce is how many requests one addon has under way in a cluster.
	requestsAtOnce = 8
	// An object can take 1.5 MiB of the manager's memory.
	pageSize = 50
)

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

// readAll reads ahead, in as few requests as it can. Its failures show when each object is read.
func (a *Applier) readAll(ctx context.Context, objects []content.Object) {
	type collection struct {
		kind      schema.GroupVersionKind
		namespace string
	}
	collections := map[collection][]content.Object{}
	for _, wanted := range a.unread(objects) {
		in := collection{wanted.GroupVersionKind(), wanted.GetNamespace()}
		collections[in] = append(collections[in], wanted)
	}
	for _, alike := range collections {
		if len(alike) >= pageSize {
			a.list(ctx, alike)
		}
	}
	unread := a.unread(objects)
	readings := make([]reading, len(unread))
	workqueue.ParallelizeUntil(ctx, requestsAtOnce, len(unread), func(i int) { readings[i] = a.get(ctx, unread[i]) })
	for i, wanted := range unread {
		a.note(wanted, readings[i])
	}
}

func (a *Applier) unread(objects []content.Object) []content.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(wanted content.Object) bool {
		_, isKnown := a.seen[inventory.RefOf(wanted)]
		return isKnown
	})
}

// list reads objects of one kind in one namespace. It gives up where that holds many more.
func (a *Applier) list(ctx context.Context, alike []content.Object) {
	kind, missing := alike[0].GroupVersionKind(), map[string]content.Object{}
	for _, wanted := range alike {
		missing[wanted.GetName()] = wanted
	}
	next := ""
	for range 2 * len(alike) / pageSize {
		var page unstructured.UnstructuredList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if a.cluster.List(ctx, &page, client.InNamespace(alike[0].GetNamespace()), client.Limit(pageSize), client.Continue(next)) != nil {
			return
		}
		for _, live := range page.Items {
			if wanted, isWanted := missing[live.GetName()]; isWanted {
				a.note(wanted, reading{live: &live})
				delete(missing, live.GetName())
			}
		}
		next = page.GetContinue()
		if next == "" {
			for name, wanted := range missing {
				a.note(wanted, reading{err: apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, name)})
			}
			return
		}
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
