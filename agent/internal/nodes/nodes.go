// Package nodes shows the tenant the host's nodes that its pods run on.
package nodes

import (
	"context"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/images"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/nodes/tenantnode"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

const nodeIndex, customisedIndex = "node", "customised"

// Controller shows the tenant each host node on which one of its pods has run, or one of its DaemonSets may.
type Controller struct {
	settings        func() translate.Tenant
	tenant          typedcorev1.CoreV1Interface
	queue           *queue.Queue
	pods            objects.View[*corev1.Pod]
	daemonSets      objects.View[*appsv1.DaemonSet]
	onHost, mirrors objects.View[*corev1.Node]
}

// New returns a controller that syncs once the queues run.
func New(shared *kinds.Shared, tenantCache, hostCache informers.SharedInformerFactory, pods objects.View[*corev1.Pod]) *Controller {
	n := &Controller{settings: shared.Settings, tenant: shared.TenantClient.CoreV1(), pods: pods}
	n.queue = shared.Queues.New("nodes", 1, n.sync)
	onHost, daemonSets := hostCache.Core().V1().Nodes().Informer(), tenantCache.Apps().V1().DaemonSets().Informer()
	utilruntime.Must(onHost.SetTransform(trimNode))
	utilruntime.Must(daemonSets.SetTransform(trimDaemonSet))
	n.onHost, n.daemonSets = objects.ViewOf[*corev1.Node](onHost), objects.ViewOf[*appsv1.DaemonSet](daemonSets)
	n.mirrors = objects.ViewOf[*corev1.Node](tenantCache.Core().V1().Nodes().Informer())
	n.mirrors.Index(customisedIndex, func(node *corev1.Node) []string {
		return []string{strconv.FormatBool(tenantnode.IsCustomised(node))}
	})
	pods.Index(nodeIndex, func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} })

	changed := func(node *corev1.Node) { n.Enqueue(node.Name) }
	n.onHost.OnChange(changed)
	n.mirrors.OnChange(changed)
	n.mirrors.OnUpdate(func(before, after *corev1.Node) {
		// A label of the tenant's own hides the host's on every node.
		if !maps.Equal(before.Labels, after.Labels) && (tenantnode.IsCustomised(before) || tenantnode.IsCustomised(after)) {
			n.enqueueAll()
		}
	})
	n.daemonSets.OnGeneration(n.enqueueAll)
	shared.OnSettings(n.enqueueAll)
	pods.OnUpdate(func(before, after *corev1.Pod) {
		if before.Spec.NodeName != after.Spec.NodeName {
			n.Enqueue(after.Spec.NodeName) // The tenant may have deleted the node just before the binding.
		}
	})
	pods.OnChange(func(pod *corev1.Pod) {
		if node := pod.Spec.NodeName; node != "" && !n.IsOnHost(node) {
			n.Enqueue(node)
		}
	})
	return n
}

// trimNode keeps what a tenant may see of a host node, and what the agent needs to place pods.
func trimNode(item any) (any, error) {
	node := item.(*corev1.Node)
	kept := tenantnode.Visible(node)
	kept.ResourceVersion, kept.Labels = node.ResourceVersion, node.Labels
	kept.Spec.Taints, kept.Spec.ProviderID, kept.Status.Images = node.Spec.Taints, node.Spec.ProviderID, images.Listed(node)
	return kept, nil
}

func trimDaemonSet(item any) (any, error) {
	set := item.(*appsv1.DaemonSet)
	kept, spec := &appsv1.DaemonSet{}, set.Spec.Template.Spec
	kept.Namespace, kept.Name, kept.UID = set.Namespace, set.Name, set.UID
	kept.ResourceVersion, kept.Generation = set.ResourceVersion, set.Generation
	kept.Spec.Template.Spec = corev1.PodSpec{
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
	}
	return kept, nil
}

// Enqueue checks soon whether the tenant should see a node.
func (n *Controller) Enqueue(name string) { n.queue.Add(queue.Key{Name: name}) }

func (n *Controller) enqueueAll() { queue.AddAll(n.queue, n.onHost.All()) }

// Customised returns the nodes to which the tenant has given labels, taints, resources or a cordon.
func (n *Controller) Customised() []*corev1.Node { return n.mirrors.By(customisedIndex, "true") }

// Allowed returns the host's nodes that the tenant's limits select. They are not for the tenant to see.
func (n *Controller) Allowed(settings translate.Tenant) []*corev1.Node {
	selector := labels.ValidatedSetSelector(settings.Limits.NodeSelector)
	return slices.DeleteFunc(n.onHost.All(), func(node *corev1.Node) bool { return !selector.Matches(labels.Set(node.Labels)) })
}

