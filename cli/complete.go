package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const completionTimeout = 3 * time.Second

func matching(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

func completeContexts(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := kubeconfigLoader(command).RawConfig()
	return matching(slices.Sorted(maps.Keys(config.Contexts)), typed)
}

// completeNames completes a command's one argument with the names of the host's objects of a kind.
func completeNames(list client.ObjectList) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var names []string
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		if h, err := hostOf(command); err == nil && len(args) == 0 && h.API.List(ctx, list, client.InNamespace(h.Namespace)) == nil {
			_ = meta.EachListItem(list, func(item runtime.Object) error {
				names = append(names, item.(client.Object).GetName())
				return nil
			})
		}
		return matching(names, typed)
	}
}

var completeClusters = completeNames(&clusterv1.ClusterList{})

func completeFrom(command *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
