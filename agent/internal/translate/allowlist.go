// Package translate has what the agent's kinds share when they turn a tenant's objects into the host's: the allowlist of fields,
// names, labels and what counts for the quota. It is pure: it calls no API, and imports nothing of ours but package tenant.
package translate

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fields sorts the fields of one type by their JSON names. A field that is not listed is refused.
type fields struct {
	// allow lists the fields that may reach the host.
	allow string
	// drop lists those that mean something only inside the tenant.
	drop string
	// refuse maps lists of fields to what a user can do instead.
	refuse map[string]string
}

const (
	sharesNode     = "tenants share the host's nodes; remove it"
	notSupported   = "Nestling does not support it; remove it"
	reachesStorage = "it would reach the host's storage; use a PersistentVolumeClaim or an emptyDir"
)

func of[T any]() reflect.Type { return reflect.TypeFor[T]() }

// allowlist covers every type that the allowed fields of a pod, a Service, a claim or an Ingress lead to.
var allowlist = map[reflect.Type]fields{
	of[corev1.PodSpec](): {
		allow: `volumes initContainers containers restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds
			dnsPolicy dnsConfig nodeSelector nodeName shareProcessNamespace securityContext imagePullSecrets hostname
			subdomain affinity tolerations hostAliases topologySpreadConstraints setHostnameAsFQDN os
			hostUsers resources hostnameOverride ephemeralContainers readinessGates`,
		drop: `serviceAccountName serviceAccount automountServiceAccountToken priorityClassName priority preemptionPolicy
			enableServiceLinks runtimeClassName overhead schedulingGates schedulerName evictionResponders`,
		refuse: map[string]string{
			"hostNetwork hostPID hostIPC":    sharesNode,
			"resourceClaims schedulingGroup": notSupported,
		},
	},
	of[corev1.PodReadinessGate]():   {allow: "conditionType"},
	of[corev1.PodOS]():              {allow: "name"},
	of[corev1.HostAlias]():          {allow: "ip hostnames"},
	of[corev1.PodDNSConfig]():       {allow: "nameservers searches options"},
	of[corev1.PodDNSConfigOption](): {allow: "name value"},

	of[corev1.Volume](): {allow: "name"},
	of[corev1.VolumeSource](): {
		allow: "emptyDir secret configMap downwardAPI projected image persistentVolumeClaim",
		refuse: map[string]string{
			"ephemeral": "it is turned into a claim before it gets here",
			`hostPath gcePersistentDisk awsElasticBlockStore gitRepo nfs iscsi glusterfs rbd flexVolume cinder cephfs flocker
			fc azureFile vsphereVolume quobyte azureDisk photonPersistentDisk portworxVolume scaleIO storageos csi`: reachesStorage,
		},
	},
	of[corev1.PersistentVolumeClaimVolumeSource](): {allow: "claimName readOnly"},
	of[corev1.EmptyDirVolumeSource]():              {allow: "medium sizeLimit mode"},
	of[corev1.SecretVolumeSource]():                {allow: "secretName items defaultMode optional defaultUser"},
	of[corev1.ConfigMapVolumeSource]():             {allow: "items defaultMode optional defaultUser"},
	of[corev1.DownwardAPIVolumeSource]():           {allow: "items defaultMode defaultUser"},
	of[corev1.ProjectedVolumeSource]():             {allow: "sources defaultMode defaultUser"},
	of[corev1.ImageVolumeSource]():                 {allow: "reference pullPolicy"},
	of[corev1.VolumeProjection](): {
		allow:  "secret downwardAPI configMap serviceAccountToken",
		refuse: map[string]string{"clusterTrustBundle podCertificate": "the host would fill it; use a ConfigMap or a Secret"},
	},
	of[corev1.SecretProjection]():              {allow: "items optional"},
	of[corev1.ConfigMapProjection]():           {allow: "items optional"},
	of[corev1.DownwardAPIProjection]():         {allow: "items"},
	of[corev1.ServiceAccountTokenProjection](): {allow: "audience expirationSeconds path user"},
	of[corev1.KeyToPath]():                     {allow: "key path mode user"},
	of[corev1.DownwardAPIVolumeFile]():         {allow: "path fieldRef resourceFieldRef mode user"},
	of[corev1.ObjectFieldSelector]():           {allow: "apiVersion fieldPath"},
	of[corev1.ResourceFieldSelector]():         {allow: "containerName resource divisor"},
	of[corev1.LocalObjectReference]():          {allow: "name"},

	of[corev1.Container]():                {allow: containerFields},
	of[corev1.EphemeralContainerCommon](): {allow: containerFields},
	of[corev1.EphemeralContainer]():       {allow: "targetContainerName"},
	of[corev1.VolumeDevice]():             {allow: "name devicePath"},
	of[corev1.ContainerPort](): {
		allow:  "name containerPort protocol",
		refuse: map[string]string{"hostPort hostIP": sharesNode},
	},
	of[corev1.EnvFromSource]():                   {allow: "prefix configMapRef secretRef"},
	of[corev1.ConfigMapEnvSource]():              {allow: "optional"},
	of[corev1.SecretEnvSource]():                 {allow: "optional"},
	of[corev1.EnvVar]():                          {allow: "name value valueFrom"},
	of[corev1.EnvVarSource]():                    {allow: "fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef"},
	of[corev1.ConfigMapKeySelector]():            {allow: "key optional"},
	of[corev1.SecretKeySelector]():               {allow: "key optional"},
	of[corev1.FileKeySelector]():                 {allow: "volumeName path key optional"},
	of[corev1.ResourceRequirements]():            {allow: "limits requests", refuse: map[string]string{"claims": notSupported}},
	of[corev1.ContainerResizePolicy]():           {allow: "resourceName restartPolicy"},
	of[corev1.ContainerRestartRule]():            {allow: "action exitCodes"},
	of[corev1.ContainerRestartRuleOnExitCodes](): {allow: "operator values"},
	of[corev1.VolumeMount](): {
		allow:  "name readOnly recursiveReadOnly mountPath subPath mountPropagation subPathExpr",
		refuse: map[string]string{"bindMountOptions": notSupported},
	},

	of[corev1.Probe](): {
		allow: "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold terminationGracePeriodSeconds",
	},
	of[corev1.ProbeHandler]():     {allow: "exec httpGet tcpSocket grpc"},
	of[corev1.Lifecycle]():        {allow: "postStart preStop stopSignal"},
	of[corev1.LifecycleHandler](): {allow: "exec httpGet tcpSocket sleep"},
	of[corev1.ExecAction]():       {allow: "command"},
	of[corev1.HTTPGetAction](): {
		allow:  "path port scheme httpHeaders protocol",
		refuse: map[string]string{"host": "the host's kubelet would dial it; remove it"},
	},
	of[corev1.TCPSocketAction](): {allow: "port", refuse: map[string]string{"host": "the host's kubelet would dial it; remove it"}},
	of[corev1.HTTPHeader]():      {allow: "name value"},
	of[corev1.GRPCAction]():      {allow: "port service mode"},
	of[corev1.SleepAction]():     {allow: "seconds"},

	// The host's Pod Security admission judges the values of these.
	of[corev1.PodSecurityContext](): {
		allow: `seLinuxOptions runAsUser runAsGroup runAsNonRoot supplementalGroups supplementalGroupsPolicy fsGroup sysctls
			fsGroupChangePolicy seccompProfile appArmorProfile seLinuxChangePolicy`,
		refuse: map[string]string{"windowsOptions": notSupported},
	},
	of[corev1.SecurityContext](): {
		allow: `capabilities privileged seLinuxOptions runAsUser runAsGroup runAsNonRoot readOnlyRootFilesystem
			allowPrivilegeEscalation procMount seccompProfile appArmorProfile`,
		refuse: map[string]string{"windowsOptions": notSupported},
	},
	of[corev1.Capabilities]():    {allow: "add drop"},
	of[corev1.SELinuxOptions]():  {allow: "user role type level"},
	of[corev1.SeccompProfile]():  {allow: "type localhostProfile"},
	of[corev1.AppArmorProfile](): {allow: "type localhostProfile"},
	of[corev1.Sysctl]():          {allow: "name value"},

	of[corev1.Affinity]():                {allow: "nodeAffinity podAffinity podAntiAffinity"},
	of[corev1.NodeAffinity]():            {allow: affinityTerms},
	of[corev1.PodAffinity]():             {allow: affinityTerms},
	of[corev1.PodAntiAffinity]():         {allow: affinityTerms},
	of[corev1.NodeSelector]():            {allow: "nodeSelectorTerms"},
	of[corev1.NodeSelectorTerm]():        {allow: "matchExpressions matchFields"},
	of[corev1.NodeSelectorRequirement](): {allow: "key operator values"},
	of[corev1.PreferredSchedulingTerm](): {allow: "weight preference"},
	of[corev1.WeightedPodAffinityTerm](): {allow: "weight podAffinityTerm"},
	// The tenant's API server has already merged the label keys into the selector.
	of[corev1.PodAffinityTerm](): {
		allow: "labelSelector namespaces topologyKey namespaceSelector",
		drop:  "matchLabelKeys mismatchLabelKeys",
	},
	of[corev1.TopologySpreadConstraint](): {
		allow: "maxSkew topologyKey whenUnsatisfiable labelSelector minDomains nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys",
	},
	of[corev1.Toleration]():               {allow: "key operator value effect tolerationSeconds"},
	of[metav1.LabelSelector]():            {allow: "matchLabels matchExpressions"},
	of[metav1.LabelSelectorRequirement](): {allow: "key operator values"},

	of[corev1.ServiceSpec](): {
		allow: `type ports selector clusterIP clusterIPs ipFamilies ipFamilyPolicy externalName sessionAffinity sessionAffinityConfig
			loadBalancerSourceRanges allocateLoadBalancerNodePorts externalTrafficPolicy internalTrafficPolicy
			healthCheckNodePort publishNotReadyAddresses trafficDistribution`,
		drop: "loadBalancerClass",
		refuse: map[string]string{
			"externalIPs loadBalancerIP": "it could divert the traffic of others; remove it, and let a LoadBalancer get its address",
		},
	},
	of[corev1.ServicePort]():           {allow: "name protocol appProtocol port targetPort nodePort"},
	of[corev1.SessionAffinityConfig](): {allow: "clientIP"},
	of[corev1.ClientIPConfig]():        {allow: "timeoutSeconds"},

	of[corev1.PersistentVolumeClaimSpec](): {
		allow: "accessModes resources storageClassName volumeMode dataSourceRef",
		// The tenant's API server has already put it into dataSourceRef.
		drop: "dataSource",
		refuse: map[string]string{
			"selector volumeName":       "the host provisions every volume; remove it",
			"volumeAttributesClassName": "the host's admin sets what a volume can do, with its StorageClass; remove it",
		},
	},
	of[corev1.TypedObjectReference](): {
		allow:  "apiGroup kind name",
		refuse: map[string]string{"namespace": "the data must be in the claim's own namespace; remove it"},
	},
	of[corev1.VolumeResourceRequirements](): {allow: "limits requests"},

	of[networkingv1.IngressSpec](): {
		allow: "tls rules", drop: "ingressClassName",
		refuse: map[string]string{"defaultBackend": "it would take every other tenant's traffic; use a rule with a host"},
	},
	of[networkingv1.IngressTLS]():            {allow: "hosts secretName"},
	of[networkingv1.IngressRule]():           {allow: "host"},
	of[networkingv1.IngressRuleValue]():      {allow: "http"},
	of[networkingv1.HTTPIngressRuleValue]():  {allow: "paths"},
	of[networkingv1.HTTPIngressPath]():       {allow: "path pathType backend"},
	of[networkingv1.IngressBackend]():        {allow: "service", refuse: map[string]string{"resource": notSupported}},
	of[networkingv1.IngressServiceBackend](): {allow: "name port"},
	of[networkingv1.ServiceBackendPort]():    {allow: "name number"},
}

const containerFields = `name image command args workingDir ports envFrom env resources resizePolicy restartPolicy
	restartPolicyRules volumeMounts volumeDevices livenessProbe readinessProbe startupProbe lifecycle
	terminationMessagePath terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty`

const affinityTerms = "requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution"