// AnyFor names a host node on which a pod could run, if there is one.
func (n *Controller) AnyFor(settings translate.Tenant, source *corev1.Pod) string {
	customised := n.Customised()
	for _, node := range n.Allowed(settings) {
		if mayRunOn(settings, &source.Spec, node, customised) {
			return node.Name
		}
	}
	return ""
}

// IsMisplacedDaemon reports whether a pod is for a node that its DaemonSet does not select. The tenant's controller
// makes such a pod before it sees a host label that rules the node out, and gives it none of the DaemonSet's node affinity.
func (n *Controller) IsMisplacedDaemon(settings translate.Tenant, source *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(source)
	if owner == nil {
		return false
	}
	set := n.daemonSets.Get(source.Namespace, owner.Name)
	return set != nil && set.UID == owner.UID &&
		isOutsideSelection(settings, &source.Spec, &set.Spec.Template.Spec, n.onHost.All(), n.Customised())
}

// OnCustomised calls back when the result of Customised may have changed.
func (n *Controller) OnCustomised(changed func()) {
	n.mirrors.OnUpdate(func(before, after *corev1.Node) {
		if tenantnode.IsCustomised(before) || tenantnode.IsCustomised(after) {
			changed()
		}
	})
	n.mirrors.OnDelete(func(*corev1.Node) { changed() })
}

type step int

const (
	leave step = iota
	create
	update
	remove
)

// nextStep removes only a node that an agent has made, and only once the host has removed its own.
func nextStep(host, current *corev1.Node, isUsed func() bool) step {
	switch {
	case host != nil && current != nil:
		return update
	case host != nil && isUsed():
		return create
	case current != nil && objects.IsMirror(current):
		return remove
	}
	return leave
}

func (n *Controller) sync(ctx context.Context, name queue.Key) error {
	settings, host, current := n.settings(), n.onHost.Get("", name.Name), n.mirrors.Get("", name.Name)
	switch nextStep(host, current, func() bool { return n.isUsed(settings, host) }) {
	case create:
		return n.Mirror(ctx, settings, name.Name)
	case update:
		return n.update(ctx, settings, n.shown(settings, host), current)
	case remove:
		if slices.ContainsFunc(n.pods.By(nodeIndex, name.Name), func(pod *corev1.Pod) bool { return outlastsNode(settings.Config, pod) }) {
			return n.keepGone(ctx, current)
		}
		return objects.Remove(ctx, n.tenant.Nodes(), current, nil)
	}
	return nil
}

func (n *Controller) isUsed(settings translate.Tenant, host *corev1.Node) bool {
	return len(n.pods.By(nodeIndex, host.Name)) > 0 ||
		slices.ContainsFunc(n.daemons(), func(spec *corev1.PodSpec) bool { return mayRunOn(settings, spec, host, n.Customised()) })
}

func (n *Controller) daemons() (specs []*corev1.PodSpec) {
	for _, set := range n.daemonSets.All() {
		specs = append(specs, &set.Spec.Template.Spec)
	}
	return specs
}

func (n *Controller) shown(settings translate.Tenant, host *corev1.Node) *corev1.Node {
	return shownNode(settings.Limits, host, n.daemons(), n.Customised())
}

// update makes one write. Its event brings the next sync.
func (n *Controller) update(ctx context.Context, settings translate.Tenant, shown, current *corev1.Node) error {
	if wanted := tenantnode.WithSpec(settings.ID, shown, current); !equality.Semantic.DeepEqual(wanted, current) {
		_, err := n.tenant.Nodes().Update(ctx, wanted, metav1.UpdateOptions{})
		return err
	}
	_, err := objects.SetStatus(ctx, n.tenant.Nodes(), current, func(node *corev1.Node) {
		*node = *tenantnode.WithStatus(settings.Config, shown, current)
	})
	return err
}

// Bind gives one of the tenant's pods a host node. The node is mirrored first, since the tenant deletes a pod whose node it lacks.
func (n *Controller) Bind(ctx context.Context, settings translate.Tenant, source *corev1.Pod, node string) error {
	if err := n.Mirror(ctx, settings, node); err != nil {
		return err
	}
	return n.tenant.Pods(source.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: source.Name, UID: source.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
}

// IsOnHost reports whether the host has a node.
func (n *Controller) IsOnHost(name string) bool { return n.onHost.Get("", name) != nil }

// Mirror returns nil once the tenant has a host node.
func (n *Controller) Mirror(ctx context.Context, settings translate.Tenant, name string) error {
	host := n.onHost.Get("", name)
	if host == nil {
		return syncerror.New("WaitingForNode", "the host has given it the node %q, but does not list that node", name)
	}
	if n.mirrors.Get("", name) != nil {
		return nil
	}
	shown := n.shown(settings, host)
	wanted := tenantnode.WithStatus(settings.Config, shown, tenantnode.WithSpec(settings.ID, shown, &corev1.Node{}))
	_, err := n.tenant.Nodes().Create(ctx, wanted, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}
