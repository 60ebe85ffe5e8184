package kubeconfig

import (
	"context"
	"log"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
)

// Await returns once the API server that a kubeconfig file names is ready.
func Await(ctx context.Context, file string) error {
	config, err := clientcmd.BuildConfigFromFlags("", file)
	if err != nil {
		return err
	}
	config.QPS, config.Timeout = -1, 5*time.Second
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	complain := rate.Sometimes{Interval: time.Minute}
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := api.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
		if err != nil {
			complain.Do(func() { log.Println("Waiting for the API server:", err) })
		}
		return err == nil, nil
	})
}
