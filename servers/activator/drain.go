package activator

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// longestDrain must be less than the pod's terminationGracePeriodSeconds.
const longestDrain = 25 * time.Second

// drain goes on serving while a tenant sleeps, since the activator cannot know whether its successor gets the callers yet.
func (a *activator) drain(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, longestDrain, true, func(context.Context) (bool, error) {
		routes := a.routes.Load()
		return (routes == nil || len(routes.ByTenant) == 0) && a.open.Load() == 0, nil
	})
}
