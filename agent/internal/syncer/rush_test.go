package syncer

import (
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNewsWaitsOnlyDuringARushAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r rush
		launch := func(count int, gap time.Duration) {
			for range count {
				r.noteLaunch()
				<-time.After(gap)
			}
		}
		news := &metav1.ObjectMeta{CreationTimestamp: metav1.Now()}
		expect := func(when string, want bool) {
			if got := r.delays(news); got != want {
				t.Errorf("%s: delayed is %v", when, got)
			}
		}
		launch(leastRush-1, time.Millisecond)
		expect("after a few launches", false)
		launch(1, time.Millisecond)
		expect("in a rush", true)
		launch(1, 2*lull)
		expect("after a lull", false)
		launch(leastRush, time.Millisecond)
		expect("in the next rush", true)
		launch(4*int(longestDelay/lull), lull/4)
		expect("in a rush without end", false)
	})
}
