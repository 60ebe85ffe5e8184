// Package tunnel leads a loopback port to a pod, through the pod's API server.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"nestling.example/nestling/internal/workload"
)

// Target is a port of whichever ready pod a label selector picks.
type Target struct {
	Config              *rest.Config
	Namespace, Selector string
	Port                int
	// Start, if set, is called when no pod is ready. It returns once one may be.
	Start func(context.Context) error
}

// Serve relays each connection until the listener closes. Each gets a session and a pod of its own, so
// unlike with kubectl port-forward, neither a reset connection nor a replaced pod ends the tunnel.
func (t Target) Serve(ctx context.Context, listener net.Listener, complain func(error)) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		local, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer local.Close()
			if err := t.Relay(ctx, local); err != nil && ctx.Err() == nil {
				complain(err)
			}
		}()
	}
}

func (t Target) readyPod(ctx context.Context, api kubernetes.Interface) (string, error) {
	pods, err := api.CoreV1().Pods(t.Namespace).List(ctx, metav1.ListOptions{LabelSelector: t.Selector})
	if err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		if workload.APIServerIsReady(&pod) {
			return pod.Name, nil
		}
	}
	return "", fmt.Errorf("no pod with the labels %s is ready", t.Selector)
}

// Relay carries one connection, until either end hangs up.
func (t Target) Relay(ctx context.Context, local net.Conn) error {
	api, err := kubernetes.NewForConfig(t.Config)
	if err != nil {
		return err
	}
	pod, err := t.readyPod(ctx, api)
	if err != nil && t.Start != nil {
		if err := t.Start(ctx); err != nil {
			return err
		}
		pod, err = t.readyPod(ctx, api)
	}
	if err != nil {
		return err
	}
	transport, upgrader, err := spdy.RoundTripperFor(t.Config)
	if err != nil {
		return err
	}
	url := api.CoreV1().RESTClient().Post().Namespace(t.Namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	overWebSocket, err := portforward.NewSPDYOverWebsocketDialer(url, t.Config)
	if err != nil {
		return err
	}
	overSPDY := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	either := portforward.NewFallbackDialer(overWebSocket, overSPDY, func(error) bool { return true })
	session, _, err := either.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	open := func(streamType string) (io.ReadWriteCloser, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, strconv.Itoa(t.Port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(headers)
	}
	// The kubelet starts once it has both streams of the pair.
	problems, err := open(corev1.StreamTypeError)
	if err != nil {
		return err
	}
	remote, err := open(corev1.StreamTypeData)
	if err != nil {
		return err
	}
	problem := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(problems)
		problem <- text
	}()
	go func() {
		_, _ = io.Copy(remote, local)
		_ = remote.Close()
	}()
	// Once the pod has answered, the kubelet reports only that either side has hung up.
	if answered, _ := io.Copy(local, remote); answered > 0 {
		return nil
	}
	if text := <-problem; len(text) > 0 {
		return fmt.Errorf("reach the pod %s: %s", pod, text)
	}
	return nil
}
