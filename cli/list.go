package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/cli/internal/view"
)

func listCommand() *cobra.Command {
	var (
		everywhere, watch bool
		selector          string
		printing          = genericclioptions.NewPrintFlags("")
	)
	command := onHost(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List tenant clusters", Args: cobra.NoArgs,
	}, func(ctx context.Context, h *connect.Host, _ []string) error {
		if everywhere {
			h.Namespace = ""
		}
		format := *printing.OutputFormat
		layout := view.Layout{WithNamespace: everywhere, Wide: format == "wide"}
		isTable := (format == "" || layout.Wide) && *printing.TemplatePrinterFlags.TemplateArgument == ""
		found, err := h.NestedClusters(ctx, selector)
		switch {
		case err != nil:
			return err
		case watch && !isTable:
			return errors.New("--watch prints only a table; for other formats, use `kubectl get clusters --watch`")
		case watch:
			return watchClusters(ctx, h, selector, layout)
		case !isTable:
			return printList(h.Out, printing, found)
		case len(found.Items) == 0:
			h.Say("No clusters found.")
			return nil
		}
		return output.Table(h.Out, layout.Cells(append([]view.Row{view.Heads}, listRows(ctx, h, found.Items)...)))
	})
	printing.AddFlags(command)
	completeFrom(command, "output", append(printing.AllowedFormats(), "wide")...)
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the clusters of every namespace")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "go on, and print a cluster's row again when it changes")
	command.Flags().StringVarP(&selector, "selector", "l", "", "list only clusters with these labels")
	return command
}

func printList(out io.Writer, printing *genericclioptions.PrintFlags, found *clusterv1.ClusterList) error {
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
	return printer.PrintObj(list, out)
}

func listRows(ctx context.Context, h *connect.Host, found []clusterv1.Cluster) (rows []view.Row) {
	for _, cluster := range found {
		rows = append(rows, h.PartsOf(ctx, &cluster).Row(time.Now()))
	}
	return rows
}

// watchClusters polls, since a row is made of three objects.
func watchClusters(ctx context.Context, h *connect.Host, selector string, layout view.Layout) error {
	const interval = 2 * time.Second
	layout.WithExpiry = true
	var shown []view.Row
	heads := []view.Row{view.Heads}
	err := wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		found, err := h.NestedClusters(ctx, selector)
		if err != nil {
			return false, err
		}
		rows := listRows(ctx, h, found.Items)
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		changed := slices.Concat(heads, layout.Changes(shown, rows))
		shown, heads = rows, nil
		return false, output.Table(h.Out, layout.Cells(changed))
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The user has ended it.
	}
	return err
}
