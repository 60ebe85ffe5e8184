package stats

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/types"
	statsv1 "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"nestling.example/nestling/tenant"
)

// pods are those that a caller may see, by their names on the host.
type pods map[types.NamespacedName]tenant.StatsPod

// report is a kubelet's whole answer. All callers share it.
type report interface {
	// write sends what it says of these pods, under the tenant's names. It says nothing of the node, whose use is every tenant's.
	write(http.ResponseWriter, pods)
}

type parser func([]byte) (report, error)

var parsers = map[string]parser{
	tenant.SummaryPath: parseSummary, tenant.ResourceMetricsPath: parseMetrics, tenant.CadvisorPath: parseMetrics,
}

func emptyReport(path, node string) report {
	if path == tenant.SummaryPath {
		return summary{Node: statsv1.NodeStats{NodeName: node}}
	}
	return metrics{}
}

type summary statsv1.Summary

func parseSummary(body []byte) (report, error) {
	var parsed summary
	err := json.Unmarshal(body, &parsed)
	return parsed, err
}

func (s summary) write(w http.ResponseWriter, wanted pods) {
	own := statsv1.Summary{Node: statsv1.NodeStats{NodeName: s.Node.NodeName, StartTime: s.Node.StartTime}, Pods: []statsv1.PodStats{}}
	for _, stats := range s.Pods {
		pod, isWanted := wanted[types.NamespacedName{Namespace: stats.PodRef.Namespace, Name: stats.PodRef.Name}]
		if !isWanted {
			continue
		}
		stats.PodRef.Namespace, stats.PodRef.UID = pod.Namespace, string(pod.UID)
		stats.Containers = slices.DeleteFunc(slices.Clone(stats.Containers), func(container statsv1.ContainerStats) bool {
			return !slices.Contains(pod.Containers, container.Name)
		})
		stats.VolumeStats = slices.Clone(stats.VolumeStats)
		for i, volume := range stats.VolumeStats {
			if volume.PVCRef != nil {
				stats.VolumeStats[i].PVCRef = &statsv1.PVCReference{Namespace: pod.Namespace, Name: volume.PVCRef.Name}
			}
		}
		own.Pods = append(own.Pods, stats)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(own)
}

type metrics map[string]*dto.MetricFamily

func parseMetrics(body []byte) (report, error) {
	text := expfmt.NewTextParser(model.UTF8Validation)
	families, err := text.TextToMetricFamilies(bytes.NewReader(body))
	return metrics(families), err
}

func (m metrics) write(w http.ResponseWriter, wanted pods) {
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		own := &dto.MetricFamily{Name: m[name].Name, Help: m[name].Help, Type: m[name].Type}
		for _, series := range m[name].Metric {
			if renamed := rename(series, wanted); renamed != nil {
				own.Metric = append(own.Metric, renamed)
			}
		}
		if len(own.Metric) > 0 {
			_, _ = expfmt.MetricFamilyToText(w, own)
		}
	}
}

// rename returns nil for a series that is not about one of the pods.
func rename(series *dto.Metric, wanted pods) *dto.Metric {
	value := func(name string) string {
		if i := slices.IndexFunc(series.Label, func(label *dto.LabelPair) bool { return label.GetName() == name }); i >= 0 {
			return series.Label[i].GetValue()
		}
		return ""
	}
	pod, isWanted := wanted[types.NamespacedName{Namespace: value("namespace"), Name: value("pod")}]
	if container := value("container"); !isWanted || container != "" && !slices.Contains(pod.Containers, container) {
		return nil
	}
	renamed := &dto.Metric{Gauge: series.Gauge, Counter: series.Counter, Untyped: series.Untyped, TimestampMs: series.TimestampMs}
	for _, label := range series.Label {
		if label.GetName() == "namespace" {
			label = &dto.LabelPair{Name: label.Name, Value: &pod.Namespace}
		}
		renamed.Label = append(renamed.Label, label)
	}
	return renamed
}
