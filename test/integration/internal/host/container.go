package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/agent"
	"nestling.example/nestling/controlplane"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/servers/activator"
	"nestling.example/nestling/servers/issuer"
	"nestling.example/nestling/servers/stats"
)

// run runs a container to its end: Nestling in this process, and any other as a program.
func (p *pod) run(ctx context.Context, container corev1.Container) error {
	name := filepath.Join(p.host.dir, "containerLogs", p.Namespace, p.Name, container.Name)
	command, commandErr := p.commandOf(ctx, container)
	if err := errors.Join(commandErr, os.MkdirAll(filepath.Dir(name), 0o700)); err != nil {
		return err
	}
	log, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	program, args := path.Base(command[0]), command[1:]
	switch {
	case container.Image == programs.ClusterAPIImage:
		return p.runClusterAPI(ctx, log, args)
	case len(container.Command) == 0:
		return p.runNestling(ctx, log, program, args)
	case strings.HasPrefix(program, "kube-"):
		args = append(args, "--bind-address="+p.bindIP())
	case program == "etcd":
		args = append(args, "--unsafe-no-fsync") // Only its process is ever killed, and that loses no write.
	}
	return p.host.execute(ctx, log, nil, program, args...)
}

func (p *pod) bindIP() string { return p.host.network.loopback(p.ip).String() }

// commandOf expands a container's variables, and leads its paths and addresses to the pod's own.
func (p *pod) commandOf(ctx context.Context, container corev1.Container) ([]string, error) {
	replacements := []string{"$$", "$", "0.0.0.0", p.bindIP()}
	for _, variable := range container.Env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			secret, err := p.secretValue(ctx, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
			if err != nil {
				return nil, err
			}
			value = string(secret)
		} else if from != nil {
			value = map[string]string{"metadata.name": p.Name, "status.podIP": p.ip.String()}[from.FieldRef.FieldPath]
		}
		replacements = append(replacements, "$("+variable.Name+")", value)
	}
	for _, mount := range container.VolumeMounts {
		replacements = append(replacements, mount.MountPath, p.root+mount.MountPath)
	}
	command, replacer := slices.Concat(container.Command, container.Args), strings.NewReplacer(replacements...)
	for i := range command {
		command[i] = replacer.Replace(command[i])
	}
	return command, nil
}

var oneHelm sync.Mutex

func (p *pod) runNestling(ctx context.Context, log io.Writer, command string, args []string) error {
	switch command {
	case "probe":
		return p.runNetworkProbe(ctx, args[1])
	case "snapshot":
		return controlplane.RunBackupTask(ctx, args[0], p.root, log)
	case "helm":
		// Helm keeps settings in globals, and takes its folders from the environment.
		oneHelm.Lock()
		defer oneHelm.Unlock()
		cache := filepath.Join(p.host.dir, "helm")
		return errors.Join(os.Setenv("HELM_CACHE_HOME", cache), os.Setenv("KUBECACHEDIR", cache), helm.Run(ctx, args[0]))
	}
	config, err := p.hostConfig(ctx)
	if err != nil {
		return err
	}
	flags := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		flags[name] = value
	}
	switch command {
	case "agent":
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchedTransport{&p.host.Watches, next} })
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return interruptedTransport{&p.host.Faults, next} })
		return agent.Run(ctx, agent.Options{
			ConfigFile: flags["--config"], CertFile: flags["--tls-cert"], KeyFile: flags["--tls-key"],
			CAFile: flags["--ca"], FrontProxyCAFile: flags["--front-proxy-ca"],
			Host: config, PodIP: p.ip.String(), BindIP: p.bindIP(),
		})
	case "stats":
		return stats.Run(ctx, serve.Options{Host: config, Namespace: p.Namespace, BindIP: p.bindIP()})
	case "issuer":
		return issuer.Run(ctx, serve.Options{Host: config, Namespace: p.Namespace, BindIP: p.bindIP()})
	case "activator":
		return activator.Run(ctx, serve.Options{Host: config, Namespace: p.Namespace, BindIP: p.bindIP()})
	case "manager":
		return p.runManager(ctx, log, config)
	}
	return fmt.Errorf("nestling %s needs a real container", command)
}

// hostConfig has the rights of the pod's ServiceAccount, and no more.
func (p *pod) hostConfig(ctx context.Context) (*rest.Config, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Spec.ServiceAccountName}}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	err := p.host.SubResource("token").Create(ctx, account, token)
	return &rest.Config{
		Host:            p.host.config.Host,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.host.config.CAData},
		BearerToken:     token.Status.Token,
		QPS:             -1,
	}, err
}

func (p *pod) runClusterAPI(ctx context.Context, log io.Writer, args []string) error {
	config, configErr := p.hostConfig(ctx)
	endpoint := clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
	content, err := kubeconfig.Write("host", "cluster-api", endpoint, clientcmdapi.AuthInfo{Token: config.BearerToken})
	file := filepath.Join(p.root, "kubeconfig")
	// Its webhooks listen on every address, so they get a port that is free on all.
	free, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(configErr, err, listenErr, os.WriteFile(file, content, 0o600)); err != nil {
		return err
	}
	_ = free.Close()
	p.host.network.moved.Store(netip.AddrPortFrom(p.ip, 9443), free.Addr().String())
	args = append(args, "--kubeconfig="+file, fmt.Sprint("--webhook-port=", free.Addr().(*net.TCPAddr).Port),
		"--webhook-cert-dir="+p.root+p.Spec.Containers[0].VolumeMounts[0].MountPath,
		"--health-addr="+p.bindIP()+":9440", "--diagnostics-address=0")
	return p.host.execute(ctx, log, nil, programs.ClusterAPI.Name, args...)
}

// execute kills the program when the context ends, as a power cut would.
func (h *Host) execute(ctx context.Context, log io.Writer, env []string, program string, args ...string) error {
	command := exec.CommandContext(ctx, h.programs[program], args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = h.dir, append(os.Environ(), env...), log, log
	return command.Run()
}
