// Package usage adds up what tenants request and use on their host, for the command line and for the manager's metrics.
package usage

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	statsv1 "k8s.io/kubelet/pkg/apis/stats/v1alpha1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/tenant"
)

const (
	pageSize, nodesAtOnce = 500, 16
	// Prometheus gives a scrape ten seconds.
	nodeTimeout = 5 * time.Second
)

// Amounts are in cores and bytes.
type Amounts struct {
	CPU     float64 `json:"cpu"`
	Memory  int64   `json:"memory"`
	Storage int64   `json:"storage"`
}

func (a *Amounts) add(more Amounts) {
	a.CPU, a.Memory, a.Storage = a.CPU+more.CPU, a.Memory+more.Memory, a.Storage+more.Storage
}

// Key says whose usage a row has.
type Key struct {
	// Namespace and Cluster are the Cluster's.
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	// TenantNamespace is empty for the control plane, and in a cluster's total.
	TenantNamespace string `json:"tenantNamespace,omitempty"`
}

// Row is the usage of one part of a tenant.
type Row struct {
	Key
	Requested Amounts `json:"requested"`
	Used      Amounts `json:"used"`
}

// Report has a row for each namespace of each tenant, and one for its control plane.
type Report struct {
	Rows []Row
	// SilentNodes has the error of each kubelet whose pods' use is missing.
	SilentNodes map[string]error
}

// ByCluster returns each cluster's total.
func (r Report) ByCluster() (totals []Row) {
	for _, row := range r.Rows {
		key := Key{Namespace: row.Namespace, Cluster: row.Cluster}
		if len(totals) == 0 || totals[len(totals)-1].Key != key {
			totals = append(totals, Row{Key: key})
		}
		totals[len(totals)-1].Requested.add(row.Requested)
		totals[len(totals)-1].Used.add(row.Used)
	}
	return totals
}

// tally is a Report in the making.
type tally struct {
	// inNamespace has a row for each host namespace of a tenant, and ofPlane one for each ID.
	inNamespace, ofPlane map[string]*Row
	// pods and claims have the row of each that is still to get its use.
	pods, claims map[client.ObjectKey]*Row
	nodes        sets.Set[string]
}

// Collect reads the host now. Whatever is in a tenant's host namespaces counts, also if an operator of the host has made it.
func Collect(ctx context.Context, host client.Reader, api corev1client.CoreV1Interface, nested []clusterv1.Cluster) (Report, error) {
	t := tally{map[string]*Row{}, map[string]*Row{}, map[client.ObjectKey]*Row{}, map[client.ObjectKey]*Row{}, sets.New[string]()}
	for _, cluster := range nested {
		t.ofPlane[string(clusters.Tenant(&cluster).ID())] = &Row{Key: Key{Namespace: cluster.Namespace, Cluster: cluster.Name}}
	}
	if err := each(ctx, host, &corev1.NamespaceList{}, t.addNamespace); err != nil {
		return Report{}, err
	}
	err := errors.Join(each(ctx, host, &corev1.PodList{}, t.addPod), each(ctx, host, &corev1.PersistentVolumeClaimList{}, t.addClaim))
	if err != nil {
		return Report{}, err
	}
	report := Report{SilentNodes: t.askKubelets(ctx, api)}
	for _, row := range slices.AppendSeq(slices.Collect(maps.Values(t.ofPlane)), maps.Values(t.inNamespace)) {
		report.Rows = append(report.Rows, *row)
	}
	slices.SortFunc(report.Rows, func(a, b Row) int {
		return slices.Compare([]string{a.Namespace, a.Cluster, a.TenantNamespace}, []string{b.Namespace, b.Cluster, b.TenantNamespace})
	})
	return report, nil
}

// each reads page by page, since a host can have more pods than fit in memory.
func each[T client.Object](ctx context.Context, host client.Reader, kind client.ObjectList, visit func(T)) error {
	for next := ""; ; {
		page := kind.DeepCopyObject().(client.ObjectList)
		if err := host.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		_ = meta.EachListItem(page, func(item runtime.Object) error { visit(item.(T)); return nil })
		next = page.GetContinue()
		if next == "" {
			return nil
		}
	}
}

func (t tally) addNamespace(namespace *corev1.Namespace) {
	plane, name := t.ofPlane[namespace.Labels[tenant.Label]], tenant.SourceName(namespace)
	// The name comes from an annotation, and ends up in spreadsheets.
	isName := len(validation.IsDNS1123Label(name)) == 0
	if plane != nil && isName && tenant.NewID(plane.Namespace, plane.Cluster).HostNamespace(name) == namespace.Name {
		t.inNamespace[namespace.Name] = &Row{Key: Key{plane.Namespace, plane.Cluster, name}}
	}
}

func (t tally) rowOf(object client.Object) *Row {
	if plane := t.ofPlane[object.GetLabels()[tenant.Label]]; plane != nil && plane.Namespace == object.GetNamespace() {
		return plane
	}
	return t.inNamespace[object.GetNamespace()]
}

// addPod counts those that take room on a node.
func (t tally) addPod(pod *corev1.Pod) {
	row := t.rowOf(pod)
	if row == nil || pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return
	}
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
	row.Requested.add(Amounts{CPU: requests.Cpu().AsApproximateFloat64(), Memory: requests.Memory().Value()})
	t.pods[client.ObjectKeyFromObject(pod)] = row
	t.nodes.Insert(pod.Spec.NodeName)
}

func (t tally) addClaim(claim *corev1.PersistentVolumeClaim) {
	if row := t.rowOf(claim); row != nil && claim.Spec.VolumeName != "" {
		row.Requested.Storage += claim.Spec.Resources.Requests.Storage().Value()
		t.claims[client.ObjectKeyFromObject(claim)] = row
	}
}

func (t tally) askKubelets(ctx context.Context, api corev1client.CoreV1Interface) (silent map[string]error) {
	var (
		asking errgroup.Group
		mutex  sync.Mutex
	)
	silent = map[string]error{}
	asking.SetLimit(nodesAtOnce)
	for node := range t.nodes {
		asking.Go(func() error {
			var summary statsv1.Summary
			body, err := api.RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix(tenant.SummaryPath).
				SetHeader("Accept", "*/*").Timeout(nodeTimeout).DoRaw(ctx)
			if err == nil {
				err = json.Unmarshal(body, &summary)
			}
			mutex.Lock()
			defer mutex.Unlock()
			t.addUse(summary)
			if err != nil {
				silent[node] = err
			}
			return nil
		})
	}
	_ = asking.Wait()
	return silent
}

func (t tally) addUse(summary statsv1.Summary) {
	for _, pod := range summary.Pods {
		if row := t.pods[client.ObjectKey{Namespace: pod.PodRef.Namespace, Name: pod.PodRef.Name}]; row != nil {
			row.Used.add(Amounts{
				CPU:    float64(ptr.Deref(ptr.Deref(pod.CPU, statsv1.CPUStats{}).UsageNanoCores, 0)) / 1e9,
				Memory: int64(ptr.Deref(ptr.Deref(pod.Memory, statsv1.MemoryStats{}).WorkingSetBytes, 0)),
			})
		}
		for _, volume := range pod.VolumeStats {
			// Several pods may mount one claim.
			claim := client.ObjectKey{Namespace: pod.PodRef.Namespace, Name: ptr.Deref(volume.PVCRef, statsv1.PVCReference{}).Name}
			if row := t.claims[claim]; row != nil {
				row.Used.Storage += int64(ptr.Deref(volume.UsedBytes, 0))
				delete(t.claims, claim)
			}
		}
	}
}
