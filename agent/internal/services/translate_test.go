package services

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

var dev = fixture.Tenant()

func TestAChangedServiceHoldsOnlyWhatItLacks(t *testing.T) {
	const clusterIP = "{type: ClusterIP, clusterIP: 10.96.0.5, ports: [{name: a, port: 1}]}"
	const nodePort = "{type: NodePort, clusterIP: 10.96.0.5, ports: [{name: a, port: 1, nodePort: 30001}]}"
	held := *fixture.Parse[corev1.ServiceSpec](t, "{clusterIP: 10.96.0.9, ports: [{port: 1, nodePort: 30008}, {port: 2, nodePort: 30009}]}")
	for _, c := range []struct {
		old, asked, want string
		holds            bool
	}{
		{
			nodePort, "{type: NodePort, ports: [{name: a, port: 2}]}",
			"{type: NodePort, clusterIP: 10.96.0.5, ports: [{name: a, port: 2, nodePort: 30001}]}", false,
		},
		{nodePort, "{type: ClusterIP, ports: [{name: a, port: 1}]}", clusterIP, false},
		{clusterIP, "{type: ExternalName}", "{type: ExternalName}", false},
		{
			clusterIP, "{type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 1}]}",
			"{type: LoadBalancer, allocateLoadBalancerNodePorts: false, clusterIP: 10.96.0.5, ports: [{port: 1}]}", false,
		},
		{"{type: ExternalName}", "{type: ClusterIP}", "{type: ClusterIP, clusterIP: 10.96.0.9}", true},
		{
			nodePort, "{type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 1}, {name: b, port: 2}]}",
			"{type: LoadBalancer, externalTrafficPolicy: Local, clusterIP: 10.96.0.5, healthCheckNodePort: 30009, " +
				"ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30008}]}", true,
		},
	} {
		old, service := *fixture.Parse[corev1.ServiceSpec](t, c.old), &corev1.Service{Spec: *fixture.Parse[corev1.ServiceSpec](t, c.asked)}
		inherit(&service.Spec, old)
		fixture.Same(t, c.asked+" needs a hold", holdFor(dev, service, old) != nil, c.holds)
		takeFromHold(&service.Spec, old, held)
		fixture.Same(t, c.asked, &service.Spec, fixture.Parse[corev1.ServiceSpec](t, c.want))
	}
}

func TestNoServiceTakesTheAddressOfTheHostsDNS(t *testing.T) {
	onEKS := dev
	onEKS.HostNameservers = []string{"10.100.0.10"}
	for spec, want := range map[string]bool{
		"clusterIP: 10.100.0.10":               true,
		"clusterIPs: ['fd00::1', 10.100.0.10]": true,
		"clusterIP: 10.100.0.11":               false,
	} {
		_, err := hostService(onEKS, &corev1.Service{Spec: *fixture.Parse[corev1.ServiceSpec](t, spec)})
		_, refused := errors.AsType[*translate.Refusal](err)
		fixture.Same(t, spec+" is refused", refused, want)
	}
}

func TestSourceRangesHoldByAnnotationToo(t *testing.T) {
	source := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
		Annotations: map[string]string{corev1.AnnotationLoadBalancerSourceRangesKey: "10.0.0.0/8, 192.0.2.0/24"},
	}}
	for spec, want := range map[string][]string{
		"{type: LoadBalancer}": {"10.0.0.0/8", "192.0.2.0/24"},
		"{type: LoadBalancer, loadBalancerSourceRanges: [10.1.0.0/16]}": {"10.1.0.0/16"},
		"{type: NodePort}": nil,
	} {
		source.Spec = *fixture.Parse[corev1.ServiceSpec](t, spec)
		host, err := hostService(dev, source)
		fixture.Same(t, spec, err, nil)
		fixture.Same(t, spec, host.Spec.LoadBalancerSourceRanges, want)
	}
}

