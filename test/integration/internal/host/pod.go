package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

// HollowLabel is on a namespace whose pods only pass for ready. That is enough for what happens on the host alone.
const HollowLabel = "nestling.test/hollow"

// pod is one pod on the node. Its containers' files are under root.
type pod struct {
	*corev1.Pod
	host *Host
	ip   netip.Addr
	root string
}

func (h *Host) runPod(ctx context.Context, object *corev1.Pod) {
	p := &pod{Pod: object, host: h, ip: h.network.newIP(), root: filepath.Join(h.dir, "pods", string(object.UID))}
	defer func() {
		<-ctx.Done()
		_, _ = h.Delete(h.lifetime, object, client.GracePeriodSeconds(0), client.Preconditions{UID: &object.UID}), os.RemoveAll(p.root)
	}()
	var namespace corev1.Namespace
	if retry(ctx, func() error { return h.cache.Get(ctx, client.ObjectKey{Name: p.Namespace}, &namespace) }) != nil {
		return
	}
	hollow := namespace.Labels[HollowLabel] != "" || namespace.Labels[tenant.Label] != ""
	if retry(ctx, func() error { return p.schedule(ctx) }) != nil || !hollow && retry(ctx, func() error { return p.mount(ctx) }) != nil {
		return
	}
	if hollow {
		if retry(ctx, func() error { return p.checkReferences(ctx) }) == nil {
			for _, sidecar := range p.sidecars() {
				p.reportSidecar(ctx, sidecar, 0, true, nil)
			}
			p.report(ctx, corev1.PodRunning, true, nil)
		}
		return
	}
	var sidecars sync.WaitGroup
	defer sidecars.Wait()
	if len(p.sidecars()) > 0 {
		p.report(ctx, corev1.PodPending, false, nil)
		p.runSidecars(ctx, &sidecars)
	}
	// A container that has ended starts again after a second.
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := p.runContainers(ctx)
		exit, phase := exitOf(err), corev1.PodFailed
		if err == nil {
			message, _ := os.ReadFile(p.root + corev1.TerminationMessagePathDefault)
			phase, exit.Message = corev1.PodSucceeded, string(message)
		}
		if p.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			phase = corev1.PodRunning
		}
		p.report(ctx, phase, false, exit)
		return phase != corev1.PodRunning, nil
	})
}

func exitOf(err error) *corev1.ContainerStateTerminated {
	exit := &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}
	if err != nil {
		exit.ExitCode, exit.Message = 1, err.Error()
	}
	return exit
}

// checkReferences keeps a tenant's pod Pending while a Secret or ConfigMap that it mounts or reads is missing, as a kubelet does.
func (p *pod) checkReferences(ctx context.Context) (err error) {
	need := func(object client.Object, name string, optional *bool) {
		if err == nil && tenant.SourceUID(p) != "" && !ptr.Deref(optional, false) {
			err = p.host.Get(ctx, p.key(name), object)
		}
	}
	for _, container := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for _, from := range container.EnvFrom {
			if source := from.SecretRef; source != nil {
				need(&corev1.Secret{}, source.Name, source.Optional)
			} else {
				need(&corev1.ConfigMap{}, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
			}
		}
		for _, volume := range p.Spec.Volumes {
			switch {
			case !slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name }):
			case volume.Secret != nil:
				need(&corev1.Secret{}, volume.Secret.SecretName, volume.Secret.Optional)
			case volume.ConfigMap != nil:
				need(&corev1.ConfigMap{}, volume.ConfigMap.Name, volume.ConfigMap.Optional)
			case volume.Projected != nil:
				for _, source := range volume.Projected.Sources {
					if source.Secret != nil {
						need(&corev1.Secret{}, source.Secret.Name, source.Secret.Optional)
					}
				}
			}
		}
	}
	if err != nil {
		p.report(ctx, corev1.PodPending, false, nil)
	}
	return err
}

// schedule binds the pod once its claims are bound.
func (p *pod) schedule(ctx context.Context) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: nodeLabels}}
	if fits, _ := nodeaffinity.GetRequiredNodeAffinity(p.Pod).Match(node); !fits {
		<-ctx.Done()
		return ctx.Err()
	}
	for _, volume := range p.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			if _, err := p.volumeOf(ctx, source); err != nil {
				return err
			}
		}
	}
	return p.host.SubResource("binding").Create(ctx, p.DeepCopy(), &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: p.Name, UID: p.UID}, Target: corev1.ObjectReference{Name: nodeName},
	})
}

func (p *pod) runContainers(ctx context.Context) error {
	if hooks := p.Spec.Containers[0].Lifecycle; hooks != nil && hooks.PostStart != nil {
		return p.runWithHook(ctx, hooks.PostStart.Sleep)
	}
	p.report(ctx, corev1.PodPending, false, nil)
	for _, container := range slices.DeleteFunc(slices.Clone(p.Spec.InitContainers), isSidecar) {
		if err := p.run(ctx, container); err != nil {
			return err
		}
	}
	p.report(ctx, corev1.PodRunning, false, nil)
	return p.runProbed(ctx, p.Spec.Containers[0], func(ctx context.Context) { p.report(ctx, corev1.PodRunning, true, nil) })
}

// runProbed runs a container to its end, and calls onReady once its probe has passed.
func (p *pod) runProbed(ctx context.Context, container corev1.Container, onReady func(context.Context)) error {
	running, stop := context.WithCancel(ctx)
	probed := make(chan struct{})
	defer func() { stop(); <-probed }()
	go func() {
		defer close(probed)
		if retry(running, func() error { return p.probe(running, container) }) == nil {
			onReady(running)
		}
	}()
	return p.run(ctx, container)
}

// Like a kubelet, it verifies no certificate.
var prober = &http.Client{
	Timeout:   5 * time.Second,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
}

func (p *pod) probe(ctx context.Context, container corev1.Container) error {
	probe := cmp.Or(container.ReadinessProbe, container.StartupProbe)
	if probe == nil {
		return nil
	}
	action := probe.HTTPGet
	address := strings.ToLower(string(action.Scheme)) + "://" + p.host.network.listening(p.ip, portOf(container, action.Port)) + action.Path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := prober.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if response != nil {
		_ = response.Body.Close()
	}
	return err
}
