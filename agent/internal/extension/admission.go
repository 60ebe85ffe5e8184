// Package extension is what the agent adds to the tenant's API server: admission webhooks and the metrics API.
// The controllers decide what is admitted, and this package speaks the protocol and keeps the registration in place.
package extension

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// hostTimeout leaves time to say why the host has not answered, before the API server gives up.
const hostTimeout = (webhookTimeoutSeconds - 2) * time.Second

// review is an admission request with its objects decoded.
type review[T any] struct {
	namespace, name string
	isDryRun        bool
	// old is nil unless the request is an update.
	object, old *T
}

func handle[T any](answer func(context.Context, review[T]) admission.Response) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		r := review[T]{namespace: request.Namespace, name: request.Name, isDryRun: ptr.Deref(request.DryRun, false), object: new(T)}
		err := json.Unmarshal(request.Object.Raw, r.object)
		if err == nil && request.Operation == admissionv1.Update {
			r.old = new(T)
			err = json.Unmarshal(request.OldObject.Raw, r.old)
		}
		if err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		return answer(ctx, r)
	})}
}

// handleUpdate is handle for an answer that needs the old object.
func handleUpdate[T any](answer func(context.Context, review[T]) admission.Response) http.Handler {
	return handle(func(ctx context.Context, r review[T]) admission.Response {
		if r.old == nil {
			return admission.Errored(http.StatusBadRequest, errors.New("the request is not an update"))
		}
		return answer(ctx, r)
	})
}

func denyIf(err error) admission.Response {
	if err != nil {
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}

func warnIf(err error, consequence string) admission.Response {
	if err != nil {
		return admission.Allowed("").WithWarnings(consequence + ": " + err.Error())
	}
	return admission.Allowed("")
}

// patched compares two values of the agent's type, so that a field which that type lacks is not patched away.
func patched[T any](asked, admitted T) admission.Response {
	before, beforeErr := json.Marshal(asked)
	after, afterErr := json.Marshal(admitted)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(before, after)
}

// AdmitServices gives each Service its real addresses before the tenant stores it. reserve writes them into a Service that
// is being created, or changed from old.
func AdmitServices(reserve func(ctx context.Context, service, old *corev1.Service, dryRun bool) error) http.Handler {
	return handle(func(ctx context.Context, r review[corev1.Service]) admission.Response {
		ctx, cancel := context.WithTimeout(ctx, hostTimeout)
		defer cancel()
		r.object.Namespace = r.namespace
		admitted := r.object.DeepCopy()
		if err := reserve(ctx, admitted, r.old, r.isDryRun); err != nil {
			return admission.Denied(err.Error())
		}
		return patched(r.object, admitted)
	})
}

// AdmitNamespaces refuses a namespace for which check gives a reason.
func AdmitNamespaces(check func(name string) error) http.Handler {
	return handle(func(_ context.Context, r review[struct{}]) admission.Response { return denyIf(check(r.name)) })
}

// AdmitDebuggers refuses an ephemeral container that would not run, since it could never be taken out of its pod again.
func AdmitDebuggers(check func(ctx context.Context, pod, old *corev1.Pod) error) http.Handler {
	return handleUpdate(func(ctx context.Context, r review[corev1.Pod]) admission.Response {
		return denyIf(check(ctx, r.object, r.old))
	})
}

// AdmitRetain lets a volume's policy change from Delete only once note has told the host. It tries for a while, since an agent
// that has just started cannot reach the host's claims yet.
func AdmitRetain(note func(ctx context.Context, old *corev1.PersistentVolume) error) http.Handler {
	return handleUpdate(func(ctx context.Context, r review[corev1.PersistentVolume]) admission.Response {
		if r.isDryRun {
			return admission.Allowed("")
		}
		var err error
		_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, hostTimeout, true, func(ctx context.Context) (bool, error) {
			err = note(ctx, r.old)
			return err == nil, nil
		})
		if err != nil {
			return admission.Denied("spec.persistentVolumeReclaimPolicy stays Delete, because the host has not taken note of the change; " +
				"try again: " + err.Error())
		}
		return admission.Allowed("")
	})
}

// WarnAboutIngresses tells whoever applies an Ingress what the agent is going to refuse.
func WarnAboutIngresses(check func(*networkingv1.Ingress) error) http.Handler {
	return handle(func(_ context.Context, r review[networkingv1.Ingress]) admission.Response {
		return warnIf(check(r.object), "the Ingress will not be served as it is written")
	})
}

// WarnAboutPods tells whoever applies a pod or a workload what the agent is going to refuse.
func WarnAboutPods(check func(context.Context, *corev1.Pod) error) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		pod := podIn(request.Kind.Kind, request.Object.Raw)
		pod.Namespace = request.Namespace
		return warnIf(check(ctx, pod), "the pod will not run")
	})}
}

// workload has the places where the built-in workloads keep their pods.
type workload struct {
	Spec struct {
		Template    corev1.PodTemplateSpec `json:"template"`
		JobTemplate *workload              `json:"jobTemplate"`
	} `json:"spec"`
}

// podIn returns a pod, or the one that a workload would make. It ignores what it cannot decode, since a warning must refuse nothing.
func podIn(kind string, content []byte) *corev1.Pod {
	pod := &corev1.Pod{}
	if kind == "Pod" {
		_ = json.Unmarshal(content, pod)
		return pod
	}
	owner := &workload{}
	_ = json.Unmarshal(content, owner)
	if owner.Spec.JobTemplate != nil {
		owner = owner.Spec.JobTemplate
	}
	pod.Annotations, pod.Spec = owner.Spec.Template.Annotations, owner.Spec.Template.Spec
	return pod
}
