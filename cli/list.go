package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
)

func listCommand() *cobra.Command {
	var (
		everywhere, watch bool
		selector          string
		printing          = genericclioptions.NewPrintFlags("")
	)
	command := onHost(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List tenant clusters", Args: cobra.NoArgs,
	}, func(ctx context.Context, h *host, _ []string) error {
		if everywhere {
			h.namespace = ""
		}
		format := *printing.OutputFormat
		layout := listLayout{withNamespace: everywhere, wide: format == "wide"}
		isTable := (format == "" || layout.wide) && *printing.TemplatePrinterFlags.TemplateArgument == ""
		found, err := h.nestedClusters(ctx, selector)
		switch {
		case err != nil:
			return err
		case watch && !isTable:
			return errors.New("--watch prints only a table; for other formats, use `kubectl get clusters --watch`")
		case watch:
			return h.watchClusters(ctx, selector, layout)
		case !isTable:
			return h.printList(printing, found)
		case len(found.Items) == 0:
			h.say("No clusters found.")
			return nil
		}
		return printTable(h.out, layout.cells(append([]listRow{listHeads}, h.listRows(ctx, found.Items)...)))
	})
	printing.AddFlags(command)
	completeFrom(command, "output", append(printing.AllowedFormats(), "wide")...)
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the clusters of every namespace")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "go on, and print a cluster's row again when it changes")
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
	found.Items = slices.DeleteFunc(found.Items, func(cluster clusterv1.Cluster) bool { return !clusters.IsNested(&cluster) })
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

type listRow struct{ namespace, name, status, version, endpoint, age, expires, tenant, message string }

var listHeads = listRow{"NAMESPACE", "NAME", "STATUS", "VERSION", "ENDPOINT", "AGE", "EXPIRES", "TENANT", "MESSAGE"}

func (h *host) listRows(ctx context.Context, found []clusterv1.Cluster) (rows []listRow) {
	for _, cluster := range found {
		parts := h.partsOf(ctx, &cluster)
		status, message := parts.summary()
		rows = append(rows, listRow{
			cluster.Namespace, cluster.Name, status, parts.plane.Spec.Version, parts.endpoint(),
			duration.HumanDuration(time.Since(cluster.CreationTimestamp.Time)), timestamp(parts.nested.Status.ExpirationTime),
			string(clusters.Tenant(&cluster).ID()), message,
		})
	}
	return rows
}

type listLayout struct{ withNamespace, wide, withExpiry bool }

// cells has a column for the expiry only if a cluster has one.
func (l listLayout) cells(rows []listRow) (cells [][]string) {
	l.withExpiry = l.withExpiry || slices.ContainsFunc(rows, func(row listRow) bool { return row != listHeads && row.expires != "" })
	for _, row := range rows {
		shown := []string{row.name, row.status, row.version, row.endpoint, row.age}
		if l.withNamespace {
			shown = slices.Insert(shown, 0, row.namespace)
		}
		if l.withExpiry {
			shown = append(shown, row.expires)
		}
		if l.wide {
			shown = append(shown, row.tenant, row.message)
		}
		cells = append(cells, shown)
	}
	return cells
}

// watchClusters asks again and again, since a row is made of three objects.
func (h *host) watchClusters(ctx context.Context, selector string, layout listLayout) error {
	const interval = 2 * time.Second
	layout.withExpiry = true
	shown, changed := map[string]listRow{}, []listRow{listHeads}
	err := wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		found, err := h.nestedClusters(ctx, selector)
		rows, gone := h.listRows(ctx, found.Items), maps.Clone(shown)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return false, err
		}
		for _, row := range rows {
			last := shown[row.tenant]
			if last.age = row.age; !layout.wide {
				last.message = row.message
			}
			if shown[row.tenant] = row; row != last {
				changed = append(changed, row)
			}
			delete(gone, row.tenant)
		}
		for id, row := range gone {
			row.status, row.message = "Deleted", ""
			changed = append(changed, row)
			delete(shown, id)
		}
		err, changed = printTable(h.out, layout.cells(changed)), nil
		return false, err
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The user has ended it.
	}
	return err
}
