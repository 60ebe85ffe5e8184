package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
)

func listCommand() *cobra.Command {
	var (
		everywhere bool
		selector   string
		printing   = genericclioptions.NewPrintFlags("")
	)
	command := onHost(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List tenant clusters", Args: cobra.NoArgs,
	}, func(ctx context.Context, h *host, _ []string) error {
		if everywhere {
			h.namespace = ""
		}
		found, err := h.nestedClusters(ctx, selector)
		if err != nil {
			return err
		}
		if format := *printing.OutputFormat; (format == "" || format == "wide") && *printing.TemplatePrinterFlags.TemplateArgument == "" {
			return h.printClusters(ctx, found.Items, everywhere, format == "wide")
		}
		return h.printList(printing, found)
	})
	printing.AddFlags(command)
	completeFrom(command, "output", append(printing.AllowedFormats(), "wide")...)
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the clusters of every namespace")
	command.Flags().StringVarP(&selector, "selector", "l", "", "list only clusters with these labels")
	return command
}

func (h *host) nestedClusters(ctx context.Context, selector string) (*clusterv1.ClusterList, error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	found := &clusterv1.ClusterList{}
	err = h.List(ctx, found, client.InNamespace(h.namespace), client.MatchingLabelsSelector{Selector: parsed})
	found.Items = slices.DeleteFunc(found.Items, func(cluster clusterv1.Cluster) bool {
		return cluster.Spec.InfrastructureRef.Kind != infrav1.NestedClusterKind
	})
	return found, err
}

func (h *host) printList(printing *genericclioptions.PrintFlags, found *clusterv1.ClusterList) error {
	printer, err := printing.ToPrinter()
	if err != nil {
		return err
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}, Items: []unstructured.Unstructured{}}
	for _, cluster := range found.Items {
		cluster.SetGroupVersionKind(clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&cluster)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, unstructured.Unstructured{Object: fields})
	}
	return printer.PrintObj(list, h.out)
}

func (h *host) printClusters(ctx context.Context, found []clusterv1.Cluster, withNamespace, wide bool) error {
	if len(found) == 0 {
		h.say("No clusters found.")
		return nil
	}
	rows := [][]string{{"NAMESPACE", "NAME", "STATUS", "VERSION", "ENDPOINT", "AGE", "TENANT", "MESSAGE"}}
	for _, cluster := range found {
		parts := h.partsOf(ctx, &cluster)
		status, message := parts.summary()
		rows = append(rows, []string{
			cluster.Namespace, cluster.Name, status, parts.plane.Spec.Version, parts.endpoint(),
			duration.HumanDuration(time.Since(cluster.CreationTimestamp.Time)), string(clusters.Tenant(&cluster).ID()), message,
		})
	}
	for i := range rows {
		if !wide {
			rows[i] = rows[i][:len(rows[i])-2]
		}
		if !withNamespace {
			rows[i] = rows[i][1:]
		}
	}
	return printTable(h.out, rows)
}
