package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/templates"
)

const demoName = "demo"

func demoCommand() *cobra.Command {
	return inSandbox(&cobra.Command{
		Use: "demo", Short: "Start the sandbox, create a tenant and run a pod in it", Args: cobra.NoArgs,
	}, runDemo)
}

func runDemo(command *cobra.Command, box *sandbox.Sandbox, _ []string) error {
	ctx, out := command.Context(), command.OutOrStdout()
	if err := box.Up(ctx, sandbox.Options{}, sandbox.ProviderPart); err != nil {
		return err
	}
	h, err := connect.ToHost(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: box.KubeconfigFile()}, &clientcmd.ConfigOverrides{}), consoleOf(command))
	if err != nil {
		return err
	}
	kubectl := shownKubectl{kubeconfig: filepath.Join(box.Dir(), demoName+".kubeconfig"), out: out}
	kubectl.program, err = box.Kubectl(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n$ nestling create %s --wait\n", demoName)
	if err := createDemoTenant(ctx, h, kubectl.kubeconfig); err != nil {
		return err
	}
	if err := kubectl.runPod(ctx); err != nil {
		return err
	}
	self, err := os.Executable()
	down := output.ShellWord(self) + " sandbox down"
	if name := command.Flag("name"); name.Changed {
		down += " --name " + name.Value.String()
	}
	fmt.Fprintf(out, `
The tenant is yours. Go on with:
  export PATH=%s:"$PATH"  # if you have no kubectl
  export KUBECONFIG=%s
  kubectl get pods,nodes
  kubectl exec -it hello -- sh

See the same pod from the host:
  kubectl --kubeconfig %s get clusters,pods -A

Remove it all:
  %s
`, output.ShellWord(filepath.Dir(kubectl.program)), output.ShellWord(kubectl.kubeconfig), output.ShellWord(box.KubeconfigFile()), down)
	return err
}

func createDemoTenant(ctx context.Context, h *connect.Host, kubeconfigFile string) error {
	running, err := h.Version(ctx)
	if err != nil {
		return err
	}
	template := templates.Cluster{Namespace: h.Namespace, Name: demoName, KubernetesVersion: version.Nearest(running).Kubernetes}
	objects, err := template.Render()
	if err == nil {
		err = createCluster(ctx, h, objects, false)
	}
	if err != nil && !errors.Is(err, errExists) {
		return err
	}
	if err := h.Tenant(demoName).AwaitReady(ctx, connect.DefaultTimeout); err != nil {
		return err
	}
	config, err := h.Tenant(demoName).Kubeconfig(ctx, false)
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(*config, kubeconfigFile)
}

// shownKubectl runs the real kubectl, and shows each command as a user would type it.
type shownKubectl struct {
	program, kubeconfig string
	out                 io.Writer
}

func (k shownKubectl) runPod(ctx context.Context) error {
	// An earlier demo may have left its pod.
	if err := k.command(ctx, "delete", "pod", "hello", "--ignore-not-found", "--now").Run(); err != nil {
		return fmt.Errorf("remove the pod of an earlier demo: %w", err)
	}
	for _, args := range [][]string{
		{"run", "hello", "--image=" + sandbox.BusyboxImage, "--", "sh", "-c", "echo Hello from $(hostname); exec sleep 86400"},
		{"wait", "pod/hello", "--for=condition=Ready", "--timeout=2m"},
		{"get", "pods", "-o", "wide"},
		{"logs", "hello"},
		{"exec", "hello", "--", "sh", "-c", "echo I run in the namespace $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)"},
	} {
		words := make([]string, len(args))
		for i, arg := range args {
			words[i] = output.ShellWord(arg)
		}
		fmt.Fprintf(k.out, "\n$ kubectl %s\n", strings.Join(words, " "))
		command := k.command(ctx, args...)
		command.Stdout = k.out
		if err := command.Run(); err != nil {
			return fmt.Errorf("kubectl %s: %w", args[0], err)
		}
	}
	return nil
}

func (k shownKubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, k.program, args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+k.kubeconfig, "KUBECACHEDIR="+k.kubeconfig+".cache")
	command.Stderr = os.Stderr
	return command
}
