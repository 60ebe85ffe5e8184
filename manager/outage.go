package manager

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"nestling.example/nestling/config"
)

const (
	// Losing the Lease ends the process and its webhooks, so these are long enough for a slow host.
	leaseDuration, renewDeadline, retryPeriod = time.Minute, 40 * time.Second, 5 * time.Second

	hostPollInterval, hostTimeout = 500 * time.Millisecond, 3 * time.Second
	// An API server that answers for this long without being ready may still serve what the manager needs.
	unreadyPatience = 20 * time.Second
)

// outlastOutages waits for the host's API, and sets the manager up to work again as soon as that returns from an outage.
func outlastOutages(ctx context.Context, flags Options, settings *ctrl.Options) (err error) {
	if err := awaitHost(ctx, flags.Host); err != nil {
		return err
	}
	settings.Cache.HTTPClient, err = newCacheClient(flags.Host)
	if err != nil {
		return err
	}
	settings.LeaderElectionResourceLockInterface, err = newLease(flags)
	return err
}

// newLease holds the Lease under the pod's name. The kubelet restarts a container only after its process has ended, so
// the new process need not wait for the old one's Lease to run out.
func newLease(flags Options) (resourcelock.Interface, error) {
	holder := resourcelock.ResourceLockConfig{Identity: flags.Pod.Name}
	return resourcelock.NewFromKubeconfig(
		resourcelock.LeasesResourceLock, flags.Pod.Namespace, config.ManagerName, holder, flags.Host, renewDeadline)
}

// awaitHost returns once the host's API is there. A manager that exited instead would have to wait for the kubelet's backoff.
func awaitHost(ctx context.Context, host *rest.Config) error {
	api, err := discovery.NewDiscoveryClientForConfig(host)
	if err != nil {
		return err
	}
	complain, silentAt := rate.Sometimes{Interval: time.Minute}, time.Now()
	return wait.PollUntilContextCancel(ctx, hostPollInterval, true, func(ctx context.Context) (bool, error) {
		err := api.RESTClient().Get().AbsPath("/readyz").Timeout(hostTimeout).MaxRetries(0).Do(ctx).Error()
		if _, answers := errors.AsType[*apierrors.StatusError](err); !answers {
			silentAt = time.Now()
		}
		if err != nil {
			complain.Do(func() { klog.FromContext(ctx).Info("Waiting for the host's API", "error", err) })
		}
		return err == nil || time.Since(silentAt) > unreadyPatience, nil
	})
}

// newCacheClient returns the client of the manager's watches. It holds a request while the host's API is away, since an
// informer that got the errors would wait up to a minute before its next try.
func newCacheClient(host *rest.Config) (*http.Client, error) {
	patient := rest.CopyConfig(host)
	patient.UserAgent = cmp.Or(patient.UserAgent, rest.DefaultKubernetesUserAgent())
	patient.Wrap(func(next http.RoundTripper) http.RoundTripper { return patientTransport{host, next} })
	return rest.HTTPClientFor(patient)
}

type patientTransport struct {
	host *rest.Config
	next http.RoundTripper
}

func (t patientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil || request.Method != http.MethodGet || awaitHost(request.Context(), t.host) != nil {
		return response, err
	}
	return t.next.RoundTrip(request)
}
