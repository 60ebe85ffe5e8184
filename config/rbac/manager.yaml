apiVersion: v1
kind: ServiceAccount
metadata:
  name: nestling-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nestling-manager
rules:
  # It must hold what it grants to a ProviderServiceAccount.
  - apiGroups: [cluster.x-k8s.io, infrastructure.cluster.x-k8s.io, controlplane.cluster.x-k8s.io, addons.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get, list, watch]
  # Its finalizer holds a deleted Cluster until the data is removed or retained. Pools make clusters, and expiry deletes them.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [create, patch, delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io, controlplane.cluster.x-k8s.io]
    resources: [nestedclusters, nestedcontrolplanes]
    verbs: [create]
  # A control plane that stands alone has a NestedCluster of which Cluster API does not know.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [nestedclusters]
    verbs: [delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [nestedcheckouts]
    verbs: [delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [nestedpolicies/status, nestedshares/status]
    verbs: [patch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [nestedcontrolplanes, nestedcontrolplanes/status]
    verbs: [patch]
  - apiGroups: [addons.cluster.x-k8s.io]
    resources: [nestedaddons, nestedaddons/status, nestedcredentials, nestedcredentials/status]
    verbs: [patch]
  # Each tenant's DNS is an addon.
  - apiGroups: [addons.cluster.x-k8s.io]
    resources: [nestedaddons]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch, create, patch, delete]
  # What control planes, agents and tenant namespaces are made of.
  - apiGroups: [""]
    resources: [configmaps, namespaces, persistentvolumeclaims, secrets, serviceaccounts, services]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings, roles]
    verbs: [get, list, watch, create, patch, delete]
  # A namespace that limits memory itself gets no limits of Nestling's on its control planes.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]
  # For giving a retained volume to a tenant's new claim, and for keeping or freeing a volume as its tenant asks.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, patch]
  # For knowing whether the host has snapshots, routes and shared resources, and which namespaces to retain for snapshots.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [list]
  # Rancher lets no one else label a namespace for Pod Security.
  - apiGroups: [management.cattle.io]
    resources: [projects]
    verbs: [updatepsa]
  # Each tenant's fence, quota and share of the host's API.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [flowcontrol.apiserver.k8s.io]
    resources: [flowschemas]
    verbs: [list, watch]
  - apiGroups: [flowcontrol.apiserver.k8s.io]
    resources: [flowschemas]
    resourceNames: [nestling-agents]
    verbs: [create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  # It holds a Lease of its own, and hands this to a tenant's two agents.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # For emptying a tenant's namespaces, when it sleeps or leaves only its volumes, and for restarting etcd's members.
  - apiGroups: [""]
    resources: [configmaps, pods, secrets, services]
    verbs: [delete, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, deletecollection]
  # A Job without a token hands back a backup's keys, encrypted, through its log.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # It hands these rights to agents without holding them.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [nestling-agent-cluster, nestling-agent-namespace]
    verbs: [bind]
  # This Role has an agent's rights on what is offered to its tenant, and the policy repeats the agent's checks.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    resourceNames: [nestling-agent-shared]
    verbs: [bind, escalate]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [nestling-agent-shared]
    verbs: [create, patch, delete]
  # For showing a tenant its IngressClass, opening its routes' ports, and removing them with the offer.
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [grpcroutes, httproutes, referencegrants, tlsroutes]
    verbs: [list, watch, deletecollection]
  # For the tenants' usage, from the kubelets' statistics.
  - apiGroups: [""]
    resources: [nodes/proxy]
    verbs: [get]
  # For saying why a component is not ready.
  - apiGroups: [""]
    resources: [events, pods]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [get, list, watch]
  # For finding the host's API servers, and for leading a sleeping tenant's Services to the activator.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch, create, update, delete]
  # OpenShift asks for this right of whoever puts a pod's address into one.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices/restricted]
    verbs: [create]
  # For its own kinds, and because another provider's cluster, of whatever kind, waits to be told the API's address.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [patch]
  # For exposing a tenant's API.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [tlsroutes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [cert-manager.io]
    resources: [certificates, issuers]
    verbs: [get, list, watch, create, patch, delete]
  # It publishes its own CA, and so needs no cert-manager.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [nestling-webhooks]
    verbs: [get, list, watch, patch]
  # Agents have rights only while their admission policies exist, which it keeps out of clusterctl's deletions.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [nestling-agent-claims, nestling-agent-ingresses, nestling-agent-metadata, nestling-agent-pods, nestling-agent-routes, nestling-agent-services, nestling-retained, nestling-settings]
    verbs: [patch]
  # For checking authors' rights, and who asks for its metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nestling-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nestling-manager}
subjects:
  - {kind: ServiceAccount, name: nestling-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nestling-leader-election
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nestling-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nestling-leader-election}
subjects:
  - {kind: ServiceAccount, name: nestling-manager}
---
# What the manager may grant to a ProviderServiceAccount beyond its own rights. It starts out empty.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nestling-grantable
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {nestling.cluster.x-k8s.io/grantable: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nestling-grantable
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nestling-grantable}
subjects:
  - {kind: ServiceAccount, name: nestling-manager}
