package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/patch"
)

type grantOptions struct {
	accessTarget
	role, secret                 string
	verbs, resources, namespaces []string
	expiration, timeout          time.Duration
	print, exec, internal        bool
	// command is the one that has these options.
	command *cobra.Command
}

func grantCommand() *cobra.Command {
	var options grantOptions
	command := onHost(&cobra.Command{
		Use: "grant NAME --cluster CLUSTER", Short: "Keep a scoped kubeconfig for a cluster in a Secret on the host", Args: oneArgument,
		Example: `  nestling access grant ci --cluster dev --cluster-role edit --in-namespace shop
  nestling access grant watcher --cluster dev --verb get,list --resource pods,deployments.apps --print
  nestling access grant bootstrap --client --cluster prod-context --cluster-role cluster-admin`,
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		spec, err := options.spec(args[0])
		if err != nil {
			return err
		}
		if options.direct {
			return grantDirectly(ctx, h, args[0], spec, options)
		}
		return grantByManager(ctx, h, args[0], spec, options)
	})
	options.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&options.role, "cluster-role", "", "a ClusterRole of the cluster to grant, such as view")
	flags.StringSliceVar(&options.verbs, "verb", nil, "verbs to grant on --resource")
	flags.StringSliceVar(&options.resources, "resource", nil, "plural resources, as RESOURCE[.GROUP][/SUBRESOURCE]")
	flags.StringSliceVar(&options.namespaces, "in-namespace", nil, "the cluster's namespaces in which the rights hold (default all)")
	flags.StringVar(&options.secret, "secret", "", "the Secret for the kubeconfig (default NAME)")
	flags.DurationVar(&options.expiration, "expiration", time.Hour, "the life of a token")
	flags.DurationVar(&options.timeout, "timeout", time.Minute, "how long to wait for the manager")
	flags.BoolVar(&options.print, "print", false, "print the kubeconfig, with the cluster's exposed address; with --client, store none")
	flags.BoolVar(&options.internal, "internal", false, "print the Secret's own kubeconfig, even if the cluster is exposed")
	flags.BoolVar(&options.exec, "exec", false, "print one that gets each token from the host's Secret, and so does not expire")
	options.command = command
	return command
}

func (o grantOptions) spec(name string) (addonsv1.NestedCredentialSpec, error) {
	spec := addonsv1.NestedCredentialSpec{
		ClusterRef: meta.Reference{Name: o.cluster}, ClusterRoleName: o.role,
		SecretName: meta.ObjectName(o.secret), ExpirationSeconds: int32(o.expiration.Seconds()),
	}
	switch {
	case len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > validation.LabelValueMaxLength:
		return spec, fmt.Errorf("%q cannot name a credential; use up to 63 lower-case letters, digits, dashes and dots", name)
	case o.cluster == "" && !o.direct:
		return spec, errors.New("name the cluster with --cluster")
	case (o.role == "") == (len(o.verbs) == 0) || (len(o.verbs) == 0) != (len(o.resources) == 0):
		return spec, errors.New("give either --cluster-role, or both --verb and --resource")
	case (o.exec || o.internal) && (!o.print || o.direct):
		return spec, errors.New("--exec and --internal need --print, and a manager; leave out --client")
	case o.expiration < 10*time.Minute || o.expiration > 30*24*time.Hour:
		return spec, errors.New("--expiration must be between 10m and 720h")
	}
	for _, namespace := range o.namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return spec, fmt.Errorf("--in-namespace: %q cannot name a namespace", namespace)
		}
		spec.Namespaces = append(spec.Namespaces, meta.NamespaceName(namespace))
	}
	for _, text := range o.resources {
		qualified, subresource, _ := strings.Cut(text, "/")
		resource, group, _ := strings.Cut(qualified, ".")
		spec.Rules = append(spec.Rules, rbacv1.PolicyRule{
			Verbs: o.verbs, APIGroups: []string{group}, Resources: []string{path.Join(resource, subresource)},
		})
	}
	if problems := grant.CheckVerbs(nil, spec.Rules); len(problems) > 0 {
		return spec, fmt.Errorf("--verb: %s", problems[0].ErrorBody())
	}
	return spec, nil
}

func grantByManager(ctx context.Context, h *connect.Host, name string, spec addonsv1.NestedCredentialSpec, options grantOptions) error {
	if _, err := h.Cluster(ctx, options.cluster); err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	var credential, before *addonsv1.NestedCredential
	// The manager may be writing its status.
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		credential = &addonsv1.NestedCredential{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: name}}
		_, err := controllerutil.CreateOrUpdate(ctx, h.API, credential, func() error {
			before = credential.DeepCopy()
			// No flag sets these two.
			spec.Format, spec.Address = credential.Spec.Format, credential.Spec.Address
			credential.Spec = spec
			return nil
		})
		return err
	})
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, connect.PollInterval, options.timeout, true, func(ctx context.Context) (bool, error) {
		err := h.API.Get(ctx, h.Key(name), credential)
		reason := conditions.GetReason(credential, clusterv1.ReadyCondition)
		isFinal := reason == clusterv1.ReadyCondition || reason == grant.UnknownResourceReason
		return credential.Status.ObservedGeneration == credential.Generation && isFinal, err
	})
	if ready := conditions.Get(credential, clusterv1.ReadyCondition); err == nil && ready.Reason == grant.UnknownResourceReason {
		return errors.Join(errors.New(ready.Message), putBack(ctx, h.API, credential, before))
	}
	if err != nil || !conditions.IsTrue(credential, clusterv1.ReadyCondition) {
		cause := cmp.Or(conditions.GetMessage(credential, clusterv1.ReadyCondition), fmt.Sprint(err))
		return fmt.Errorf("the NestedCredential %q exists, but is not ready: %s", name, cause)
	}
	namespace := cmp.Or(string(credential.Status.SecretNamespace), h.Namespace)
	h.Say("It is in the Secret %s/%s, and is kept current.", namespace, credential.Status.SecretName)
	if !options.print {
		return nil
	}
	return printCredential(ctx, h, credential, options)
}

// putBack undoes a grant that the cluster has refused.
func putBack(ctx context.Context, host client.Writer, credential, before *addonsv1.NestedCredential) error {
	if before.UID == "" {
		return host.Delete(ctx, credential)
	}
	return patch.Edit(ctx, host, credential, func() { credential.Spec = before.Spec })
}
