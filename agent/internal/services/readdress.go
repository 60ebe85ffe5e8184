package services

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// formerSpecAnnotation holds a Service's spec while it is between addresses.
const formerSpecAnnotation = tenant.Domain + "/former-spec"

// giveUpAddress is for a restored Service whose address or ports this host cannot give it. Only a change of
// type frees an address, and unlike a deletion, that loses nothing if the agent stops halfway.
func (c *Controller) giveUpAddress(ctx context.Context, source *corev1.Service) error {
	former, err := json.Marshal(unaddressed(source.Spec))
	if err != nil {
		return err
	}
	parked := source.DeepCopy()
	parked.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: translate.Nowhere}
	parked.Status = corev1.ServiceStatus{}
	metav1.SetMetaDataAnnotation(&parked.ObjectMeta, formerSpecAnnotation, string(former))
	if _, err := c.tenant.api(source.Namespace).Update(ctx, parked, metav1.UpdateOptions{}); err != nil {
		return err
	}
	c.shared.Recorder.Eventf(source, corev1.EventTypeWarning, "Readdressed",
		"after the restore it gets a new address and node ports, since the host cannot give it %s as it was", source.Spec.ClusterIP)
	return nil
}

// takeNewAddress puts the former spec back, for which admission reserves a new address and ports.
func (c *Controller) takeNewAddress(ctx context.Context, parked *corev1.Service) error {
	restored := parked.DeepCopy()
	restored.Spec = corev1.ServiceSpec{}
	delete(restored.Annotations, formerSpecAnnotation)
	if err := json.Unmarshal([]byte(parked.Annotations[formerSpecAnnotation]), &restored.Spec); err != nil {
		return err
	}
	_, err := c.tenant.api(parked.Namespace).Update(ctx, restored, metav1.UpdateOptions{})
	return err
}
