package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/cli/internal/view"
)

// A reason that only a person can mend ends the wait once it has lasted this long.
const stuckAfter = 15 * time.Second

var (
	// ordinaryReasons are part of every start, and not worth a line.
	ordinaryReasons = []string{
		"Pending", "Starting", "WaitingForCluster", "WaitingForEndpoint", "WaitingForCertificates", "WaitingForCertManager",
		"WaitingForEtcd", "WaitingForAPIServer", "WaitingForAgent", "WaitingForDNS", "WaitingForAddon",
	}
	stuckReasons = []string{
		"ImageUnavailable", "ImageCannotStart", "NoStorageClass", "PodRefused", "Forbidden", "InvalidCA",
		"NoCertManager", "NoGatewayAPI", "NoGateway", "NoListener", "VolumeRetained", "InputUnusable",
	}
)

// AwaitReady shows each step of the tenant's start as it completes, and what holds one up.
func (t Tenant) AwaitReady(ctx context.Context, timeout time.Duration) error {
	start := time.Now()
	if cause := t.WhyNotReady(ctx, timeout); cause != "" {
		waited := time.Since(start).Round(time.Second)
		return fmt.Errorf("the cluster %q is not ready after %s, and the manager keeps trying. %s", t.name, waited, cause)
	}
	return nil
}

// WhyNotReady is AwaitReady, but returns only the cause, or nothing once the tenant is ready.
func (t Tenant) WhyNotReady(ctx context.Context, timeout time.Duration) (cause string) {
	p := progress{console: t.host.Console, start: time.Now(), cause: "The host did not answer."}
	err := wait.PollUntilContextTimeout(ctx, PollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		parts, err := t.Parts(ctx)
		if err != nil || ctx.Err() != nil {
			return false, ctx.Err() // The next look may succeed.
		}
		if done, stuck := p.note(parts.Steps(), time.Now()); !done {
			return false, stuck
		}
		p.cause = "Its API does not show a default ServiceAccount."
		return t.acceptsPods(ctx), nil
	})
	if err == nil {
		return ""
	}
	return p.cause
}

// progress follows a tenant's start.
type progress struct {
	console   output.Console
	start     time.Time
	completed int
	// cause is what holds up the next step, which has had this reason since reasonSince.
	cause, reason string
	reasonSince   time.Time
}

// note says what is new in the steps. It fails if they will not complete without a person's help.
func (p *progress) note(steps []view.Step, now time.Time) (done bool, stuck error) {
	for p.completed < len(steps) && steps[p.completed].Done() {
		p.console.Say("  ✓ %-20s %5.1f s", steps[p.completed].Title, now.Sub(p.start).Seconds())
		p.completed++
	}
	// A step that was done may have come undone, and then the later ones only wait for it.
	first := slices.IndexFunc(steps, func(step view.Step) bool { return !step.Done() })
	if first < 0 {
		return true, nil
	}
	next := steps[first]
	p.cause = next.Title + ": " + next.Message
	if next.Reason != p.reason {
		p.reason, p.reasonSince = next.Reason, now
		if !slices.Contains(ordinaryReasons, next.Reason) {
			p.console.Say("  … %s", p.cause)
		}
	}
	if slices.Contains(stuckReasons, p.reason) && now.Sub(p.reasonSince) > stuckAfter {
		return false, errors.New(p.reason)
	}
	return false, nil
}

// acceptsPods reports whether the tenant's default ServiceAccount exists, without which no pod can be
// created. It reports true if the tenant cannot be reached from here.
func (t Tenant) acceptsPods(ctx context.Context) bool {
	connection := t.quickLogin(ctx)
	if connection == nil {
		return true
	}
	core, err := corev1client.NewForConfig(connection)
	if err == nil {
		_, err = core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	}
	// The API server is still being restarted for a new address while it shows the old certificate.
	_, oldCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return !apierrors.IsNotFound(err) && !oldCertificate
}
