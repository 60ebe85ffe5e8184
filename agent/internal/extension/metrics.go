package extension

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/kubernetes"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"nestling.example/nestling/agent/internal/respond"
	"nestling.example/nestling/tenant"
)

// metricsPath is where the metrics API is served.
const metricsPath = "/apis/metrics.k8s.io/v1beta1"

// Metrics serves the usage of a tenant's pods from the host's metrics API. It has none for nodes, whose
// usage is other tenants' too. The API server has authorised each request before it gets here.
type Metrics struct {
	ID   tenant.ID
	Host kubernetes.Interface
	// Pods returns the tenant's pods in a namespace, or in all for "".
	Pods func(namespace string) []*corev1.Pod
}

// Handler returns the routes under metricsPath.
func (m Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+metricsPath, func(w http.ResponseWriter, _ *http.Request) {
		respond.JSON(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: metricsv1.SchemeGroupVersion.String(),
			APIResources: []metav1.APIResource{{Name: "pods", Namespaced: true, Kind: "PodMetrics", Verbs: []string{"get", "list"}}},
		})
	})
	for _, path := range []string{"/pods", "/namespaces/{namespace}/pods", "/namespaces/{namespace}/pods/{name}"} {
		mux.HandleFunc("GET "+metricsPath+path, m.serve)
	}
	return mux
}

func (m Metrics) serve(w http.ResponseWriter, r *http.Request) {
	selector, labelErr := labels.Parse(r.URL.Query().Get("labelSelector"))
	fieldSelector, fieldErr := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err := errors.Join(labelErr, fieldErr); err != nil {
		respond.Error(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	name := r.PathValue("name")
	pods := slices.DeleteFunc(m.Pods(r.PathValue("namespace")), func(pod *corev1.Pod) bool {
		selected := selector.Matches(labels.Set(pod.Labels)) &&
			fieldSelector.Matches(fields.Set{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace})
		return name != "" && pod.Name != name || !selected || pod.Status.Phase != corev1.PodRunning
	})
	found, err := m.measure(r.Context(), pods)
	switch {
	case err != nil:
		respond.Error(w, apierrors.NewServiceUnavailable("the host's metrics API does not answer: "+err.Error()))
	case strings.Contains(r.Header.Get("Accept"), "as=Table") && (name == "" || len(found) > 0):
		respond.JSON(w, http.StatusOK, asTable(found))
	case name == "":
		respond.JSON(w, http.StatusOK, metricsv1.PodMetricsList{TypeMeta: metricsKind("PodMetricsList"), Items: found})
	case len(found) == 0:
		respond.Error(w, apierrors.NewNotFound(metricsv1.Resource("pods"), name))
	default:
		respond.JSON(w, http.StatusOK, found[0])
	}
}

func (m Metrics) measure(ctx context.Context, pods []*corev1.Pod) ([]metricsv1.PodMetrics, error) {
	found, byNamespace := []metricsv1.PodMetrics{}, map[string]map[string]metricsv1.PodMetrics{}
	for _, pod := range pods {
		if byNamespace[pod.Namespace] == nil {
			measured, err := m.onHost(ctx, pod.Namespace)
			if err != nil {
				return nil, err
			}
			byNamespace[pod.Namespace] = measured
		}
		if usage, measured := byNamespace[pod.Namespace][pod.Name]; measured {
			usage.TypeMeta = metricsKind("PodMetrics")
			usage.ObjectMeta = metav1.ObjectMeta{
				Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, CreationTimestamp: usage.CreationTimestamp,
			}
			// An autoscaler gives up on a container that is not in the pod's spec, such as one that the host has injected.
			usage.Containers = slices.DeleteFunc(usage.Containers, func(used metricsv1.ContainerMetrics) bool {
				declared := slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
				return !slices.ContainsFunc(declared, func(own corev1.Container) bool { return own.Name == used.Name })
			})
			found = append(found, usage)
		}
	}
	return found, nil
}

func (m Metrics) onHost(ctx context.Context, namespace string) (map[string]metricsv1.PodMetrics, error) {
	content, err := m.Host.Discovery().RESTClient().Get().AbsPath(metricsPath, "namespaces", m.ID.HostNamespace(namespace), "pods").
		Param("labelSelector", tenant.Label+"="+string(m.ID)).SetHeader("Accept", "application/json").DoRaw(ctx)
	var list metricsv1.PodMetricsList
	if err == nil {
		err = json.Unmarshal(content, &list)
	}
	byName := map[string]metricsv1.PodMetrics{}
	for _, usage := range list.Items {
		byName[usage.Name] = usage
	}
	return byName, err
}

// asTable has the columns that kubectl shows for metrics-server.
func asTable(found []metricsv1.PodMetrics) metav1.Table {
	table := metav1.Table{TypeMeta: metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "Table"}}
	table.ColumnDefinitions = []metav1.TableColumnDefinition{
		{Name: "Name", Type: "string", Format: "name"}, {Name: "cpu", Type: "string"}, {Name: "memory", Type: "string"},
		{Name: "Window", Type: "string"},
	}
	for _, pod := range found {
		var total corev1.ResourceList
		for _, container := range pod.Containers {
			total = quota.Add(total, container.Usage)
		}
		cells := []any{pod.Name, total.Cpu().String(), total.Memory().String(), pod.Window.Duration.String()}
		table.Rows = append(table.Rows, metav1.TableRow{Cells: cells, Object: runtime.RawExtension{Object: &pod}})
	}
	return table
}

func metricsKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metricsv1.SchemeGroupVersion.String(), Kind: kind}
}
