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

// checker collects the fields that are past a policy's ceilings.
type checker struct {
	Policy
	problems field.ErrorList
}

func (c *checker) refuse(path *field.Path, value, rule, allowed string) {
	c.refuseFor(c.Policy, path, value, rule, allowed)
}

func (c *checker) refuseFor(source Policy, path *field.Path, value, rule, allowed string) {
	c.problems = append(c.problems, field.Invalid(path, value, fmt.Sprintf("%s does not allow it; its %s: %s", source, rule, allowed)))
}

// require refuses a value that is not allowed. An empty one asks for nothing, and passes.
func (c *checker) require(path *field.Path, value, limit string, allowed tenant.Allowed) {
	if value != "" && !allowed.Has(value) {
		c.refuse(path, value, "limits."+limit+" allow", allowed.String())
	}
}

// ExceededByCluster lists the fields of a NestedCluster in this namespace that are past a ceiling.
func (p Policy) ExceededByCluster(namespace string, spec infrav1.NestedClusterSettings) field.ErrorList {
	c, expose := &checker{Policy: p}, specPath.Child("expose")
	exposeTypes := append(Allowing(p.ExposeTypes), string(infrav1.ExposeClusterIP))
	c.require(expose.Child("type"), string(spec.Expose.Type), "exposeTypes", exposeTypes)
	if port := spec.Expose.Port; port != 0 && spec.Expose.Type != infrav1.ExposeGateway && !slices.Contains(p.ExposePorts, port) {
		c.refuse(expose.Child("port"), fmt.Sprint(port), "limits.exposePorts allow", fmt.Sprint(p.ExposePorts))
	}
	if len(p.Hostnames) > 0 {
		c.require(expose.Child("hostname"), spec.Expose.Hostname, "hostnames", p.exposeHostnames(namespace, spec.Expose.Hostname))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Expose.Annotations)) {
		c.require(expose.Child("annotations").Key(key), key, "serviceAnnotations", Allowing(p.ServiceAnnotations))
	}
	c.demand("deleteAfterSeconds", spec.Lifecycle.DeleteAfterSeconds, p.DeleteAfterSeconds)
	if spec.Nodes.Type != infrav1.DedicatedNodes {
		c.demand("sleepAfterIdleSeconds", spec.Lifecycle.SleepAfterIdleSeconds, p.SleepAfterIdleSeconds)
	}
	c.require(specPath.Child("nodes", "type"), string(cmp.Or(spec.Nodes.Type, infrav1.HostNodes)), "nodeTypes", Allowing(p.NodeTypes))
	c.workloads(specPath.Child("workloads"), spec.Workloads)
	c.resources(specPath.Child("agent", "resources"), spec.Agent.Resources)
	return c.problems
}

// demand checks a field of spec.lifecycle. A limit of the same name makes it required, and is its ceiling.
func (c *checker) demand(name string, asked, most int32) {
	if most > 0 && (asked == 0 || asked > most) {
		c.refuse(specPath.Child("lifecycle", name), fmt.Sprint(asked), "limits."+name+" asks for at most", fmt.Sprint(most))
	}
}

func (c *checker) workloads(path *field.Path, asked infrav1.Workloads) {
	if slices.Index(levels, asked.PodSecurity) > slices.Index(levels, c.PodSecurity) {
		c.refuse(path.Child("podSecurity"), string(asked.PodSecurity), "limits.podSecurity is", string(c.PodSecurity))
	}
	for _, name := range slices.Sorted(maps.Keys(asked.Quota)) {
		if most, limited := c.Quota[name]; limited && most.Cmp(asked.Quota[name]) < 0 {
			c.refuse(path.Child("quota").Key(string(name)), new(asked.Quota[name]).String(), "limits.quota is", most.String())
		}
	}
	switch class, enforced := string(asked.RuntimeClassName), string(c.Enforce.Workloads.RuntimeClassName); {
	case enforced == "":
		c.require(path.Child("runtimeClassName"), class, "runtimeClasses", Allowing(c.RuntimeClasses))
	case class != "" && class != enforced:
		source := c.source(func(e infrav1.Enforcement) bool { return e.Workloads.RuntimeClassName != "" })
		c.refuseFor(source, path.Child("runtimeClassName"), class, "enforce.workloads.runtimeClassName is", enforced)
	}
	for _, asked := range asked.Network.PrivateRanges {
		if !c.opens(asked) {
			allowed := Allowing(c.PrivateRanges).String()
			c.refuse(path.Child("network", "privateRanges"), string(asked), "limits.privateRanges allow", allowed)
		}
	}
	for _, export := range asked.Network.Exports {
		for _, namespace := range export.To {
			c.require(path.Child("network", "exports"), string(namespace), "exportNamespaces", Allowing(c.ExportNamespaces))
		}
	}
	c.placement(path, asked.Placement, func(e infrav1.Enforcement) meta.Placement { return e.Workloads.Placement })
}

func (c *checker) placement(path *field.Path, asked meta.Placement, enforced func(infrav1.Enforcement) meta.Placement) {
	for _, key := range slices.Sorted(maps.Keys(asked.NodeSelector)) {
		if value, set := enforced(c.Enforce).NodeSelector[key]; set && value != asked.NodeSelector[key] {
			source := c.source(func(e infrav1.Enforcement) bool { return labels.Set(enforced(e).NodeSelector).Has(key) })
			c.refuseFor(source, path.Child("nodeSelector").Key(key), asked.NodeSelector[key], "enforced value is", value)
		}
	}
	for _, toleration := range asked.Tolerations {
		c.require(path.Child("tolerations"), cmp.Or(toleration.Key, "*"), "tolerationKeys", Allowing(c.TolerationKeys))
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
	c, spec := &checker{Policy: p}, plane.Spec
	c.require(specPath.Child("version"), spec.Version, "kubernetesVersions", Allowing(p.KubernetesVersions))
	c.size(spec)
	c.issuer(plane)
	if repository := string(spec.ImageRepository); repository != "" && repository != ownRepository && !p.images().Has(repository+"/") {
		c.refuse(specPath.Child("imageRepository"), repository, "limits.imageRepositories allow", Allowing(p.ImageRepositories).String())
	}
	for _, flag := range spec.APIServer.ExtraArgs {
		c.require(specPath.Child("apiServer", "extraArgs"), flag.Name, "extraArgs", Allowing(p.ExtraArgs))
	}
	for _, flag := range spec.ControllerManager.ExtraArgs {
		c.require(specPath.Child("controllerManager", "extraArgs"), flag.Name, "extraArgs", Allowing(p.ExtraArgs))
	}
	c.placement(specPath.Child("placement"), spec.Placement, func(e infrav1.Enforcement) meta.Placement { return e.ControlPlane })
	class := spec.Etcd.Storage.StorageClassName
	c.require(specPath.Child("etcd", "storage", "storageClassName"), class, "storageClasses", Allowing(p.StorageClasses))
	return c.problems
}

// Added returns the problems that an edit adds. A problem that came with a tighter policy must not block other
// edits, or the cluster could not be brought within that policy step by step.
func Added(after, before field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(after, func(problem *field.Error) bool {
		return slices.ContainsFunc(before, func(known *field.Error) bool { return known.Error() == problem.Error() })
	})
}
