package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/tenant"
)

const (
	dryRunPatience = 5 * time.Second
	// flagsAnnotation has those with which nestling create has made a Cluster.
	flagsAnnotation = tenant.Domain + "/created-with"
)

var (
	errExists   = errors.New("exists already")
	exposeTypes = []string{"ClusterIP", "NodePort", "LoadBalancer", "Gateway"}
)

type createOptions struct {
	*writeFlags
	template       templates.Cluster
	expose         infrav1.Expose
	gateway, size  string
	nodes          infrav1.NodeType
	labels         map[string]string
	ephemeral      bool
	lifetime, idle time.Duration
	wait           bool
	timeout        time.Duration
}

func createCommand() *cobra.Command {
	var options createOptions
	command := withHostFlags(&cobra.Command{
		Use: "create NAME", Short: "Create a tenant cluster", Args: oneArgument, RunE: options.run,
		ValidArgsFunction: cobra.NoFileCompletions,
		Example: `  nestling create dev -n team-a --wait
  nestling create dev --expose Gateway --gateway infra/public --hostname dev.example.com
  nestling create pr-42 --ephemeral --expires-after 2h --labels team=shop
  nestling create dev --dry-run -o yaml > dev.yaml`,
	})
	options.writeFlags = addWriteFlags(command, "created")
	flags := command.Flags()
	flags.StringVar(&options.template.KubernetesVersion, "kubernetes-version", "",
		"the tenant's Kubernetes version; the default suits the host")
	flags.StringVar(&options.template.Flavor, "flavor", "", `"cert-manager" has cert-manager issue the certificates`)
	flags.StringVar((*string)(&options.expose.Type), "expose", "", "how to reach the API from outside: "+strings.Join(exposeTypes, ", "))
	flags.StringVar(&options.expose.Hostname, "hostname", "", "the API's DNS name outside the host")
	flags.Int32Var(&options.expose.Port, "port", 0, "the port that clients dial, for --expose LoadBalancer or Gateway")
	flags.StringVar(&options.gateway, "gateway", "", "[NAMESPACE/]NAME of the Gateway, for --expose Gateway")
	flags.StringVar((*string)(&options.nodes), "nodes", "", "whose nodes run its pods: Host (the default) or Dedicated")
	flags.StringToStringVar(&options.labels, "labels", nil, "labels for the Cluster, as KEY=VALUE,…")
	flags.StringVar(&options.size, "size", "", "how much the API server and etcd request: Small (the default), Medium or Large")
	flags.BoolVar(&options.ephemeral, "ephemeral", false, "give etcd no volume; the cluster's data goes with etcd's pod")
	flags.DurationVar(&options.lifetime, "expires-after", 0, "delete the cluster after this time")
	flags.DurationVar(&options.idle, "sleep-after", 0, "put the cluster to sleep when it has been idle for this time; a request wakes it")
	flags.BoolVar(&options.wait, "wait", false, "show each step, and return when the cluster can run pods")
	flags.DurationVar(&options.timeout, "timeout", connect.DefaultTimeout, "how long to wait")
	completeFrom(command, "expose", exposeTypes...)
	completeFrom(command, "size", "Small", "Medium", "Large")
	completeFrom(command, "nodes", string(infrav1.HostNodes), string(infrav1.DedicatedNodes))
	completeFrom(command, "flavor", "cert-manager")
	return command
}

func (o *createOptions) run(command *cobra.Command, args []string) error {
	if err := o.check(); err != nil {
		return err
	}
	namespace, _, err := kubeconfigLoader(command).Namespace()
	if clientcmd.IsEmptyConfig(err) {
		namespace, err = metav1.NamespaceDefault, nil // Manifests for Git need no host.
	}
	if err != nil {
		return err
	}
	o.template.Namespace, o.template.Name = namespace, args[0]
	if o.template.KubernetesVersion == "" {
		o.template.KubernetesVersion, err = o.suitedVersion(command)
		if err != nil {
			return err
		}
	}
	objects, err := o.render()
	if err != nil {
		return err
	}
	if o.dryRun == clientDryRun {
		return o.show(command.OutOrStdout(), objects)
	}
	h, err := hostOf(command)
	if err == nil {
		// The same command may be running elsewhere.
		isOvertaken := func(err error) bool { return errors.Is(err, errExists) }
		err = retry.OnError(retry.DefaultRetry, isOvertaken, func() error { return o.createOnce(command, h, objects) })
	}
	if err == nil {
		err = o.show(h.Out, objects)
	}
	if err != nil || !o.wait || o.dryRun != noDryRun {
		return explain(err)
	}
	if err := h.Tenant(args[0]).WakeIfIdle(command.Context()); err != nil {
		return err
	}
	return h.Tenant(args[0]).AwaitReady(command.Context(), o.timeout)
}

