package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/install"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/templates"
)

type installOptions struct {
	*writeFlags
	config.Options
	timeout time.Duration
}

func installCommand() *cobra.Command {
	var options installOptions
	command := withHostFlags(&cobra.Command{
		Use: "install", Short: "Install or upgrade the provider on a host that has Cluster API", Args: cobra.NoArgs, RunE: options.run,
		Example: "  nestling install\n" +
			"  nestling install --registry registry.example.com/mirror --image-pull-secret mirror --dry-run -o yaml",
	})
	options.writeFlags = addWriteFlags(command, "applied")
	flags := command.Flags()
	flags.StringVar(&options.ImageRepository, "registry", "", "a mirror that has all the images that 'nestling images' lists")
	flags.StringVar(&options.Image, "image", "", "the manager's image, if it is not this version's")
	flags.StringSliceVar(&options.ImagePullSecrets, "image-pull-secret", nil,
		"a Secret in "+config.Namespace+" for pulling the manager's image")
	flags.UintVar(&options.ConcurrentUpgrades, "concurrent-upgrades", 0,
		"how many tenants' control planes restart at once; the manager's default is 3")
	flags.DurationVar(&options.timeout, "timeout", connect.DefaultTimeout, "how long to wait for the manager")
	return command
}

func (o *installOptions) run(command *cobra.Command, _ []string) error {
	if err := errors.Join(o.check(), checkRegistry(o.ImageRepository)); err != nil {
		return err
	}
	for _, secret := range o.ImagePullSecrets {
		if len(validation.IsDNS1123Subdomain(secret)) > 0 {
			return fmt.Errorf("--image-pull-secret %q cannot name a Secret", secret)
		}
	}
	o.Image = cmp.Or(o.Image, managerImage(o.ImageRepository))
	objects, err := config.Components(o.Options)
	if err != nil {
		return err
	}
	if o.dryRun != clientDryRun {
		h, err := hostOf(command)
		if err == nil {
			err = checkHost(command.Context(), h)
		}
		if err == nil && o.dryRun == noDryRun {
			err = installProvider(command.Context(), h, objects, o.timeout)
		}
		if err != nil {
			return err
		}
	}
	return o.show(command.OutOrStdout(), objects)
}

func installProvider(ctx context.Context, h *connect.Host, objects []manifest.Object, timeout time.Duration) error {
	bare := manifest.Unstructured(objects)
	if err := install.Apply(ctx, h.API, bare); err != nil {
		return err
	}
	h.Say("Waiting for the manager")
	if err := install.Wait(ctx, h.API, bare, timeout); err != nil {
		return fmt.Errorf("the manager is not ready: %s", cmp.Or(managerProblem(ctx, h), err.Error()))
	}
	return templates.AwaitWebhooks(ctx, h.API, config.Namespace)
}
