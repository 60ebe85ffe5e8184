package apply

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/addons/internal/inventory"
)

// yieldingClient is what package ssa applies with. It yields at the moment of each write, and to that version of the
// object, since a controller may take a field at any time.
type yieldingClient struct {
	client.Client
	manager string
	// readAhead has the reading that answers the first Get of each object.
	readAhead sync.Map
	// written has the cluster's answers. Package ssa writes one object at a time.
	written map[inventory.Ref]reading
}

func newYieldingClient(cluster client.Client, manager string, seen map[inventory.Ref]reading) *yieldingClient {
	c := &yieldingClient{Client: cluster, manager: manager, written: map[inventory.Ref]reading{}}
	for object, known := range seen {
		c.readAhead.Store(object, known)
	}
	return c
}

func (c *yieldingClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	name := inventory.RefOf(object)
	name.Namespace, name.Name = key.Namespace, key.Name
	entry, _ := c.readAhead.LoadAndDelete(name)
	known, isKnown := entry.(reading)
	into, isUnstructured := object.(*unstructured.Unstructured)
	if !isKnown || !isUnstructured {
		return c.Client.Get(ctx, key, object, options...)
	}
	if known.live != nil {
		known.live.DeepCopyInto(into)
	}
	return known.err
}

// patchError says which object could not be applied, as package ssa does only in words.
type patchError struct {
	object inventory.Ref
	cause  error
}

func (e *patchError) Error() string { return e.cause.Error() }
func (e *patchError) Unwrap() error { return e.cause }

func (c *yieldingClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	wanted, isApply := object.(*unstructured.Unstructured)
	isWrite := isApply && !slices.Contains(options, client.PatchOption(client.DryRunAll))
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if isWrite {
			live := &unstructured.Unstructured{}
			live.SetGroupVersionKind(wanted.GroupVersionKind())
			if err := c.Client.Get(ctx, client.ObjectKeyFromObject(wanted), live); client.IgnoreNotFound(err) != nil {
				return err
			}
			wanted.SetResourceVersion(live.GetResourceVersion())
			yieldToControllers(wanted, live, c.manager)
		}
		return c.Client.Patch(ctx, object, patch, options...)
	})
	if err != nil {
		return &patchError{inventory.RefOf(object), err}
	}
	if isWrite {
		c.written[inventory.RefOf(wanted)] = reading{live: wanted}
	}
	return nil
}
