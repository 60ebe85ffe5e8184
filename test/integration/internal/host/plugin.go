package host

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/netprobe"
)

// PluginMode is how the host's network plugin treats a new pod's policies.
type PluginMode int32

// The modes.
const (
	// EnforcesLate is the default. Like kube-router, the plugin knows a pod once the API has its address.
	EnforcesLate PluginMode = iota
	EnforcesAtOnce
	IgnoresPolicies
)

// Plugin stands in for the network plugin. It judges only what the manager's network probe dials.
type Plugin struct{ mode atomic.Int32 }

// Set changes the mode for the whole host.
func (p *Plugin) Set(mode PluginMode) { p.mode.Store(int32(mode)) }

func (p *Plugin) is(mode PluginMode) bool { return p.mode.Load() == int32(mode) }

func (p *pod) runNetworkProbe(ctx context.Context, targets string) error {
	dialer := netprobe.Dialer{Dial: p.dial, Patience: netprobe.Patience, ReportFile: p.root + corev1.TerminationMessagePathDefault}
	if p.host.Plugin.is(IgnoresPolicies) {
		dialer.Patience = 2 * time.Second // Nothing would change in the rest of the time.
	}
	if err := os.MkdirAll(filepath.Dir(dialer.ReportFile), 0o700); err != nil {
		return err
	}
	return dialer.Run(ctx, targets)
}

func (p *pod) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var (
		current  corev1.Pod
		policies networkingv1.NetworkPolicyList
	)
	// A slow answer of the host's API must not look like a dropped packet.
	lifetime := p.host.lifetime
	target, err := netip.ParseAddrPort(address)
	err = errors.Join(err,
		p.host.Get(lifetime, client.ObjectKeyFromObject(p), &current), p.host.List(lifetime, &policies, client.InNamespace(p.Namespace)))
	if err != nil {
		return nil, err
	}
	isKnown := p.host.Plugin.is(EnforcesAtOnce) || p.host.Plugin.is(EnforcesLate) && current.Status.PodIP != ""
	if isKnown && !mayLeave(current.Labels, policies.Items, int32(target.Port())) {
		return nil, errors.New("a NetworkPolicy forbids it")
	}
	return new(net.Dialer).DialContext(context.WithoutCancel(ctx), network, p.host.network.listening(target.Addr(), int(target.Port())))
}

// mayLeave knows only rules that name no peer, and takes others to allow nothing.
func mayLeave(pod labels.Set, policies []networkingv1.NetworkPolicy, port int32) bool {
	isSelected := false
	isPort := func(open networkingv1.NetworkPolicyPort) bool { return open.Port == nil || open.Port.IntVal == port }
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil || !selector.Matches(pod) || !slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			continue
		}
		isSelected = true
		for _, rule := range policy.Spec.Egress {
			if len(rule.To) == 0 && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, isPort)) {
				return true
			}
		}
	}
	return !isSelected
}

// runWithHook reports nothing of a pod until its postStart hook has ended, as a kubelet does.
func (p *pod) runWithHook(ctx context.Context, hook *corev1.SleepAction) error {
	ended := make(chan error, 1)
	go func() { ended <- p.run(ctx, p.Spec.Containers[0]) }()
	select {
	case <-time.After(time.Duration(hook.Seconds) * time.Second):
		p.report(ctx, corev1.PodRunning, true, nil)
	case <-ctx.Done():
	}
	return <-ended
}
