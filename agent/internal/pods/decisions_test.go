package pods

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// traits are what podThat makes a pod of.
var traits = map[string]string{
	"pending":   "status: {phase: Pending}",
	"running":   "status: {phase: Running}",
	"failed":    "status: {phase: Failed}",
	"lost":      "status: {phase: Failed, reason: RemovedFromHost}",
	"stopped":   "status: {containerStatuses: [{state: {waiting: {reason: ClusterSlept}}}]}",
	"marked":    "status: {conditions: [{type: " + string(translate.SyncedCondition) + ", reason: Launching}]}",
	"blocked":   "status: {conditions: [{type: " + string(translate.SyncedCondition) + ", reason: " + outageReason + "}]}",
	"restarts":  "spec: {restartPolicy: Always}",
	"high":      "spec: {priority: 1}",
	"patient":   "spec: {preemptionPolicy: Never}",
	"bound":     "spec: {nodeName: node}",
	"declares":  "spec: {volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: token}}]}}]}",
	"mounts":    "spec: {containers: [{name: c, volumeMounts: [{name: v, mountPath: /v}]}]}",
	"replica":   "metadata: {ownerReferences: [{kind: ReplicaSet, controller: true}]}",
	"job":       "metadata: {ownerReferences: [{kind: Job, controller: true}]}",
	"task":      "metadata: {ownerReferences: [{kind: TaskRun, controller: true}]}",
	"finalizer": "metadata: {finalizers: [example.test/keep]}",
}

// podThat takes traits, and "deleted=N" for a grace period.
func podThat(t *testing.T, described string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	for word := range strings.FieldsSeq("pending " + described) {
		text, known := traits[word]
		if grace, isDeleted := strings.CutPrefix(word, "deleted="); isDeleted {
			text, known = "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z', deletionGracePeriodSeconds: "+grace+"}", true
		}
		if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil || !known {
			t.Fatalf("the trait %q: %v", word, err)
		}
	}
	return pod
}

func TestARunOncePodIsMarkedBeforeItCanStart(t *testing.T) {
	for described, want := range map[string]bool{"blocked": true, "": true, "marked": false, "running": false, "restarts": false} {
		pod := podThat(t, "declares mounts "+described)
		if got := needsMark(pod); got != want {
			t.Errorf("%q: got %t", described, got)
		}
		if needsMark(pod) {
			pod.Status = podstatus.Launching(pod.Status, metav1.Now())
		}
		pod.Spec.NodeName = "node"
		if runsOnce(pod) && decideLaunch(pod, evidence{}) != mayHaveRun {
			t.Errorf("%q: a new agent that finds nothing on the host would send it again", described)
		}
	}
}

func TestAnEndIsPassedOnOnlyWhenOneSideHasAskedForIt(t *testing.T) {
	for _, c := range []struct {
		source, host string
		want         ending
		grace        int64
	}{
		{"running", "running", goesOn, 0},
		{"failed", "failed", goesOn, 0},
		{"running replica", "failed", goesOn, 0},
		{"running deleted=30 finalizer", "running", deleteOnHost, 30},
		{"running deleted=30", "running deleted=30", goesOn, 0},
		{"running deleted=5", "running deleted=30", deleteOnHost, 5},
		{"running deleted=0", "running", deleteOnHost, 1},
		{"running deleted=0", "running deleted=1", goesOn, 0},
		{"running deleted=9999", "running", deleteOnHost, hostpod.MaxGraceSeconds},
		{"lost", "pending", stopOnHost, 0},
		{"lost", "running deleted=30", goesOn, 0},
		{"running", "running deleted=30", goesOn, 0},
		{"running replica", "running deleted=30", evictInTenant, 30},
		{"failed job", "failed deleted=0", goesOn, 0},
	} {
		if got, grace := endingOf(podThat(t, c.source), podThat(t, c.host)); got != c.want || ptr.Deref(grace, 0) != c.grace {
			t.Errorf("%q, and %q on the host: got %d with %d s", c.source, c.host, got, ptr.Deref(grace, 0))
		}
	}
}

func TestAnEndedPodStaysUnlessItWasDeletedOrBlocksAReplacement(t *testing.T) {
	for pod, want := range map[string]bool{
		"failed":                      false,
		"failed replica restarts":     false,
		"lost restarts":               false,
		"lost job":                    false,
		"lost task":                   false,
		"lost replica restarts":       true,
		"failed deleted=30 finalizer": true,
		"failed deleted=0 finalizer":  false,
		"failed deleted=0":            true,
	} {
		if got := mayRemove(podThat(t, pod)); got != want {
			t.Errorf("%q: got %t", pod, got)
		}
	}
}

