package extension

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	admissionapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"nestling.example/nestling/tenant"
)

// VolumesPath is where the tenant's API server asks about a volume that is set to keep its data.
const VolumesPath = "/admit/volumes"

// AdmitRetain lets a volume's policy change from Delete only once note has told the host. It tries for a while, since an agent
// that has just started cannot reach the host's claims yet.
func AdmitRetain(note func(ctx context.Context, old *corev1.PersistentVolume) error) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		var old corev1.PersistentVolume
		err := json.Unmarshal(request.OldObject.Raw, &old)
		if err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if ptr.Deref(request.DryRun, false) {
			return admission.Allowed("")
		}
		_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, reserveTimeout, true, func(ctx context.Context) (bool, error) {
			err = note(ctx, &old)
			return err == nil, nil
		})
		if err != nil {
			return admission.Denied("spec.persistentVolumeReclaimPolicy stays Delete, because the host has not taken note of the change; " +
				"try again: " + err.Error())
		}
		return admission.Allowed("")
	})}
}

// volumesWebhook must not be skipped, or the tenant would show Retain for a volume that goes with its Cluster.
func volumesWebhook(agent *admissionapply.WebhookClientConfigApplyConfiguration) *admissionapply.ValidatingWebhookApplyConfiguration {
	rule := admissionapply.RuleWithOperations().WithAPIGroups("").WithAPIVersions("v1").WithResources("persistentvolumes").
		WithOperations(admissionv1.Update)
	mirrors := metaapply.LabelSelector().WithMatchExpressions(
		metaapply.LabelSelectorRequirement().WithKey(tenant.Label).WithOperator(metav1.LabelSelectorOpExists))
	retains := admissionapply.MatchCondition().WithName("starts-to-retain").WithExpression(
		"oldObject.spec.persistentVolumeReclaimPolicy == 'Delete' && object.spec.persistentVolumeReclaimPolicy != 'Delete'")
	return admissionapply.ValidatingWebhook().WithName("volumes." + tenant.Domain).WithClientConfig(agent).WithRules(rule).
		WithObjectSelector(mirrors).WithMatchConditions(retains).
		WithAdmissionReviewVersions("v1").WithSideEffects(admissionv1.SideEffectClassNoneOnDryRun).WithFailurePolicy(admissionv1.Fail).
		WithTimeoutSeconds(webhookTimeoutSeconds)
}
