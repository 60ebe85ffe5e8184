package tenant

// In the API server's pod of a tenant with dedicated nodes, the front has APIServerPort and the others listen on loopback.
const (
	InnerAPIServerPort = 6444
	KonnectivityPort   = 8132
)

// A caller of the front names one of these in its TLS handshake, by ALPN. Without one it reaches the API server.
const (
	KonnectivityProtocol = "konnectivity"
	RelayProtocol        = "nestling-relay"
)

const (
	// RelayIP is where each dedicated node has a relay, and so the endpoint of the Service default/kubernetes. Nothing routes it.
	RelayIP = "240.0.0.1"
	// NodeServicesUser is who the front and the konnectivity server are in the tenant.
	NodeServicesUser = "nestling:node-services"
	// KonnectivityAgent names that agent's ServiceAccount in kube-system.
	KonnectivityAgent = "konnectivity-agent"
	// KonnectivityAudience is that of its token.
	KonnectivityAudience = "system:konnectivity-server"
)
