package policy

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/tenant"
)

// WhyJobsMiss says what a Job in this namespace lacks to reach a URL, or nothing. lookUp resolves names outside the host.
func (p Policy) WhyJobsMiss(namespace, endpoint string, lookUp func(name string) []netip.Addr) string {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	name := parsed.Hostname()
	labels := strings.Split(name, ".")
	bypassesProxy := func(direct string) bool { return strings.HasSuffix(name, direct) }
	var addresses []netip.Addr
	switch address, err := netip.ParseAddr(name); {
	case err == nil:
		addresses = append(addresses, address)
	case len(labels) > 2 && labels[2] == "svc":
		return p.whyJobsMissPods(labels[1])
	case len(labels) == 1:
		return p.whyJobsMissPods(namespace)
	case p.Enforce.Proxy != nil && !slices.ContainsFunc(p.Enforce.Proxy.NoProxy, bypassesProxy):
		return ""
	default:
		addresses = lookUp(name)
	}
	if len(addresses) == 0 {
		return fmt.Sprintf("%s does not resolve from here; if it is private, list it in limits.jobRanges or limits.jobNamespaces", name)
	}
	for _, address := range addresses {
		if (inRanges(tenant.PrivateRanges(), address) || inRanges(p.Enforce.ClosedRanges, address)) && !inRanges(p.JobRanges, address) {
			return fmt.Sprintf("list %s in limits.jobRanges", netip.PrefixFrom(address, address.BitLen()))
		}
	}
	return ""
}

func (p Policy) whyJobsMissPods(namespace string) string {
	if slices.Contains(p.JobNamespaces, meta.NamespaceName(namespace)) {
		return ""
	}
	return fmt.Sprintf("list %s in limits.jobNamespaces", namespace)
}

func inRanges[T ~string](ranges []T, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(text T) bool {
		prefix, err := netip.ParsePrefix(string(text))
		return err == nil && prefix.Contains(address.Unmap())
	})
}
