package translate

import (
	"regexp"
	"slices"
	"strings"

	"nestling.example/nestling/tenant"
)

// controllers says which annotations the host's load balancers or ingress controllers read.
type controllers struct {
	// domains include their subdomains.
	domains []string
	// others matches the keys of a controller that is not listed, or that shares its domain.
	others *regexp.Regexp
}

var loadBalancers = controllers{
	domains: []string{
		// AWS, Azure, DigitalOcean, Alibaba, OCI, OpenStack, Linode, Scaleway, Vultr, IBM, Tencent and others share these.
		"service.kubernetes.io", "service.beta.kubernetes.io", "service.alpha.kubernetes.io",
		"k8s.aws", "eks.amazonaws.com", "gke.io", "cloud.google.com", "oraclecloud.com", "hetzner.cloud", "digitalocean.com",
		"openstack.org", "k8s.alibaba", "alibabacloud.com", "cloud.tencent.com", "kubernetes.civo.com", "lb.stackit.cloud", "yandex.cloud",
		"metallb.io", "metallb.universe.tf", "cilium.io", "io.cilium", "projectcalico.org", "kube-vip.io", "kube-router.io", "purelb.io",
		"loxilb.io", "openelb.kubesphere.io", "svccontroller.k3s.cattle.io", "cis.f5.com", "ako.vmware.com", "tailscale.com",
	},
	others: regexp.MustCompile(`load-?balancer|(^|[./-])[aenx]?lb([./-]|$)|metallb|lbipam|kube-vip|purelb`),
}

var ingressControllers = controllers{
	domains: []string{
		// ingress-nginx, Traefik, AWS, Azure, Alibaba and others have subdomains of this.
		"ingress.kubernetes.io",
		"nginx.org", "nginx.com", "f5.com", "traefik.io", "haproxy.org", "haproxy.com", "haproxy-ingress.github.io", "konghq.com",
		"projectcontour.io", "contour.heptio.com", "istio.io", "envoyproxy.io", "k8s.apisix.apache.org", "zalando.org", "getambassador.io",
		"higress.io", "ngrok.com", "tailscale.com", "pomerium.io", "bunkerweb.io", "citrix.com", "ako.vmware.com", "router.openshift.io",
		"route.openshift.io", "gke.io", "cloud.google.com", "alb.networking.azure.io",
	},
	others: regexp.MustCompile(`ingress|^(.*\.)?openshift\.io/(ip|haproxy)|^kubernetes\.io/elb\.`),
}

// exposesService matches the keys in those domains that are about a Service's own address, and mean nothing on a backend.
var exposesService = regexp.MustCompile(`load-balancer|^tailscale\.com/`)

// read reports whether one of the controllers may read an annotation.
func (c controllers) read(key string) bool {
	key = strings.ToLower(key)
	domain, _, _ := strings.Cut(key, "/")
	isWithin := func(listed string) bool { return domain == listed || strings.HasSuffix(domain, "."+listed) }
	return slices.ContainsFunc(c.domains, isWithin) || c.others.MatchString(key)
}

// tuning has the whole names that change how well or where a request is served, and not for whom. A name is what follows the
// domain, and a provider's "load-balancer-" if there is one.
var tuning = regexp.MustCompile(`^(` + strings.Join([]string{
	// Timeouts, health checks, buffers and connections.
	`([a-z]+[.-])*timeouts?([.-][a-z]+)*`, `(port_\d+_|[a-z]+-)*health-?(check|probe)[a-z_-]*`,
	`([a-z]+-)*(body-size|buffer-size|buffers|buffers-size|buffers-number|buffering|keep-?alive)`, `proxy-next-upstream(-tries)?`,
	`num-retries|retries|retry-on|connection-draining-enabled|websocket-(services|routes)`,
	`(enable-|uses-|connection-)?proxy-?protocol(-v1|-v2|-version)?`,
	// Paths and headers.
	`rewrites?|rewrite-target|path-rewrite|use-regex|app-root|strip-path|preserve-host|router\.priority|enable-cors`,
	`cors-(enable|max-age|expose-headers|allow-(origin|methods|headers|credentials))`,
	// The choice of a backend.
	`affinity(-mode|-canary-behavior)?|session-cookie-[a-z-]+|(service\.)?sticky[a-z.-]*|load-balance|upstream-hash-by[a-z-]*`,
	`cross-zone-load-balancing-enabled|(nlb-)?target-type|topology-(mode|aware-hints)|traffic-distribution|neg`,
	// Names, tags, logs and places.
	`name|azure-(dns-label|pip)-name|ingress\.global-static-ip-name|(additional-)?resource-tags|location|ingress\.class`,
	`(enable-)?(access|rewrite)-log(-[a-z0-9]+)*`,
	// What a controller writes.
	`neg-status|ip-allocated-from-pool|controller-version|backends|(https-)?(url-map|forwarding-rule|target-proxy)|redirect-url-map`,
}, "|") + `)$`)

var providerPrefix = regexp.MustCompile(`^([^/]*/)?([a-z-]*load-?balancer-)?`)

func onlyTunes(key string) bool { return tuning.MatchString(providerPrefix.ReplaceAllString(key, "")) }

// certainKeys restrict, although they have no word that says so.
var certainKeys = tenant.Allowed{
	"service.beta.kubernetes.io/do-loadbalancer-allow-rules", "service.beta.kubernetes.io/do-loadbalancer-deny-rules",
	"service.cilium.io/src-ranges-policy", "tailscale.com/tags",
}

// waiver matches key=value for those that ask for no restriction.
var waiver = regexp.MustCompile(`(internal|private-ip|ssl-redirect|router\.tls)=false$|scheme=internet-facing$|` +
	`(gke\.io|google\.com)/load-balancer-type=external$|aws-load-balancer-type=(nlb|elb)$|(backend-protocol|protocols?)=(http|tcp)$|` +
	`src-ranges-policy=allow$|istio\.io/exportto=\*$|=$`)

// AWS's own controller, which the first of these asks for, makes an internal load balancer unless the second says otherwise.
const (
	awsType   = "service.beta.kubernetes.io/aws-load-balancer-type"
	awsScheme = "service.beta.kubernetes.io/aws-load-balancer-scheme"
)

// narrowsCORS reports whether an annotation limits the CORS that the host's object has switched on, which otherwise admits every site.
func narrowsCORS(key string, host map[string]string) bool {
	domain, name, _ := strings.Cut(key, "/")
	return strings.HasPrefix(name, "cors-allow-") && (host[domain+"/enable-cors"] == "true" || host[domain+"/cors-enable"] == "true")
}
