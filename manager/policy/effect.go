package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/tenant"
)

// Effect returns what a tenant gets: what its spec asks for, cut down to the policy's ceilings.
func (p Policy) Effect(cluster tenant.Cluster, asked infrav1.Workloads) tenant.Limits {
	placement := p.place(asked.Placement, p.Enforce.Workloads.Placement)
	limits := tenant.Limits{
		Source: p.String(), Quota: maps.Clone(p.Quota), Namespaces: p.Namespaces,
		StorageClasses:     Allowing(p.StorageClasses),
		SnapshotClasses:    Allowing(p.SnapshotClasses),
		ServiceTypes:       append(Allowing(p.ServiceTypes), string(corev1.ServiceTypeClusterIP), string(corev1.ServiceTypeExternalName)),
		ServiceAnnotations: Allowing(p.ServiceAnnotations),
		IngressAnnotations: Allowing(p.IngressAnnotations),
		Hostnames:          p.ingressHostnames(cluster),
		Images:             p.images(),
		TolerationKeys:     Allowing(p.TolerationKeys),
		DrainBlockSeconds:  *p.DrainBlockSeconds,
		NodeSelector:       placement.NodeSelector, Tolerations: placement.Tolerations,
		RuntimeClassName: string(p.Enforce.Workloads.RuntimeClassName), IngressClassName: string(p.Enforce.IngressClassName),
	}
	for name, quantity := range asked.Quota {
		if most, limited := p.Quota[name]; !limited || quantity.Cmp(most) < 0 {
			limits.Quota[name] = quantity
		}
	}
	if class := string(asked.RuntimeClassName); Allowing(p.RuntimeClasses).Has(class) {
		limits.RuntimeClassName = cmp.Or(limits.RuntimeClassName, class)
	}
	for _, wanted := range asked.Network.PrivateRanges {
		if p.opens(wanted) {
			limits.PrivateRanges = append(limits.PrivateRanges, string(wanted))
		}
	}
	return limits
}

// SecurityLevel returns the value of the Pod Security label for a tenant that asks for this level.
func (p Policy) SecurityLevel(asked infrav1.PodSecurityLevel) string {
	level := min(slices.Index(levels, cmp.Or(asked, infrav1.PodSecurityBaseline)), slices.Index(levels, p.PodSecurity))
	return strings.ToLower(string(levels[level]))
}

// PlaceControlPlane returns where a control plane runs that asks for this placement.
func (p Policy) PlaceControlPlane(asked meta.Placement) meta.Placement {
	return p.place(asked, p.Enforce.ControlPlane)
}

func (p Policy) place(asked, enforced meta.Placement) meta.Placement {
	tolerations := slices.DeleteFunc(slices.Clone(asked.Tolerations), func(toleration corev1.Toleration) bool {
		return !Allowing(p.TolerationKeys).Has(cmp.Or(toleration.Key, "*"))
	})
	return meta.Placement{
		NodeSelector: labels.Merge(asked.NodeSelector, enforced.NodeSelector),
		Tolerations:  append(tolerations, enforced.Tolerations...),
	}
}

func (p Policy) images() tenant.Allowed {
	if p.ImageRepositories == nil {
		return tenant.Allowed{"*"}
	}
	var images tenant.Allowed
	for _, repository := range p.ImageRepositories {
		images = append(images, string(repository)+"/*")
	}
	return images
}

func (p Policy) ingressHostnames(cluster tenant.Cluster) (hostnames tenant.Allowed) {
	label := cluster.Name
	if strings.Contains(label, ".") {
		label = string(cluster.ID()) // Several labels could spell a name under another tenant's.
	}
	for _, pattern := range p.Hostnames {
		hostnames = append(hostnames, strings.NewReplacer("{cluster}", label, "{namespace}", cluster.Namespace).Replace(string(pattern)))
	}
	return hostnames
}

// exposeHostnames returns the host names that any cluster in the namespace may have, since a new NestedCluster has no Cluster yet.
func (p Policy) exposeHostnames(namespace, asked string) (hostnames tenant.Allowed) {
	for _, pattern := range p.Hostnames {
		name := strings.ReplaceAll(string(pattern), "{namespace}", namespace)
		if rest, found := strings.CutPrefix(strings.TrimPrefix(name, "*."), "{cluster}."); found {
			name = "*." + rest
		} else if _, rest, found := strings.Cut(name, "{cluster}"); found && strings.HasSuffix(asked, rest) {
			before := strings.TrimSuffix(asked, rest)
			name = strings.Replace(name, "{cluster}", before[strings.LastIndexByte(before, '.')+1:], 1)
		}
		hostnames = append(hostnames, name)
	}
	return hostnames
}
