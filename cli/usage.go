package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/usage"
)

// controlPlaneCell stands where a row has no namespace of the tenant's. No namespace can have this name.
const controlPlaneCell = "(control plane)"

type usageOptions struct {
	everywhere, byNamespace bool
	selector, format        string
}

func usageCommand() *cobra.Command {
	var options usageOptions
	command := onHost(&cobra.Command{
		Use: "usage [NAME]", Short: "Show the CPU, memory and storage that tenants request and use", Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: completeClusters, Example: "  nestling usage -A --by-namespace -o csv > usage.csv",
	}, options.run)
	flags := command.Flags()
	flags.BoolVarP(&options.everywhere, "all-namespaces", "A", false, "show the clusters of every namespace")
	flags.StringVarP(&options.selector, "selector", "l", "", "show only clusters with these labels")
	flags.BoolVar(&options.byNamespace, "by-namespace", false, "give each namespace of a tenant, and its control plane, a row")
	flags.StringVarP(&options.format, "output", "o", "table", "table, json or csv; the last two are in cores and bytes")
	completeFrom(command, "output", "table", "json", "csv")
	return command
}

func (o *usageOptions) run(ctx context.Context, h *connect.Host, args []string) error {
	if !slices.Contains([]string{"table", "json", "csv"}, o.format) {
		return fmt.Errorf("--output %q is not known; use table, json or csv", o.format)
	}
	if len(args) > 0 && (o.everywhere || o.selector != "") {
		return errors.New("give either a cluster's name, or --all-namespaces and --selector")
	}
	found, err := o.clusters(ctx, h, args)
	if err != nil {
		return err
	}
	api, err := corev1client.NewForConfig(h.Config)
	if err != nil {
		return err
	}
	report, err := usage.Collect(ctx, h.API, api, found)
	if err != nil {
		return fmt.Errorf("%w; it needs to list the host's namespaces, pods and claims, and so is for the host's admin", err)
	}
	for _, node := range slices.Sorted(maps.Keys(report.SilentNodes)) {
		h.Say("Warning: what is used on the node %s is missing: %v", node, report.SilentNodes[node])
	}
	rows := report.Rows
	if !o.byNamespace {
		rows = report.ByCluster()
	}
	return o.print(h.Out, rows)
}

func (o *usageOptions) clusters(ctx context.Context, h *connect.Host, names []string) ([]clusterv1.Cluster, error) {
	if len(names) > 0 {
		cluster, err := h.Cluster(ctx, names[0])
		if err != nil {
			return nil, err
		}
		return []clusterv1.Cluster{*cluster}, nil
	}
	if o.everywhere {
		h.Namespace = ""
	}
	found, err := h.NestedClusters(ctx, o.selector)
	if err != nil {
		return nil, err
	}
	return found.Items, nil
}

func (o *usageOptions) print(out io.Writer, rows []usage.Row) error {
	switch o.format {
	case "json":
		return output.JSON(out, append([]usage.Row{}, rows...))
	case "csv":
		heads := "namespace cluster tenant_namespace cpu_requested_cores cpu_used_cores " +
			"memory_requested_bytes memory_used_bytes storage_requested_bytes storage_used_bytes"
		cores := func(amount float64) string { return fmt.Sprintf("%.3f", amount) }
		return csv.NewWriter(out).WriteAll(o.cells(heads, rows, cores, func(amount int64) string { return fmt.Sprint(amount) }))
	}
	heads := "NAMESPACE CLUSTER TENANT-NAMESPACE CPU-REQUESTED CPU-USED MEMORY-REQUESTED MEMORY-USED STORAGE-REQUESTED STORAGE-USED"
	millicores := func(amount float64) string { return fmt.Sprintf("%.0fm", 1000*amount) }
	return output.Table(out, o.cells(heads, rows, millicores, func(amount int64) string { return fmt.Sprint(amount>>20, "Mi") }))
}

// cells holds only numbers and the names of Kubernetes objects, none of which can start a spreadsheet's formula.
func (o *usageOptions) cells(heads string, rows []usage.Row, cpu func(float64) string, size func(int64) string) [][]string {
	cells := [][]string{strings.Fields(heads)}
	for _, row := range rows {
		cells = append(cells, []string{
			row.Namespace, row.Cluster, cmp.Or(row.TenantNamespace, controlPlaneCell), cpu(row.Requested.CPU), cpu(row.Used.CPU),
			size(row.Requested.Memory), size(row.Used.Memory), size(row.Requested.Storage), size(row.Used.Storage),
		})
	}
	for i := range cells {
		if !o.byNamespace {
			cells[i] = slices.Delete(cells[i], 2, 3)
		}
	}
	return cells
}