func TestAHostServiceLeadsOnlyToTheTenantsPods(t *testing.T) {
	const selector = "{label.nestling.cluster.x-k8s.io/app: web, nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa}"
	const ownBalancer = "type: LoadBalancer, loadBalancerClass: own, "
	for spec, want := range map[string]string{
		"selector: {app: web}":                               "selector: " + selector,
		"type: ExternalName, externalName: db.host.test":     "type: ExternalName, externalName: nestling.invalid",
		ownBalancer + "healthCheckNodePort: 30001":           "type: NodePort",
		ownBalancer + "allocateLoadBalancerNodePorts: false": "type: ClusterIP",
	} {
		host, err := hostService(dev, fixture.Parse[corev1.Service](t, "spec: {"+spec+"}"))
		if err != nil {
			t.Fatal(spec, err)
		}
		fixture.Same(t, spec, &host.Spec, fixture.Parse[corev1.ServiceSpec](t, "{"+want+"}"))
	}
	narrow := dev
	narrow.Limits.ServiceTypes = tenant.Allowed{"ClusterIP"}
	for service, want := range map[string]string{
		"spec: {}": "<nil>", "spec: {type: NodePort}": "spec.type", "metadata: {name: nestling-hold-a}": "metadata.name",
	} {
		_, err := hostService(narrow, fixture.Parse[corev1.Service](t, service))
		fixture.Same(t, service, fixture.FieldAtFault(err), want)
	}
	host := *fixture.Parse[corev1.ServiceSpec](t, "{type: LoadBalancer, loadBalancerClass: hosts, selector: "+selector+"}")
	fixture.Same(t, "without its selector", updatedSpec(corev1.ServiceSpec{Type: host.Type}, host), *fixture.Parse[corev1.ServiceSpec](t, `{
		type: LoadBalancer, loadBalancerClass: hosts,
		selector: {nestling.cluster.x-k8s.io/selects: nothing, nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa}}`))
}

func TestARunningLoadBalancerIsTakenAwayOnlyForACertainRestriction(t *testing.T) {
	balancer := func(key string) *corev1.Service {
		return fixture.Parse[corev1.Service](t, "{metadata: {annotations: {"+key+": 'true'}}, spec: {type: LoadBalancer}}")
	}
	certain, unknown, running := balancer("cloud.example/private"), balancer("metallb.io/not-invented-yet"), balancer("a")
	bare := &corev1.Service{}
	for name, c := range map[string]struct {
		err  error
		want bool
	}{
		"certain, running":           {checkBalancer(dev, certain, bare, running), true},
		"unknown, running":           {checkBalancer(dev, unknown, bare, running), false},
		"unknown, without a copy":    {checkBalancer(dev, unknown, bare, nil), true},
		"unknown, withheld":          {checkBalancer(dev, unknown, bare, bare), true},
		"certain, on its copy":       {checkBalancer(dev, certain, bare, certain), false},
		"unknown, added by a change": {admitBalancer(dev, unknown, running, bare), true},
		"unknown, kept by a change":  {admitBalancer(dev, unknown, unknown, bare), false},
	} {
		fixture.Same(t, name, c.err != nil, c.want)
	}
	for allowed, want := range map[string]string{
		"NodePort": "{type: NodePort, ports: [{port: 1, nodePort: 30001}]}", "LoadBalancer": "{type: ClusterIP, ports: [{port: 1}]}",
	} {
		spec := fixture.Parse[corev1.ServiceSpec](t,
			"{type: LoadBalancer, healthCheckNodePort: 30002, ports: [{port: 1, nodePort: 30001}]}")
		withholdBalancer(spec, tenant.Allowed{allowed})
		fixture.Same(t, "withheld where "+allowed+" is allowed", spec, fixture.Parse[corev1.ServiceSpec](t, want))
	}
}

func TestAChangedServiceKeepsItsNodePortsAndGetsNoneTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ports := func(label string) (spec corev1.ServiceSpec) {
			for _, number := range rapid.SliceOfNDistinct(rapid.Int32Range(1, 6), 1, 4, rapid.ID).Draw(t, label) {
				spec.Ports = append(spec.Ports, corev1.ServicePort{Name: strconv.Itoa(int(number)), Port: number})
			}
			spec.Type = corev1.ServiceTypeNodePort
			return spec
		}
		old, service := ports("old"), &corev1.Service{Spec: ports("new")}
		for i := range old.Ports {
			old.Ports[i].NodePort = 30000 + old.Ports[i].Port
		}
		inherit(&service.Spec, old)
		if hold := holdFor(dev, service, old); hold != nil {
			for i := range hold.Spec.Ports {
				hold.Spec.Ports[i].NodePort = 31000 + int32(i)
			}
			takeFromHold(&service.Spec, old, hold.Spec)
		}
		fresh := int32(31000)
		for _, port := range service.Spec.Ports {
			want := 30000 + port.Port
			if !slices.Contains(nodePorts(old), want) {
				want = fresh
				fresh++
			}
			if port.NodePort != want {
				t.Fatalf("port %d has the node port %d, want %d", port.Port, port.NodePort, want)
			}
		}
		if holds(service.Spec, unaddressed(service.Spec)) {
			t.Fatal("a spec without its addresses still asks for one")
		}
	})
}