// createOnce may be repeated with the same flags. It then makes only what an interrupted run has left out.
func (o *createOptions) createOnce(command *cobra.Command, h *connect.Host, objects []manifest.Object) error {
	ctx, flags := command.Context(), o.shapingFlags(command)
	var cluster clusterv1.Cluster
	if h.API.Get(ctx, h.Key(o.template.Name), &cluster) != nil {
		noted := slices.Clone(objects)
		noted[0].Unstructured = objects[0].DeepCopy()
		noted[0].SetAnnotations(map[string]string{flagsAnnotation: flags})
		return createCluster(ctx, h, noted, o.dryRun == serverDryRun)
	}
	if err := refuseAnother(&cluster, flags); err != nil {
		return err
	}
	if end := h.PartsOf(ctx, &cluster).Nested.Status.ExpirationTime; !end.IsZero() {
		h.Say("Note: the cluster exists already, and still expires at %s.", output.Timestamp(end))
	}
	o.print.NamePrintFlags.Operation = "unchanged"
	missing := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		return h.API.Get(ctx, h.Key(object.GetName()), object.DeepCopy()) == nil
	})
	return createCluster(ctx, h, missing, o.dryRun == serverDryRun)
}

// refuseAnother returns nil only if a cluster that exists came from nestling create with the same flags.
func refuseAnother(cluster *clusterv1.Cluster, flags string) error {
	switch earlier, isNoted := cluster.Annotations[flagsAnnotation]; {
	case cluster.DeletionTimestamp != nil:
		return fmt.Errorf("the cluster %q is being deleted; wait for that with `nestling delete %[1]s`", cluster.Name)
	case !isNoted:
		return fmt.Errorf("the cluster %q %w in the namespace %q; choose another name, or delete it first",
			cluster.Name, errExists, cluster.Namespace)
	case earlier != flags:
		return fmt.Errorf("the cluster %q %w, and was created with other flags (%s); choose another name, or delete it first",
			cluster.Name, errExists, cmp.Or(earlier, "none"))
	}
	return nil
}

// shapingFlags returns those that make a difference to the cluster.
func (o *createOptions) shapingFlags(command *cobra.Command) string {
	var given []string
	const shaping = "kubernetes-version flavor expose hostname port gateway nodes size ephemeral expires-after sleep-after"
	for name := range strings.FieldsSeq(shaping) {
		if flag := command.Flag(name); flag.Value.String() != flag.DefValue && flag.Changed {
			given = append(given, "--"+name+"="+flag.Value.String())
		}
	}
	if len(o.labels) > 0 {
		given = append(given, "--labels="+labels.Set(o.labels).String())
	}
	return strings.Join(given, " ")
}

// suitedVersion asks the host. Manifests for Git need none, and then get the sandbox's version.
func (o *createOptions) suitedVersion(command *cobra.Command) (string, error) {
	ctx := command.Context()
	if o.dryRun == clientDryRun {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dryRunPatience)
		defer cancel()
	}
	var running string
	h, err := hostOf(command)
	if err == nil {
		running, err = h.Version(ctx)
	}
	if err != nil && o.dryRun == clientDryRun {
		fmt.Fprintf(command.ErrOrStderr(),
			"Note: no host answers, so the version is %s; --kubernetes-version picks another.\n", version.Kubernetes)
		return version.Kubernetes, nil
	}
	return version.Nearest(running).Kubernetes, err
}

// createCluster makes all of a cluster's objects, or none if the host would refuse one.
func createCluster(ctx context.Context, h *connect.Host, objects []manifest.Object, dryRun bool) error {
	createAll := func(options ...client.CreateOption) error {
		for _, object := range objects {
			err := h.API.Create(ctx, object.DeepCopy(), options...)
			if apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("%s %q %w in the namespace %q; choose another name, or delete it first",
					object.GetKind(), object.GetName(), errExists, h.Namespace)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := createAll(client.DryRunAll)
	if apierrors.IsNotFound(err) && !dryRun {
		err = h.API.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Namespace}})
		if err == nil {
			h.Say("namespace/%s created", h.Namespace)
			err = createAll(client.DryRunAll)
		}
	}
	if err != nil || dryRun {
		return err
	}
	return createAll()
}
