package host

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/manager"
)

const managerVariable = "NESTLING_TEST_MANAGER"

// managerPlace is what a manager needs to know of its pod.
type managerPlace struct {
	Server, Token, BindIP string
	CA                    []byte
	Pod                   client.ObjectKey
}

func (m managerPlace) options() manager.Options {
	return manager.Options{
		ImageRepository: version.OfficialRegistry, ConcurrentUpgrades: 1, Pod: m.Pod, BindIP: m.BindIP, Clock: clock.RealClock{},
		Host: &rest.Config{Host: m.Server, TLSClientConfig: rest.TLSClientConfig{CAData: m.CA}, BearerToken: m.Token, QPS: -1},
	}
}

func (p *pod) runManager(ctx context.Context, log io.Writer, config *rest.Config) error {
	place := managerPlace{config.Host, config.BearerToken, p.bindIP(), config.CAData, client.ObjectKeyFromObject(p)}
	if !p.host.ManagerApart {
		options := place.options()
		options.Clock = &p.host.Clock
		options.Host.Wrap(func(next http.RoundTripper) http.RoundTripper { return faultyTransport{&p.host.Faults, next} })
		return manager.Run(ctx, options)
	}
	relayed, err := p.host.Outage.relay(p.host.lifetime, place.Server)
	if err != nil {
		return err
	}
	place.Server = relayed
	encoded, err := json.Marshal(place)
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "/proc/self/exe")
	command.Env, command.Stderr = append(os.Environ(), managerVariable+"="+string(encoded)), log
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	return command.Run()
}

// BeManager runs the manager if this process has been started to be one. TestMain must call it first.
func BeManager() (was bool, _ error) {
	var place managerPlace
	encoded := os.Getenv(managerVariable)
	if encoded == "" {
		return false, nil
	}
	if err := json.Unmarshal([]byte(encoded), &place); err != nil {
		return true, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctrl.SetLogger(klog.Background())
	return true, manager.Run(ctx, place.options())
}
