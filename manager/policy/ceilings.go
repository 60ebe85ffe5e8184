package policy

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/tenant"
)

var (
	specPath = field.NewPath("spec")
	levels   = []infrav1.PodSecurityLevel{infrav1.PodSecurityRestricted, infrav1.PodSecurityBaseline, infrav1.PodSecurityPrivileged}
)

// audit collects what is past a policy's ceilings.
type audit struct {
	Policy
	problems field.ErrorList
}

func (a *audit) refuse(path *field.Path, value, rule, allowed string) {
	a.refuseFor(a.Policy, path, value, rule, allowed)
}

func (a *audit) refuseFor(source Policy, path *field.Path, value, rule, allowed string) {
	a.problems = append(a.problems, field.Invalid(path, value, fmt.Sprintf("%s does not allow it; its %s: %s", source, rule, allowed)))
}

// require lets an empty value pass, which asks for nothing.
func (a *audit) require(path *field.Path, value, limit string, allowed tenant.Allowed) {
	if value != "" && !allowed.Has(value) {
		a.refuse(path, value, "limits."+limit+" allow", allowed.String())
	}
}

// ExceededByCluster lists the fields of a NestedCluster in this namespace that are past a ceiling.
func (p Policy) ExceededByCluster(namespace string, spec infrav1.NestedClusterSettings) field.ErrorList {
	a, expose := &audit{Policy: p}, specPath.Child("expose")
	exposeTypes := append(Allowing(p.ExposeTypes), string(infrav1.ExposeClusterIP))
	a.require(expose.Child("type"), string(spec.Expose.Type), "exposeTypes", exposeTypes)
	if port := spec.Expose.Port; port != 0 && spec.Expose.Type != infrav1.ExposeGateway && !slices.Contains(p.ExposePorts, port) {
		a.refuse(expose.Child("port"), fmt.Sprint(port), "limits.exposePorts allow", fmt.Sprint(p.ExposePorts))
	}
	if len(p.Hostnames) > 0 {
		a.require(expose.Child("hostname"), spec.Expose.Hostname, "hostnames", p.exposeHostnames(namespace, spec.Expose.Hostname))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Expose.Annotations)) {
		a.require(expose.Child("annotations").Key(key), key, "serviceAnnotations", Allowing(p.ServiceAnnotations))
	}
	a.demand("deleteAfterSeconds", spec.Lifecycle.DeleteAfterSeconds, p.DeleteAfterSeconds)
	if spec.Nodes.Type != infrav1.DedicatedNodes {
		a.demand("sleepAfterIdleSeconds", spec.Lifecycle.SleepAfterIdleSeconds, p.SleepAfterIdleSeconds)
	}
	a.require(specPath.Child("nodes", "type"), string(cmp.Or(spec.Nodes.Type, infrav1.HostNodes)), "nodeTypes", Allowing(p.NodeTypes))
	a.workloads(specPath.Child("workloads"), spec.Workloads)
	a.resources(specPath.Child("agent", "resources"), spec.Agent.Resources)
	return a.problems
}

// demand is for a field of spec.lifecycle, which a limit of the same name makes required.
func (a *audit) demand(name string, asked, most int32) {
	if most > 0 && (asked == 0 || asked > most) {
		a.refuse(specPath.Child("lifecycle", name), fmt.Sprint(asked), "limits."+name+" asks for at most", fmt.Sprint(most))
	}
}

