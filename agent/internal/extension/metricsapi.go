package extension

import (
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const metricsAPIName = "v1beta1.metrics.k8s.io"

// apiService has the fields of an APIService that the agent sets. client-go has no type for it.
type apiService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group           string `json:"group"`
		Version         string `json:"version"`
		GroupPriority   int    `json:"groupPriorityMinimum"`
		VersionPriority int    `json:"versionPriority"`
		Service         struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int    `json:"port"`
		} `json:"service"`
		CABundle []byte `json:"caBundle"`
	} `json:"spec"`
}

// registerMetrics offers the API only if the host has it. One that is registered and does not answer would
// break discovery, and with it the deletion of namespaces.
func (r Registrar) registerMetrics(ctx context.Context) error {
	const path = "/apis/apiregistration.k8s.io/v1/apiservices/" + metricsAPIName
	api := r.Tenant.Discovery().RESTClient()
	var current apiService
	content, err := api.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(content, &current)
	}
	// The tenant may have a provider of its own.
	if client.IgnoreNotFound(err) != nil || err == nil && current.Spec.Service.Name != tenant.MetricsService {
		return err
	}
	switch err := r.Host.Discovery().RESTClient().Get().AbsPath(metricsPath).Do(ctx).Error(); {
	case apierrors.IsNotFound(err) && current.Name == "":
		return nil
	case apierrors.IsNotFound(err):
		return client.IgnoreNotFound(api.Delete().AbsPath(path).Do(ctx).Error())
	case err != nil && !apierrors.IsServiceUnavailable(err):
		return err
	}
	wanted := r.metricsAPI(current.ResourceVersion)
	if err := r.registerMetricsService(ctx); err != nil || reflect.DeepEqual(wanted.Spec, current.Spec) {
		return err
	}
	if content, err = json.Marshal(wanted); err != nil {
		return err
	}
	return api.Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", asAgent.FieldManager).Param("force", "true").
		Body(content).Do(ctx).Error()
}

// registerMetricsService reads first, since even an apply that changes nothing is costly for an idle tenant.
func (r Registrar) registerMetricsService(ctx context.Context) error {
	services := r.Tenant.CoreV1().Services(metav1.NamespaceSystem)
	current, err := services.Get(ctx, tenant.MetricsService, metav1.GetOptions{})
	leadsToAgent := err == nil && current.Spec.Type == corev1.ServiceTypeExternalName && current.Spec.ExternalName == r.AgentHost
	if client.IgnoreNotFound(err) != nil || leadsToAgent {
		return err
	}
	toAgent := coreapply.ServiceSpec().WithType(corev1.ServiceTypeExternalName).WithExternalName(r.AgentHost)
	_, err = services.Apply(ctx, coreapply.Service(tenant.MetricsService, metav1.NamespaceSystem).WithSpec(toAgent), asAgent)
	return err
}

func (r Registrar) metricsAPI(resourceVersion string) (api apiService) {
	api.APIVersion, api.Kind, api.Name, api.ResourceVersion = "apiregistration.k8s.io/v1", "APIService", metricsAPIName, resourceVersion
	spec := &api.Spec
	spec.Group, spec.Version = metricsv1.SchemeGroupVersion.Group, metricsv1.SchemeGroupVersion.Version
	spec.GroupPriority, spec.VersionPriority, spec.CABundle = 100, 100, r.Trust()
	spec.Service.Namespace, spec.Service.Name, spec.Service.Port = metav1.NamespaceSystem, tenant.MetricsService, tenant.AgentPort
	return api
}