func TestOnlyAHostPodThatNeverHadANodeIsWithdrawn(t *testing.T) {
	for _, c := range []struct {
		source, host          string
		predatesRestore, want bool
	}{
		{"", "", false, true},
		{"", "", true, false},
		{"", "bound", false, false},
		{"", "deleted=0", false, false},
		{"", "failed", false, false},
		{"deleted=0", "", false, false},
		{"lost", "", false, false},
	} {
		if got := mayWithdraw(podThat(t, c.source), podThat(t, c.host), c.predatesRestore); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestOnlyALivePodOfALowerPriorityIsPreempted(t *testing.T) {
	later := time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)
	for pods, want := range map[[2]string]bool{
		{"high", "running"}: true, {"high patient", "running"}: false, {"high", "running high"}: false, {"", "running high"}: false,
		{"high", "failed"}: false, {"high", "running deleted=30"}: false,
	} {
		if got := mayPreempt(podThat(t, pods[0]), podThat(t, pods[1]), later); got != want {
			t.Errorf("%q: got %t", pods, got)
		}
	}
}

func TestOnlyTheAgentsOwnCopyGoesWhenItIsUnused(t *testing.T) {
	const id = tenant.ID("dev")
	var copied, anothers metav1.ObjectMeta
	id.Mark(&copied, "password", "uid")
	tenant.ID("other").Mark(&anothers, "password", "uid")
	operators := *copied.DeepCopy()
	operators.OwnerReferences = podThat(t, "task").OwnerReferences
	for name, c := range map[string]struct {
		host metav1.ObjectMeta
		want bool
	}{
		"a copy": {copied, true}, "another tenant's": {anothers, false}, "the host's": {metav1.ObjectMeta{}, false},
		"an operator's": {operators, false},
	} {
		if got := isAgentsCopy(id, &c.host); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAChangeThatDoesNotReachTheHostShowsInTheStatus(t *testing.T) {
	source, refused := podThat(t, "running"), syncerror.Refused(errors.New("no"))
	source.Generation, source.Status.ObservedGeneration = 2, 1
	for want, failed := range map[string]failedChanges{
		"":                            {other: errors.New("a timeout")},
		"PodResizePending/Infeasible": {resize: refused},
		"PodResizePending/Deferred":   {resize: syncerror.New(quota.ExceededReason, "full")},
		string(translate.SyncedCondition) + "/Refused": {other: refused},
	} {
		status, got := withSyncErrors(source.Status, source, refused, failed, metav1.Now()), ""
		for _, condition := range status.Conditions {
			got += string(condition.Type) + "/" + condition.Reason
		}
		if got != want || (status.ObservedGeneration == 2) != (want != "") {
			t.Errorf("got %q at generation %d, want %q", got, status.ObservedGeneration, want)
		}
	}
	marked := podThat(t, "marked")
	marked.Status = withSyncErrors(marked.Status, marked, refused, failedChanges{}, metav1.Now())
	if !podstatus.IsLaunching(marked) {
		t.Error("a SyncError has replaced the mark of a launch")
	}
}

func TestAnImageChangesInPlaceOnlyIfItsLoginIsChecked(t *testing.T) {
	node := &corev1.Node{Status: corev1.NodeStatus{Images: []corev1.ContainerImage{{Names: []string{"app.test/loaded:2"}}}}}
	running := func(image string, policy corev1.PullPolicy) *corev1.Pod {
		return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: image, ImagePullPolicy: policy}}}}
	}
	for _, c := range []struct {
		image   string
		policy  corev1.PullPolicy
		allowed bool
	}{
		{"app.test/loaded:1", corev1.PullNever, true},
		{"app.test/loaded:2", corev1.PullIfNotPresent, true},
		{"app.test/private:1", corev1.PullAlways, true},
		{"app.test/private:1", corev1.PullIfNotPresent, false},
		{"app.test/private:1", corev1.PullNever, false},
	} {
		nodes := func() []*corev1.Node { return []*corev1.Node{node} }
		if err := checkNewImages(nodes, running("app.test/loaded:1", c.policy), running(c.image, c.policy)); (err == nil) != c.allowed {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAPodWithoutAHostNamespaceGoesOnlyIfItWasDeletedAndCannotStart(t *testing.T) {
	for _, c := range []struct {
		pod           string
		refused, want bool
	}{
		{"deleted=30", true, true},
		{"deleted=30", false, false},
		{"", true, false},
		{"deleted=30 running", true, false},
	} {
		if got := mayRemoveUnserved(podThat(t, c.pod), c.refused); got != c.want {
			t.Errorf("a pod that is %q, in a namespace that is refused (%t): got %t", c.pod, c.refused, got)
		}
	}
}

func TestACopyKeepsItsTokenUntilTheSourceHasANewOne(t *testing.T) {
	host := fixture.Parse[corev1.Secret](t, "data: {token: b2xk}")
	for source, want := range map[string]bool{
		"data: {token: b2xk}": true, "data: {token: bmV3}": false, "{}": false,
		"type: kubernetes.io/service-account-token":                        true,
		"{type: kubernetes.io/service-account-token, data: {token: bmV3}}": false,
	} {
		fixture.Same(t, source, secretRules.isGoodEnough(fixture.Parse[corev1.Secret](t, source), host), want)
	}
}
