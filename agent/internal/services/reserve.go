package services

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

const (
	awaitInterval  = 20 * time.Millisecond
	reclaimTimeout = 10 * time.Second
)

// Reserve has the host allocate what a Service needs that is being created, or changed from old, and writes
// it into the Service. The request can still fail, so it only ever adds to the host.
func (c *Controller) Reserve(ctx context.Context, service, old *corev1.Service, dryRun bool) error {
	t := c.shared.Settings()
	if cache.MetaObjectToName(service) == APIService {
		service.Spec.ClusterIP, service.Spec.ClusterIPs = t.APIServerIP, []string{t.APIServerIP}
		return nil
	}
	if !dryRun {
		complete(service, old)
	}
	wanted, err := hostService(t, service)
	if err != nil {
		return err
	}
	// On a dry run the host would answer with an address that the tenant rejects.
	if err := admitBalancer(t, service, old, wanted); err != nil || dryRun {
		return err
	}
	// The tenant will refuse it in its own words. One bad name can stall the host's allocator for minutes.
	if len(validation.IsDNS1123Label(service.Name)) > 0 {
		return nil
	}
	hostNS, err := c.awaitHostNamespace(ctx, service.Namespace)
	if err != nil {
		return err
	}
	if old == nil {
		return c.reserveNew(ctx, hostNS, service, wanted)
	}
	return c.reserveMore(ctx, t, hostNS, service, wanted, old.Spec)
}

// complete fills in what the API server would only after admission: a generated name, and what an update leaves open.
func complete(service, old *corev1.Service) {
	if service.Name == "" && service.GenerateName != "" {
		service.Name = names.SimpleNameGenerator.GenerateName(service.GenerateName)
	}
	if old != nil {
		inherit(&service.Spec, old.Spec)
	}
}

// awaitHostNamespace is for a Service that comes right after its namespace, as with helm install --create-namespace.
func (c *Controller) awaitHostNamespace(ctx context.Context, namespace string) (found *hostcache.Namespace, err error) {
	c.namespaces.Need(namespace)
	err = wait.PollUntilContextCancel(ctx, awaitInterval, true, func(context.Context) (bool, error) {
		found = c.host.namespaces.Get(namespace)
		return found != nil, nil
	})
	if err != nil {
		if refusal := c.namespaces.WhyNoHostNamespace(namespace); refusal != nil {
			return nil, refusal
		}
		return nil, fmt.Errorf("the namespace %q has no host namespace yet; try again, and check that Nestling's manager runs", namespace)
	}
	return found, nil
}

func (c *Controller) reserveNew(ctx context.Context, hostNS *hostcache.Namespace, service, wanted *corev1.Service) error {
	if _, err := c.tenant.api(hostNS.Name).Get(ctx, service.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err // If it exists, the tenant will say so.
	}
	c.host.id.Mark(&wanted.ObjectMeta, service.Name, "")
	var reserved *corev1.Service
	err := wait.PollUntilContextCancel(ctx, awaitInterval, true, func(ctx context.Context) (done bool, err error) {
		reserved, err = c.tryToReserve(ctx, hostNS, wanted)
		return reserved != nil, err
	})
	if wait.Interrupted(err) {
		return errors.New("the host is still removing an earlier Service of this name; try again")
	}
	if err == nil {
		inherit(&service.Spec, reserved.Spec)
	}
	return err
}

// tryToReserve returns nil while an earlier host Service of the name is in the way.
func (c *Controller) tryToReserve(ctx context.Context, hostNS *hostcache.Namespace, wanted *corev1.Service) (*corev1.Service, error) {
	earlier, err := c.host.api(hostNS).Get(ctx, wanted.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		// Until the tenant has stored the Service, it must lead to no pod: the tenant's own admission may still refuse it.
		reservation := wanted.DeepCopy()
		reservation.Spec.Selector = nil
		return c.reserved(c.create(ctx, hostNS, reservation))
	}
	if err != nil {
		return c.reserved(nil, err)
	}
	switch forEarlier(c.host.id, hostNS.Key(wanted.Name), earlier, wanted.Spec) {
	case reportTaken:
		return nil, syncerror.NameTaken("Service", wanted.Name)
	case release:
		return nil, c.kind.RemoveOrphan(ctx, hostNS, earlier)
	case write:
		reused := earlier.DeepCopy()
		reused.Spec = updatedSpec(wanted.Spec, earlier.Spec)
		inherit(&reused.Spec, earlier.Spec)
		return c.reserved(c.host.api(hostNS).Update(ctx, reused, metav1.UpdateOptions{}))
	}
	return nil, nil
}

// reserved turns the host's answer into that of tryToReserve. A write that has lost a race is tried again.
func (c *Controller) reserved(host *corev1.Service, err error) (*corev1.Service, error) {
	if queue.IsStale(err) {
		return nil, nil
	}
	return host, c.shared.HostRefusal(err)
}

// reserveMore reserves in a hold what a changed Service lacks.
func (c *Controller) reserveMore(
	ctx context.Context, t translate.Tenant, hostNS *hostcache.Namespace, service, wanted *corev1.Service, old corev1.ServiceSpec,
) error {
	if err := c.kind.CheckQuota(ctx, wanted); err != nil {
		return err
	}
	hold := holdFor(t, service, old)
	if hold == nil {
		return nil
	}
	held, err := c.host.api(hostNS).Get(ctx, hold.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		held, err = c.create(ctx, hostNS, hold)
	}
	if err != nil {
		return c.shared.HostRefusal(err)
	}
	if !c.host.id.Owns(held) || len(held.Spec.Ports) != len(hold.Spec.Ports) {
		return syncerror.NameTaken("Service", hold.Name)
	}
	takeFromHold(&service.Spec, old, held.Spec)
	return nil
}
