package differential

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	pollInterval = 250 * time.Millisecond
	// Kubernetes gives out these node ports last.
	firstNodePort, nodePorts = 30000, 80
)

// Pair is a host and a tenant on it.
type Pair struct {
	Host, Tenant *Side
	// HostNamespace returns the namespace in which the host runs the pods of one of the tenant's.
	HostNamespace func(string) string
	// Patience is how long the host may take to settle, and then the tenant to be like it.
	Patience time.Duration

	lastPort atomic.Int32
}

// Finding is the first step after which the two sides differ.
type Finding struct {
	// Steps end with that step.
	Steps       Sequence
	Differences []string
}

func (f *Finding) String() string {
	return fmt.Sprintf("after step %d, %.200s\n%s", len(f.Steps), f.Steps[len(f.Steps)-1], strings.Join(f.Differences, "\n"))
}

// Run does a sequence on both sides, in a new namespace. It returns nil if they were alike after each step.
// A sequence from WithReboot needs awaitReboot.
func (p *Pair) Run(ctx context.Context, steps Sequence, awaitReboot func()) (_ *Finding, err error) {
	namespace := "sequence-" + strings.ToLower(rand.Text()[:6])
	newPlace := func(side *Side, hostNamespace string) *place {
		return &place{side, p.Host, namespace, hostNamespace, firstNodePort + int(p.lastPort.Add(1))%nodePorts}
	}
	host, tenant := newPlace(p.Host, namespace), newPlace(p.Tenant, p.HostNamespace(namespace))
	// A tenant is compared with a namespace at its own Pod Security level.
	baseline := map[string]string{"pod-security.kubernetes.io/enforce": "baseline"}
	if err := errors.Join(host.create(ctx, baseline), tenant.create(ctx, nil)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, host.remove(ctx, steps), tenant.remove(ctx, steps)) }()
	for i, step := range steps {
		if step == rebootStep {
			awaitReboot()
		}
		differences := doOnBoth(ctx, host, tenant, step)
		if len(differences) == 0 {
			differences, err = p.awaitAlike(ctx, host, tenant, steps[:i+1])
		}
		if err != nil {
			return nil, fmt.Errorf("%w\n%s", err, steps[:i+1].Script())
		}
		if len(differences) > 0 {
			return &Finding{steps[:i+1], differences}, nil
		}
	}
	return nil, nil
}

func doOnBoth(ctx context.Context, host, tenant *place, step string) []string {
	var (
		onHost string
		both   sync.WaitGroup
	)
	both.Go(func() { onHost = host.do(ctx, step) })
	inTenant := tenant.do(ctx, step)
	both.Wait()
	if (onHost == "") == (inTenant == "") {
		return nil
	}
	return []string{"only one side refused it", "host:   " + onHost, "tenant: " + inTenant}
}

// look returns a snapshot, and what is still to change in it. Only a snapshot that has settled is probed.
func (p *place) look(ctx context.Context, steps Sequence) (s *snapshot, pending string) {
	s, err := p.read(ctx, steps)
	if err != nil {
		return s, err.Error()
	}
	if pending := s.pending(); pending != "" {
		return s, pending
	}
	if err := p.probe(ctx, s); err != nil {
		return s, err.Error()
	}
	return s, s.pendingAnswer()
}

func (p *Pair) awaitAlike(ctx context.Context, host, tenant *place, steps Sequence) (differences []string, err error) {
	var (
		onHost      *snapshot
		hostPending string
		hasSettled  bool
	)
	deadline := time.Now().Add(p.Patience)
	backoff := wait.Backoff{Duration: pollInterval, Factor: 1.3, Steps: 100, Cap: 3 * time.Second}
	err = backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		onHost, hostPending = host.look(ctx, steps)
		if hostPending != "" {
			host.nudge(ctx, onHost)
			return time.Now().After(deadline), nil
		}
		if !hasSettled {
			hasSettled, deadline = true, time.Now().Add(p.Patience)
		}
		inTenant, pending := tenant.look(ctx, steps)
		tenant.nudge(ctx, inTenant)
		isLate := time.Now().After(deadline)
		if pending != "" && isLate {
			_ = tenant.probe(ctx, inTenant) // It only makes the report whole.
		}
		differences = compare(onHost.facts(), inTenant.facts(), steps)
		if pending != "" {
			differences = append(differences, "in the tenant, "+pending)
		}
		return len(differences) == 0 || isLate, nil
	})
	if hostPending != "" {
		return nil, errors.Join(err, fmt.Errorf("the host has not settled: %s\n%s", hostPending, strings.Join(onHost.facts(), "\n")))
	}
	return differences, err
}
