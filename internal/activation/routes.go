// Package activation is the format in which the manager and the activator talk. The manager gives each sleeping tenant ports in one
// ConfigMap, and the activator asks for tenants in another. Both are in the manager's namespace, where no tenant's operator writes.
package activation

import (
	"encoding/json"
	"strings"

	"nestling.example/nestling/tenant"
)

const (
	// Name is that of the activator's Deployment, and of the ConfigMap with its Routes.
	Name = "nestling-activator"
	// RequestsName is that of the ConfigMap in which it leaves, under a tenant's ID, a request's time, a space, and its caller.
	RequestsName = "nestling-activator-requests"
	// ProbePort is where it answers health probes.
	ProbePort = 8080

	// No tenant's ID looks like this key.
	controllersKey = "controllers"
)

// Route leads two of the activator's ports to one tenant.
type Route struct {
	Cluster tenant.Cluster `json:"cluster"`
	// Port is for its API, and the next one for the visitors of its workloads.
	Port int32 `json:"port"`
	// APIServers are the addresses of those that are ready.
	APIServers []string `json:"apiServers,omitempty"`
}

// VisitorPort returns the second port.
func (r Route) VisitorPort() int32 { return r.Port + 1 }

// Routes is all that the activator is told.
type Routes struct {
	ByTenant map[tenant.ID]Route
	// Controllers are the addresses of Cluster API's and Nestling's own pods, which wake nothing.
	Controllers []string
}

// ParseRoutes reads the ConfigMap's data.
func ParseRoutes(data map[string]string) Routes {
	routes := Routes{map[tenant.ID]Route{}, strings.Fields(data[controllersKey])}
	for key, value := range data {
		var route Route
		if json.Unmarshal([]byte(value), &route) == nil && key == string(route.Cluster.ID()) {
			routes.ByTenant[tenant.ID(key)] = route
		}
	}
	return routes
}

// Data returns what the ConfigMap is to have.
func (r Routes) Data() map[string]string {
	data := map[string]string{controllersKey: strings.Join(r.Controllers, " ")}
	for id, route := range r.ByTenant {
		content, _ := json.Marshal(route) // It has only text and a number.
		data[string(id)] = string(content)
	}
	return data
}
