package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/cobra"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"nestling.example/nestling/internal/version"
)

func managerImage(registry string) string {
	if registry != "" {
		return registry + "/nestling:" + version.Tag()
	}
	return version.Repository + ":" + version.Tag()
}

func checkRegistry(registry string) error {
	_, err := name.NewTag(managerImage(registry), name.StrictValidation)
	if err != nil || strings.Contains(registry, "//") || strings.HasSuffix(registry, "/") {
		return fmt.Errorf("--registry %q is not a registry with an optional path, such as registry.example.com/mirror", registry)
	}
	return nil
}

func officialImages(kubernetes string, dedicated bool) (images []string) {
	if dedicated {
		images = []string{
			"kube-scheduler:" + kubernetes, "kube-proxy:" + kubernetes,
			version.KonnectivityServer + ":" + version.Konnectivity, version.KonnectivityAgent + ":" + version.Konnectivity,
		}
	}
	for _, tag := range version.EtcdUpTo(kubernetes) {
		images = append(images, "etcd:"+tag)
	}
	coreDNS := version.CoreDNSRepository + ":" + version.Nearest(kubernetes).CoreDNS
	return append(images, coreDNS, "kube-apiserver:"+kubernetes, "kube-controller-manager:"+kubernetes)
}

func imagesCommand() *cobra.Command {
	var (
		registry  string
		versions  []string
		dedicated bool
	)
	command := &cobra.Command{
		Use: "images", Short: "List the images that a site without internet access must mirror", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return printImages(command.OutOrStdout(), registry, versions, dedicated)
		},
	}
	command.Flags().StringVar(&registry, "registry", "", "also print each image's name in this mirror")
	command.Flags().BoolVar(&dedicated, "dedicated-nodes", false, "also list those that a tenant with nodes of its own needs")
	command.Flags().StringSliceVar(&versions, "kubernetes-version", []string{version.Kubernetes}, "the versions that tenants will run")
	return command
}

func printImages(out io.Writer, registry string, versions []string, dedicated bool) error {
	if err := checkRegistry(registry); err != nil {
		return err
	}
	images := []string{managerImage("")}
	for _, asked := range versions {
		parsed, err := utilversion.ParseSemantic(asked)
		if err != nil {
			return fmt.Errorf("--kubernetes-version %q is not a full version, such as %s", asked, version.Kubernetes)
		}
		for _, image := range officialImages("v"+parsed.String(), dedicated) {
			image = version.OfficialRegistry + "/" + image
			if !slices.Contains(images, image) {
				images = append(images, image)
			}
		}
	}
	for i, image := range images {
		switch {
		case registry != "" && i == 0:
			image += " " + managerImage(registry)
		case registry != "":
			image += " " + registry + strings.TrimPrefix(image, version.OfficialRegistry)
		}
		fmt.Fprintln(out, image)
	}
	return nil
}
