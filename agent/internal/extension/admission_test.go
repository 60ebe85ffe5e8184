package extension

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// ask sends the fields of an admission request, and returns the verdict, the patch and the warnings.
func ask(t *testing.T, handler http.Handler, fields string) string {
	t.Helper()
	body := `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"namespace": "shop", ` + fields + `}}`
	request, recorder := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(recorder, request)
	var answer admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &answer); err != nil {
		t.Fatal(err)
	}
	if result := answer.Response.Result; result != nil && result.Code == http.StatusInternalServerError {
		t.Errorf("%s: %s", fields, result.Message)
	}
	return fmt.Sprint(answer.Response.Allowed, " ", string(answer.Response.Patch), strings.Join(answer.Response.Warnings, ""))
}

func TestAServiceIsPatchedOnlyWithWhatWasReserved(t *testing.T) {
	handler := AdmitServices(func(_ context.Context, service, old *corev1.Service, dryRun bool) error {
		if old != nil {
			return errors.New("no room")
		}
		if !dryRun {
			service.Spec.ClusterIP = "in-" + service.Namespace
		}
		return nil
	})
	for fields, want := range map[string]string{
		`"operation": "CREATE", "object": {"spec": {"future": 1}}`: `true [{"op":"add","path":"/spec/clusterIP","value":"in-shop"}]`,
		`"operation": "CREATE", "object": {}, "dryRun": true`:      "true ",
		`"operation": "UPDATE", "object": {}, "oldObject": {}`:     "false ",
		`"operation": "CREATE"`:                                    "false ",
	} {
		if got := ask(t, handler, fields); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestRetainIsAdmittedOnceTheHostHasItsNote(t *testing.T) {
	var notes []string
	handler := AdmitRetain(func(_ context.Context, old *corev1.PersistentVolume) error {
		notes = append(notes, old.ResourceVersion)
		return nil
	})
	const change = `"operation": "UPDATE", "object": {}, "oldObject": {"metadata": {"resourceVersion": "7"}}`
	if got := ask(t, handler, change+`, "dryRun": true`) + ask(t, handler, change) + fmt.Sprint(notes); got != "true true [7]" {
		t.Errorf("got %s", got)
	}
}

func TestAWebhookForUpdatesRefusesAnyOtherRequest(t *testing.T) {
	unused := httptest.NewServer(http.NotFoundHandler())
	defer unused.Close()
	api := kubernetes.NewForConfigOrDie(&rest.Config{Host: unused.URL})
	for _, handler := range []http.Handler{AdmitRetain(nil), AdmitDebuggers(nil), HandOverMetrics(), AwaitDiscovery(api)} {
		if got := ask(t, handler, `"operation": "CREATE", "object": {}`); got != "false " {
			t.Errorf("got %s", got)
		}
	}
}

func TestAWorkloadIsWarnedAboutItsPodAndNeverRefused(t *testing.T) {
	handler := WarnAboutPods(func(_ context.Context, pod *corev1.Pod) error {
		return fmt.Errorf("%s/%s", pod.Namespace, pod.Spec.NodeName)
	})
	const pod = `{"spec": {"nodeName": "a"}}`
	const job = `{"spec": {"template": ` + pod + `}}`
	for _, c := range []struct{ kind, object, want string }{
		{"Pod", pod, "shop/a"}, {"Job", job, "shop/a"}, {"CronJob", `{"spec": {"jobTemplate": ` + job + `}}`, "shop/a"},
		{"Deployment", `{"spec": 1}`, "shop/"},
	} {
		if got := ask(t, handler, `"kind": {"kind": "`+c.kind+`"}, "object": `+c.object); got != "true the pod will not run: "+c.want {
			t.Errorf("%s: got %s", c.kind, got)
		}
	}
}
