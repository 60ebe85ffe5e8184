package pods

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

func TestAPodIsSentOnlyIfItCannotHaveRun(t *testing.T) {
	nothing, notOnHost, wasOnHost, issued := evidence{}, evidence{stage: unsent}, evidence{stage: arrived}, evidence{hasTokens: true}
	for _, c := range []struct {
		pod   string
		known evidence
		want  verdict
	}{
		{"", nothing, markFirst},
		{"hindered", notOnHost, markFirst},
		{"restarts", nothing, send},
		{"", wasOnHost, mayHaveRun},
		{"restarts", wasOnHost, mayHaveRun},
		{"declares mounts", wasOnHost, mayHaveRun},
		{"restarts running", nothing, mayHaveRun},
		{"declares mounts", evidence{predatesRestore: true}, mayHaveRun},
		{"marked", nothing, mayHaveRun},
		{"marked", notOnHost, send},
		{"marked", evidence{stage: unsent, hasTokens: true}, mayHaveRun},
		{"marked declares", nothing, mayHaveRun},
		{"marked declares mounts", nothing, confirmFirst},
		{"marked declares mounts", notOnHost, send},
		{"marked declares mounts bound", nothing, mayHaveRun},
		{"marked declares mounts", issued, mayHaveRun},
		{"declares mounts", issued, markFirst},
		{"declares mounts bound", issued, mayHaveRun},
		{"declares mounts bound restarts", issued, send},
	} {
		if got := decideLaunch(podThat(t, c.pod), c.known); got != c.want {
			t.Errorf("a pod that is %q, with %+v: got %d, want %d", c.pod, c.known, got, c.want)
		}
	}
}

func TestOnlyARejectionOrAWithdrawalLetsAMarkedPodBeSent(t *testing.T) {
	transitions := map[string]func(*launches, types.UID){
		"notSent": (*launches).notSent, "sending": (*launches).sending, "arrive": (*launches).arrive,
		"notWithdrawn": (*launches).notWithdrawn, "withdrew": (*launches).withdrew, "forget": (*launches).forget,
		"withdrawing": func(l *launches, uid types.UID) { l.withdrawing(uid, "host") },
		"leave":       func(l *launches, uid types.UID) { l.leave(uid, &corev1.Pod{}) },
	}
	for steps, want := range map[string]verdict{
		"":                                    mayHaveRun,
		"notSent":                             send,
		"notSent forget":                      mayHaveRun,
		"notSent sending":                     mayHaveRun,
		"notSent sending notSent":             send,
		"notSent sending arrive":              mayHaveRun,
		"notSent leave":                       mayHaveRun,
		"leave sending notSent":               mayHaveRun,
		"arrive withdrawing":                  mayHaveRun,
		"arrive withdrawing notWithdrawn":     mayHaveRun,
		"arrive withdrawing withdrew":         send,
		"arrive withdrawing withdrew sending": mayHaveRun,
	} {
		tracked := newLaunches()
		for step := range strings.FieldsSeq(steps) {
			transitions[step](tracked, "pod")
		}
		if got := decideLaunch(podThat(t, "marked"), evidence{stage: tracked.of("pod").stage}); got != want {
			t.Errorf("after %q: got %d, want %d", steps, got, want)
		}
	}
}

func TestOnlyTheHostPodThatWasWithdrawnIsNoLoss(t *testing.T) {
	hostPod := func(uid types.UID) *corev1.Pod {
		host := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}}
		tenant.ID("dev").Mark(&host.ObjectMeta, "web", "pod")
		return host
	}
	tracked := newLaunches()
	tracked.withdrawing("pod", "first")
	if !tracked.isWithdrawn(hostPod("first")) || tracked.isWithdrawn(hostPod("second")) {
		t.Error("it does not tell the withdrawn host pod from its successor")
	}
	tracked.notWithdrawn("pod")
	if tracked.isWithdrawn(hostPod("first")) {
		t.Error("a host pod that has stayed passes for withdrawn")
	}
}

// This plays syncs, lost answers, restarts of the agent and the host's own steps in any order.
func TestARunOncePodNeverRunsTwice(t *testing.T) {
	pods := []*corev1.Pod{podThat(t, ""), podThat(t, "declares mounts"), podThat(t, "declares mounts bound")}
	rapid.Check(t, func(t *rapid.T) {
		source, tracked := rapid.SampledFrom(pods).Draw(t, "pod").DeepCopy(), newLaunches()
		needsTokens, onHost, isRunning, hasTokens, runs := len(source.Spec.Volumes) > 0, false, false, false, 0
		decide := func() verdict {
			return decideLaunch(source, evidence{stage: tracked.of("pod").stage, hasTokens: hasTokens})
		}
		sync := func(t *rapid.T) {
			switch {
			case onHost:
				tracked.arrive("pod")
				if needsMark(source) {
					source.Status = podstatus.Launching(source.Status, metav1.Time{})
				} else {
					source.Spec.NodeName, hasTokens = "node", needsTokens
				}
			case decide() == markFirst:
				source.Status = podstatus.Launching(source.Status, metav1.Time{})
				tracked.notSent("pod")
			case decide() != mayHaveRun:
				tracked.sending("pod")
				answer := rapid.SampledFrom([]string{"stored", "rejected", "lost after storing", "lost"}).Draw(t, "answer")
				onHost = answer == "stored" || answer == "lost after storing"
				switch answer {
				case "stored":
					tracked.arrive("pod")
				case "rejected":
					tracked.notSent("pod")
				}
				if answer != "stored" && decide() != mayHaveRun {
					source.Status = podstatus.Blocked(source.Status, source, outageReason, "", metav1.Time{})
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"sync": sync, "sync again": sync,
			"the agent restarts":      func(*rapid.T) { tracked = newLaunches() },
			"the host deletes unseen": func(*rapid.T) { onHost, isRunning = false, false },
			"the kubelet starts it": func(t *rapid.T) {
				if onHost && !isRunning && hasTokens == needsTokens {
					isRunning, runs = true, runs+1
				}
				if runs > 1 {
					t.Fatal("it has run twice")
				}
			},
		})
	})
}
