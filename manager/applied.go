package manager

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nestling.example/nestling/internal/owned"
)

const (
	appliedSecret, appliedKey = "nestling-applied", "digests"
	saveAppliedInterval       = time.Minute
	saveAppliedTimeout        = 3 * time.Second
)

// appliedRecord hands what one leading manager has applied to the next, which otherwise sends every tenant's objects again.
// A failure here costs only that.
type appliedRecord struct{ host *owned.Host }

func (r appliedRecord) Start(ctx context.Context) error {
	var record corev1.Secret
	_ = r.host.Live.Get(ctx, client.ObjectKey{Namespace: r.host.OwnNamespace, Name: appliedSecret}, &record)
	r.host.Applied.Import(record.Data[appliedKey])
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(saveAppliedInterval):
		}
		r.save(ctx)
	}
	return nil
}

func (r appliedRecord) save(ctx context.Context) {
	content := r.host.Applied.Export()
	if content == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveAppliedTimeout)
	defer cancel()
	record := corev1apply.Secret(appliedSecret, r.host.OwnNamespace).WithData(map[string][]byte{appliedKey: content})
	if err := r.host.Apply(ctx, record, client.ForceOwnership); err != nil {
		log.FromContext(ctx).Info("Cannot save what has been applied", "cause", err)
	}
}