func (a *audit) workloads(path *field.Path, asked infrav1.Workloads) {
	if slices.Index(levels, asked.PodSecurity) > slices.Index(levels, a.PodSecurity) {
		a.refuse(path.Child("podSecurity"), string(asked.PodSecurity), "limits.podSecurity is", string(a.PodSecurity))
	}
	for _, name := range slices.Sorted(maps.Keys(asked.Quota)) {
		if most, limited := a.Quota[name]; limited && most.Cmp(asked.Quota[name]) < 0 {
			a.refuse(path.Child("quota").Key(string(name)), new(asked.Quota[name]).String(), "limits.quota is", most.String())
		}
	}
	switch class, enforced := string(asked.RuntimeClassName), string(a.Enforce.Workloads.RuntimeClassName); {
	case enforced == "":
		a.require(path.Child("runtimeClassName"), class, "runtimeClasses", Allowing(a.RuntimeClasses))
	case class != "" && class != enforced:
		source := a.source(func(e infrav1.Enforcement) bool { return e.Workloads.RuntimeClassName != "" })
		a.refuseFor(source, path.Child("runtimeClassName"), class, "enforce.workloads.runtimeClassName is", enforced)
	}
	for _, asked := range asked.Network.PrivateRanges {
		if !a.opens(asked) {
			allowed := Allowing(a.PrivateRanges).String()
			a.refuse(path.Child("network", "privateRanges"), string(asked), "limits.privateRanges allow", allowed)
		}
	}
	for _, export := range asked.Network.Exports {
		for _, namespace := range export.To {
			a.require(path.Child("network", "exports"), string(namespace), "exportNamespaces", Allowing(a.ExportNamespaces))
		}
	}
	a.placement(path, asked.Placement, func(e infrav1.Enforcement) meta.Placement { return e.Workloads.Placement })
}

func (a *audit) placement(path *field.Path, asked meta.Placement, enforced func(infrav1.Enforcement) meta.Placement) {
	for _, key := range slices.Sorted(maps.Keys(asked.NodeSelector)) {
		if value, set := enforced(a.Enforce).NodeSelector[key]; set && value != asked.NodeSelector[key] {
			source := a.source(func(e infrav1.Enforcement) bool { return labels.Set(enforced(e).NodeSelector).Has(key) })
			a.refuseFor(source, path.Child("nodeSelector").Key(key), asked.NodeSelector[key], "enforced value is", value)
		}
	}
	for _, toleration := range asked.Tolerations {
		a.require(path.Child("tolerations"), cmp.Or(toleration.Key, "*"), "tolerationKeys", Allowing(a.TolerationKeys))
	}
}

func (p Policy) opens(asked infrav1.AddressRange) bool {
	inner, err := netip.ParsePrefix(string(asked))
	return err == nil && slices.ContainsFunc(p.PrivateRanges, func(allowed infrav1.AddressRange) bool {
		outer, err := netip.ParsePrefix(string(allowed))
		return err == nil && outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
	})
}

// ExceededByControlPlane lists the fields of a NestedControlPlane that are past a ceiling. The manager's
// own image repository is always allowed.
func (p Policy) ExceededByControlPlane(plane *controlplanev1.NestedControlPlane, ownRepository string) field.ErrorList {
	a, spec := &audit{Policy: p}, plane.Spec
	a.require(specPath.Child("version"), spec.Version, "kubernetesVersions", Allowing(p.KubernetesVersions))
	a.size(spec)
	a.issuer(plane)
	if repository := string(spec.ImageRepository); repository != "" && repository != ownRepository && !p.images().Has(repository+"/") {
		a.refuse(specPath.Child("imageRepository"), repository, "limits.imageRepositories allow", Allowing(p.ImageRepositories).String())
	}
	for _, flag := range spec.APIServer.ExtraArgs {
		a.require(specPath.Child("apiServer", "extraArgs"), flag.Name, "extraArgs", Allowing(p.ExtraArgs))
	}
	for _, flag := range spec.ControllerManager.ExtraArgs {
		a.require(specPath.Child("controllerManager", "extraArgs"), flag.Name, "extraArgs", Allowing(p.ExtraArgs))
	}
	a.placement(specPath.Child("placement"), spec.Placement, func(e infrav1.Enforcement) meta.Placement { return e.ControlPlane })
	class := spec.Etcd.Storage.StorageClassName
	a.require(specPath.Child("etcd", "storage", "storageClassName"), class, "storageClasses", Allowing(p.StorageClasses))
	return a.problems
}

// Added returns the problems that a change brings. Those that a tightened policy has left behind must not
// block other edits, or the cluster could not even be brought back within it step by step.
func Added(after, before field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(after, func(problem *field.Error) bool {
		return slices.ContainsFunc(before, func(known *field.Error) bool { return known.Error() == problem.Error() })
	})
}
