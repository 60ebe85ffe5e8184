package copier

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
)

const (
	waitingForOperator = "WaitingForOperator"
	recheckCaches      = time.Second
	// repeatLeftOver is shorter than the hour for which an Event lasts.
	repeatLeftOver = 30 * time.Minute
)

func (c *copier[T]) watchData() {
	data := c.rules.Data
	c.class = withData
	if data.Operator != nil {
		c.class = withOperator
	}
	c.kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host T) { c.queue.Add(hostNS.Key(host.GetName())) })
	c.shared.OnStop(data.Notes.OnChange(data.Kind.GroupKind(), c.queue.Add))
	c.shared.OnStop(data.Namespaces.OnAbsent(func(namespace string) { queue.AddAll(c.queue, c.kind.InTenant.In(namespace)) }))
}

// syncData is sync for a kind whose copies hold data.
func (c *copier[T]) syncData(ctx context.Context, name queue.Key, pair Pair[T]) error {
	var none T
	data, source := c.rules.Data, pair.Source
	switch {
	case source != none && c.class == withOperator && data.Operator.IsInTenant():
		return c.release(ctx, source)
	case pair.HostNS == nil:
		return c.syncWithoutNamespace(ctx, source)
	case !data.IsSynced():
		c.queue.AddAfter(name, recheckCaches)
		return nil
	case source != none:
		if err := c.kind.OnHost.Watch(ctx, pair.HostNS); err != nil {
			return err
		}
	}
	host := c.kind.OnHost.Get(pair.HostNS, name.Name)
	examined, found := c.examine(pair, host)
	// The cache may be behind, so ask the host's API before a deletion, and before a report of a loss.
	if found.isDeleted || decide(found) == reportLost {
		stored, err := c.kind.HostAPI(pair.HostNS).Get(ctx, name.Name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil {
			return c.shared.Warn(source, c.shared.HostRefusal(err))
		}
		host = none
		if err == nil {
			host = stored
		}
		examined, found = c.examine(pair, host)
	}
	var noteErr error
	if found.owner == thisSource {
		noteErr = c.shared.Warn(source, c.shared.HostRefusal(data.Notes.Set(ctx, pair.HostNS, data.Kind, host, found.mustKeep)))
	}
	// Once the source has gone, only the note keeps the copy when the Cluster is deleted.
	if noteErr != nil && decide(found) == release {
		return noteErr
	}
	return errors.Join(noteErr, c.actOnData(ctx, found, examined, host))
}

func (c *copier[T]) syncWithoutNamespace(ctx context.Context, source T) error {
	var none T
	if source == none {
		return nil
	}
	namespaces := c.rules.Data.Namespaces
	if source.GetDeletionTimestamp() != nil && namespaces.IsAbsent(source.GetNamespace()) {
		return c.release(ctx, source)
	}
	namespaces.Need(source.GetNamespace())
	return c.shared.Warn(source, namespaces.WhyNoHostNamespace(source.GetNamespace()))
}

// actOnData takes the steps that only a copy with data needs, and leaves the others to act.
func (c *copier[T]) actOnData(ctx context.Context, found state, pair Pair[T], host T) error {
	source, operator := pair.Source, c.rules.Data.Operator
	switch next := decide(found); next {
	case reportLeftOver:
		return c.reportLeftOver(ctx, pair.HostNS, host.GetName())
	case addFinalizer:
		return objects.SetFinalizer(ctx, c.kind.TenantAPI(source.GetNamespace()), source, controllerutil.AddFinalizer)
	case recordCopy:
		return c.annotate(ctx, source, copiedAnnotation, recordOf(source, host))
	case recordPropagation:
		// A second deletion changes the policy of one that is under way.
		if found.owner == thisSource && found.isHostDeleted {
			if err := c.deleteCopy(ctx, pair, found.propagation); err != nil {
				return err
			}
		}
		return c.annotate(ctx, source, PropagationAnnotation, string(found.propagation))
	case refuseDeletion:
		return c.shared.Warn(source, operator.RefuseDeletion(ctx, source))
	case deleteCopy:
		return c.deleteCopy(ctx, pair, found.propagation)
	case awaitOperator:
		// The operator may be waiting for a change of the spec, and say so in the status.
		err := c.act(ctx, decideWrite(found), pair, host)
		waiting := syncerror.New(waitingForOperator, "waiting for the host's operator to remove %s", host.GetFinalizers())
		return errors.Join(c.shared.Warn(source, waiting), err)
	case deleteAndRelease:
		if err := objects.Remove(ctx, c.kind.HostAPI(pair.HostNS), host, nil); err != nil {
			return err
		}
		return c.release(ctx, source)
	case cleanUpAndRelease:
		if err := operator.CleanUp(ctx, pair); err != nil {
			return c.shared.Warn(source, c.shared.HostRefusal(err))
		}
		return c.release(ctx, source)
	case release:
		return c.release(ctx, source)
	default:
		return c.act(ctx, next, pair, host)
	}
}

func (c *copier[T]) release(ctx context.Context, source T) error {
	return objects.SetFinalizer(ctx, c.kind.TenantAPI(source.GetNamespace()), source, controllerutil.RemoveFinalizer)
}

func (c *copier[T]) annotate(ctx context.Context, source T, key, value string) error {
	changed := source.DeepCopyObject().(T)
	changed.SetAnnotations(labels.Merge(source.GetAnnotations(), labels.Set{key: value}))
	return objects.Patch(ctx, c.kind.TenantAPI(source.GetNamespace()), source, changed)
}

func (c *copier[T]) deleteCopy(ctx context.Context, pair Pair[T], policy metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pair.Copy.GetUID())), PropagationPolicy: &policy}
	err := c.kind.HostAPI(pair.HostNS).Delete(ctx, pair.Copy.GetName(), options)
	return c.shared.Warn(pair.Source, c.shared.HostRefusal(client.IgnoreNotFound(err)))
}

// reportLeftOver tells of a copy that was to be kept, or whose source has gone missing without a deletion, as in a restore.
func (c *copier[T]) reportLeftOver(ctx context.Context, hostNS *hostcache.Namespace, name string) error {
	gone, err := c.kind.LeftOver(ctx, hostNS, name, c.rules.Data.Kind)
	if gone != nil {
		_ = c.shared.Warn(gone, c.rules.Data.LeftOver(name))
		c.queue.AddAfter(hostNS.Key(name), repeatLeftOver)
	}
	return err
}
