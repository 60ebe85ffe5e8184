package extension

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/rest"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const (
	metricsAPIName = "v1beta1.metrics.k8s.io"
	apiServices    = "/apis/apiregistration.k8s.io/v1/apiservices"
	metricsReader  = "nestling:aggregated-metrics-reader"
)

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
		CABundle []byte `json:"caBundle,omitempty"`
	} `json:"spec"`
}

func (a apiService) leadsToAgent() bool { return a.Spec.Service.Name == tenant.MetricsService }

// isAgentsToChange is false of a provider of the tenant's own. An APIService that does not exist has no name.
func (a apiService) isAgentsToChange() bool { return a.Name == "" || a.leadsToAgent() }

// registerMetrics offers the API only if the host has it. One that is registered and does not answer would
// break discovery, and with it the deletion of namespaces. Each write fails if the tenant has made its own meanwhile.
func (r Registrar) registerMetrics(ctx context.Context) error {
	api := r.Tenant.Discovery().RESTClient()
	var current apiService
	if err := exchange(ctx, api.Get().AbsPath(apiServices, metricsAPIName), nil, &current); client.IgnoreNotFound(err) != nil {
		return err
	}
	if !current.isAgentsToChange() {
		return nil
	}
	switch err := r.Host.Discovery().RESTClient().Get().AbsPath(metricsPath).Do(ctx).Error(); {
	case apierrors.IsNotFound(err) && current.Name == "":
		return nil
	case apierrors.IsNotFound(err):
		unchanged := metav1.NewRVDeletionPrecondition(current.ResourceVersion)
		return client.IgnoreNotFound(exchange(ctx, api.Delete().AbsPath(apiServices, metricsAPIName), unchanged, &struct{}{}))
	case err != nil && !apierrors.IsServiceUnavailable(err):
		return err
	}
	if err := r.registerMetricsService(ctx); err != nil {
		return err
	}
	if err := r.registerMetricsReader(ctx); err != nil {
		return err
	}
	return r.writeMetricsAPI(ctx, current)
}

func (r Registrar) writeMetricsAPI(ctx context.Context, current apiService) (err error) {
	api, wanted := r.Tenant.Discovery().RESTClient(), r.metricsAPI(current.ResourceVersion)
	patch := func() *rest.Request { return api.Patch(types.MergePatchType).AbsPath(apiServices, metricsAPIName) }
	if current.Name == "" {
		err = exchange(ctx, api.Post().AbsPath(apiServices).Param("fieldManager", asAgent.FieldManager), wanted, &current)
	} else if !reflect.DeepEqual(wanted.Spec, current.Spec) {
		err = exchange(ctx, patch().Param("fieldManager", asAgent.FieldManager), wanted, &current)
	}
	isAgents := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == asAgent.FieldManager }
	if err != nil || !slices.ContainsFunc(current.ManagedFields, isAgents) {
		return err
	}
	// The agent owns no field, so that a provider's server-side apply meets no conflict. With an empty list, the API server
	// would make up an owner for all of them. No provider has another group.
	return exchange(ctx, patch(), metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: current.ResourceVersion,
		ManagedFields: []metav1.ManagedFieldsEntry{{
			Manager: "nestling", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: wanted.APIVersion,
			FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:group":{}}}`),
		}},
	}}, &current)
}

// exchange makes a request in JSON.
func exchange(ctx context.Context, request *rest.Request, body, answer any) error {
	if body != nil {
		content, err := json.Marshal(body)
		if err != nil {
			return err
		}
		request.Body(content)
	}
	content, err := request.SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, answer)
}

// registerMetricsService reads first, since even an apply that changes nothing is costly for an idle tenant.
func (r Registrar) registerMetricsService(ctx context.Context) error {
	services := r.Tenant.CoreV1().Services(metav1.NamespaceSystem)
	current, err := services.Get(ctx, tenant.MetricsService, metav1.GetOptions{})
	leadsToAgent := err == nil && current.Spec.Type == corev1.ServiceTypeExternalName && current.Spec.ExternalName == r.Config.AgentHost
	if client.IgnoreNotFound(err) != nil || leadsToAgent {
		return err
	}
	toAgent := coreapply.ServiceSpec().WithType(corev1.ServiceTypeExternalName).WithExternalName(r.Config.AgentHost)
	_, err = services.Apply(ctx, coreapply.Service(tenant.MetricsService, metav1.NamespaceSystem).WithSpec(toAgent), asAgent)
	return err
}

// registerMetricsReader lets the roles view, edit and admin read the figures, as metrics-server's manifests do.
// The tenant's admin may change the role.
func (r Registrar) registerMetricsReader(ctx context.Context) error {
	roles := r.Tenant.RbacV1().ClusterRoles()
	if _, err := roles.Get(ctx, metricsReader, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	// The other two take in the rules of view.
	reader := rbacapply.ClusterRole(metricsReader).WithLabels(map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"}).
		WithRules(rbacapply.PolicyRule().WithAPIGroups(metricsv1.GroupName).WithResources("pods").WithVerbs("get", "list", "watch"))
	_, err := roles.Apply(ctx, reader, asAgent)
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
