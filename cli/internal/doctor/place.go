package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/workload"
)

const pollInterval = 500 * time.Millisecond

// place is a namespace with probe pods, on the host or in the tenant.
type place struct {
	api       client.Client
	config    *rest.Config
	namespace string
	patience  time.Duration
}

func (p place) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.namespace, Name: name, Labels: map[string]string{"role": name}}
}

// retry repeats an attempt until it succeeds, and returns its last error if it never does.
func (p place) retry(ctx context.Context, attempt func() error) (last error) {
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, p.patience, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return last
}

var errNoImage = errors.New("no image")

func (p place) awaitRunning(ctx context.Context, names ...string) error {
	return p.retry(ctx, func() error {
		for _, name := range names {
			var pod corev1.Pod
			if err := p.api.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, &pod); err != nil {
				return err
			}
			switch reason, problem := workload.PodProblem(&pod); {
			case pod.Status.Phase == corev1.PodRunning:
			case reason == workload.ImageUnavailableReason:
				return fmt.Errorf("%w: the pod %s", errNoImage, problem)
			case problem != "":
				return fmt.Errorf("the pod %s", problem)
			default:
				return fmt.Errorf("the pod does not start: %s", cmp.Or(workload.LastWarning(ctx, p.api, &pod), "it is still pending"))
			}
		}
		return nil
	})
}

func (p place) podIP(ctx context.Context, name string) (string, error) {
	var pod corev1.Pod
	err := p.api.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, &pod)
	return pod.Status.PodIP, err
}

func (p place) awaitAnswer(ctx context.Context, pod string, args ...string) error {
	return p.retry(ctx, func() error {
		_, err := p.exec(ctx, pod, args...)
		return err
	})
}

// awaitDial waits until the pod "client" finds an address open or closed, as wanted.
func (p place) awaitDial(ctx context.Context, address, wanted, otherwise string) error {
	return p.retry(ctx, func() error {
		found, err := p.exec(ctx, "client", "probe", "dial", address)
		if err == nil && found != wanted {
			return errors.New(otherwise)
		}
		return err
	})
}

func (p place) exec(ctx context.Context, pod string, args ...string) (string, error) {
	core, err := corev1client.NewForConfig(p.config)
	if err != nil {
		return "", err
	}
	options := &corev1.PodExecOptions{Container: "probe", Command: append([]string{"/nestling"}, args...), Stdout: true, Stderr: true}
	address := core.RESTClient().Post().Namespace(p.namespace).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(options, clientgoscheme.ParameterCodec).URL()
	executor, err := remotecommand.NewWebSocketExecutor(p.config, http.MethodGet, address.String())
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	var stdout, stderr strings.Builder
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}); err != nil {
		return "", errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "error: "), err.Error()))
	}
	return stdout.String(), nil
}
