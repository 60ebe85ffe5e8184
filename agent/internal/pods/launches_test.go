package pods

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/tenant"
)

func TestAPodIsSentOnlyIfItCannotHaveRun(t *testing.T) {
	nothing, notOnHost, wasOnHost, issued := evidence{}, evidence{stage: unsent}, evidence{stage: arrived}, evidence{hasTokens: true}
	for _, c := range []struct {
		pod   string
		known evidence
		want  verdict
	}{
		{"", nothing, markFirst},
		{"blocked", notOnHost, markFirst},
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

// world is the state of one run-once pod in the tenant, in the agent and on the host.
type world struct {
	isMarked, isBound            bool
	stage                        stage
	onHost, isRunning, hasTokens bool
	runs                         int
}

// synced takes the steps of the launcher and of follow, given the host's answer to a creation.
func (w world) synced(template *corev1.Pod, answer string) world {
	source, tracked := template.DeepCopy(), &launches{byUID: map[types.UID]launch{"pod": {stage: w.stage}}}
	if w.isMarked {
		source.Status = podstatus.Launching(source.Status, metav1.Time{})
	}
	if w.isBound {
		source.Spec.NodeName = "node"
	}
	decide := func() verdict {
		return decideLaunch(source, evidence{stage: tracked.of("pod").stage, hasTokens: w.hasTokens})
	}
	switch {
	case w.onHost && !w.isBound && needsMark(source):
		tracked.arrive("pod")
		w.isMarked = true
	case w.onHost:
		tracked.arrive("pod")
		w.isBound, w.hasTokens = true, len(source.Spec.Volumes) > 0
	case decide() == markFirst:
		tracked.notSent("pod")
		w.isMarked = true
	case decide() != mayHaveRun:
		tracked.sending("pod")
		w.onHost = strings.HasPrefix(answer, "stored")
		switch answer {
		case "stored":
			tracked.arrive("pod")
		case "rejected":
			tracked.notSent("pod")
		}
		w.isMarked = decide() == mayHaveRun // Otherwise the SyncError replaces the mark.
	}
	w.stage = tracked.of("pod").stage
	return w
}

// This tries every order of syncs, lost answers, restarts of the agent, and starts and deletions on the host.
func TestARunOncePodNeverRunsTwice(t *testing.T) {
	for _, described := range []string{"", "bound", "declares mounts", "declares mounts bound"} {
		pod, seen := podThat(t, described), map[world]bool{}
		var visit func(world)
		visit = func(w world) {
			if seen[w] {
				return
			}
			seen[w] = true
			if w.runs > 1 {
				t.Fatalf("a pod that is %q has run twice: %+v", described, w)
			}
			for _, answer := range []string{"stored", "stored, but lost", "rejected", "lost"} {
				visit(w.synced(pod, answer))
			}
			restarted, deleted, started := w, w, w
			restarted.stage, deleted.onHost, deleted.isRunning = unknown, false, false
			if w.onHost && !w.isRunning && (w.hasTokens || len(pod.Spec.Volumes) == 0) {
				started.isRunning, started.runs = true, w.runs+1
			}
			visit(restarted)
			visit(deleted)
			visit(started)
		}
		visit(world{isBound: pod.Spec.NodeName != ""})
		if !slices.ContainsFunc(slices.Collect(maps.Keys(seen)), func(w world) bool { return w.runs == 1 }) {
			t.Errorf("a pod that is %q never runs", described)
		}
	}
}
