package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/sandbox"
)

const hostPlace, tenantPlace, dedicatedPlace = "host", "tenant", "dedicated"

// preparations start a sandbox for each place, and return the path of a kubeconfig.
var preparations = map[string]func(context.Context, *sandbox.Sandbox) (string, error){
	hostPlace: func(ctx context.Context, box *sandbox.Sandbox) (string, error) {
		if _, err := runNestling(ctx, box, "sandbox up --parts= --nodes=2 --name="+sandboxName); err != nil {
			return "", err
		}
		return withoutProxy(box.KubeconfigFile(), "")
	},
	tenantPlace: func(ctx context.Context, box *sandbox.Sandbox) (string, error) {
		if _, err := runNestling(ctx, box, "sandbox up --parts=provider --nodes=2 --name="+sandboxName, "create dev --wait"); err != nil {
			return "", err
		}
		return tenantKubeconfig(ctx, box)
	},
	dedicatedPlace: prepareDedicated,
}

func prepareDedicated(ctx context.Context, box *sandbox.Sandbox) (string, error) {
	if _, err := runNestling(ctx, box, "sandbox up --parts=provider --name="+sandboxName); err != nil {
		return "", err
	}
	policy := &infrav1.NestedPolicy{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	policy.Spec.Limits.NodeTypes = []infrav1.NodeType{infrav1.DedicatedNodes}
	host, err := box.Client()
	if err == nil {
		err = host.Create(ctx, policy)
	}
	if err != nil {
		return "", err
	}
	const machine = "sandbox machine %s --name=" + sandboxName + " --number=%d"
	join, err := runNestling(ctx, box, fmt.Sprintf(machine, "start", 1), fmt.Sprintf(machine, "start", 2),
		"create dev --nodes=Dedicated --wait", "join-command dev")
	if err == nil {
		join = " -- " + join + " --ignore-preflight-errors=SystemVerification"
		_, err = runNestling(ctx, box, fmt.Sprintf(machine, "run", 1)+join, fmt.Sprintf(machine, "run", 2)+join)
	}
	if err != nil {
		return "", err
	}
	return tenantKubeconfig(ctx, box)
}

// runNestling runs each command in turn, and returns what the last one prints.
func runNestling(ctx context.Context, box *sandbox.Sandbox, commands ...string) (string, error) {
	var printed []byte
	for _, line := range commands {
		args := strings.Fields(line)
		command := exec.CommandContext(ctx, nestling, args...)
		command.Env, command.Stderr = append(os.Environ(), "KUBECONFIG="+box.KubeconfigFile()), os.Stderr
		var err error
		printed, err = command.Output()
		if err != nil {
			return "", fmt.Errorf("nestling %s: %w", args[0], err)
		}
	}
	return string(printed), nil
}

func tenantKubeconfig(ctx context.Context, box *sandbox.Sandbox) (string, error) {
	var service corev1.Service
	printed, printErr := runNestling(ctx, box, "kubeconfig dev")
	host, err := box.Client()
	err = errors.Join(printErr, err)
	if err == nil {
		err = host.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "dev-apiserver"}, &service)
	}
	file := filepath.Join(box.Dir(), "tenant.kubeconfig")
	if err := errors.Join(err, os.WriteFile(file, []byte(printed), 0o600)); err != nil {
		return "", err
	}
	return withoutProxy(file, service.Spec.ClusterIP)
}

// withoutProxy writes a kubeconfig for use in the node's network, where no Service's name resolves. The tests of
// WebSockets ignore a kubeconfig's proxy.
func withoutProxy(file, serviceIP string) (string, error) {
	config, err := clientcmd.LoadFromFile(file)
	if err != nil {
		return "", err
	}
	for _, cluster := range config.Clusters {
		cluster.ProxyURL = ""
		if serviceIP != "" {
			cluster.Server, cluster.TLSServerName = "https://"+serviceIP+":443", "kubernetes"
		}
	}
	return file + ".direct", clientcmd.WriteToFile(*config, file+".direct")
}
