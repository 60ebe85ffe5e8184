package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestBehaviourOfServices(t *testing.T) {
	everywhere(t, func(t *testing.T, c *cluster) {
		service := `
			apiVersion: v1
			kind: Service
			metadata: {name: web}
			spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}`
		ip := must(c.tryApply(service, "--server-side", "-o", "jsonpath={.spec.clusterIP}"))(t)
		equal(t, "the address after a second apply", must(c.tryApply(service, "--server-side", "-o", "jsonpath={.spec.clusterIP}"))(t), ip)
		c.apply(t, `
			apiVersion: v1
			kind: ConfigMap
			metadata: {name: nginx}
			data:
			  nginx.conf: |
			    daemon off; pid /tmp/pid; events {}
			    http { access_log off; client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp;
			      uwsgi_temp_path /tmp; scgi_temp_path /tmp;
			      server { listen 8080; return 200 "nginx here"; } }
			---
			{apiVersion: v1, kind: ConfigMap, metadata: {name: overrides}, data: {WEB_PORT: mine}}
			---
			apiVersion: v1
			kind: Pod
			metadata: {name: web, labels: {app: web}}
			spec:
			  hostname: server
			  volumes: [{name: config, configMap: {name: nginx}}]
			  containers:
			  - name: nginx
			    image: `+appsImage(t)+`
			    command: [nginx, -e, stderr, -c, /config/nginx.conf]
			    ports: [{name: http, containerPort: 8080}]
			    envFrom: [{configMapRef: {name: overrides}}]
			    volumeMounts: [{name: config, mountPath: /config}]
			    readinessProbe: {httpGet: {port: http}, periodSeconds: 1}
			---
			{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, selector: {app: web}}}
			---
			{apiVersion: v1, kind: Service, metadata: {name: manual}, spec: {ports: [{port: 80}]}}
			---
			{apiVersion: v1, kind: Service, metadata: {name: alias},
			  spec: {type: ExternalName, externalName: web.`+c.Namespace+`.svc.`+c.domain+`}}`)
		c.awaitReady(t, "web")
		podIP, nodeIP := c.Get(t, "pod/web", "{.status.podIP}"), c.Get(t, "pod/web", "{.status.hostIP}")
		c.apply(t, `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, `+
			`metadata: {name: manual, labels: {kubernetes.io/service-name: manual}},
			addressType: IPv4, ports: [{name: "", port: 8080}], endpoints: [{addresses: [`+podIP+`]}]}`)
		reaches := func(addresses ...string) {
			t.Helper()
			fetchAll := "for to in " + strings.Join(addresses, " ") + "; do timeout 3 wget -qO- http://$to || exit; done"
			c.awaitScript(t, "web", fetchAll, strings.Repeat("nginx here", len(addresses)))
		}
		reaches(ip, "web", "web."+c.Namespace+".svc."+c.domain, "headless:8080", "alias", "manual")
		c.Kubectl(t, "run", "first", "--image", busybox, "--restart=Never",
			"--", "sh", "-c", "wget -qO- http://web/; echo ' is the answer'")
		contains(t, c.AwaitOutputContaining(t, "is the answer", "logs", "first"), "nginx here is the answer")
		variables := c.sh(t, "web", "echo $WEB_SERVICE_HOST $WEB_SERVICE_PORT_HTTP $WEB_PORT_80_TCP $WEB_PORT")
		equal(t, "the variables", variables, fmt.Sprintf("%s 80 tcp://%[1]s:80 mine", ip))
		api := c.in("default").Get(t, "service/kubernetes", "{.spec.clusterIP}")
		lookedUp := c.sh(t, "web", "echo $KUBERNETES_SERVICE_HOST; nslookup -type=a kubernetes.default.svc."+c.domain)
		contains(t, lookedUp, api+"\n", "Address: "+api)

		change := func(name, spec, jsonPath string) string {
			t.Helper()
			return c.Kubectl(t, "patch", "service", name, "--type=merge", "-p", `{"spec": `+spec+`}`, "-o", "jsonpath="+jsonPath)
		}
		nodePort := change("web", `{"type": "NodePort"}`, "{.spec.ports[0].nodePort}")
		reaches(nodeIP + ":" + nodePort)
		samePort := `{"spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": ` + nodePort + `}]}}`
		refused(c.Try("patch", "service", "manual", "--type=merge", "-p", samePort))(t, "already allocated")
		const toClusterIP = `{"type": "ClusterIP", "externalName": null, ` +
			`"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}`
		reaches(change("alias", toClusterIP, "{.spec.clusterIP}"))

		const addressAndPort = "{.spec.clusterIP}:{.spec.ports[0].nodePort}"
		balanced := change("web", `{"type": "LoadBalancer", "externalTrafficPolicy": "Local"}`, addressAndPort)
		equal(t, "address and port as a LoadBalancer", balanced, ip+":"+nodePort)
		if box != nil {
			c.AwaitFieldContaining(t, "service/web", "{.status.loadBalancer.ingress[0].ip}", ".")
			reaches(c.Get(t, "service/web", "{.status.loadBalancer.ingress[0].ip}"))
		}
		equal(t, "address and port as a ClusterIP again", change("web", `{"type": "ClusterIP"}`, addressAndPort), ip+":")
		reaches("web")
	})
}

func TestBehaviourOfDNS(t *testing.T) {
	everywhere(t, func(t *testing.T, c *cluster) {
		pod := func(name, spec string) string {
			return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, " +
				"spec: {containers: [{name: c, image: BUSYBOX, " + idle + "}], " + spec + "}}\n"
		}
		c.apply(t, pod("merged", "hostname: one, subdomain: many, hostAliases: [{ip: 127.0.0.9, hostnames: [aliased.test]}], "+
			"dnsPolicy: ClusterFirstWithHostNet, dnsConfig: {searches: [extra.test], options: [{name: ndots, value: '2'}]}")+
			pod("none", "dnsPolicy: None, dnsConfig: {nameservers: [127.0.0.53]}")+pod("node", "dnsPolicy: Default"))
		for _, name := range []string{"merged", "none", "node"} {
			c.awaitReady(t, name)
		}
		contains(t, c.sh(t, "merged", "cat /etc/resolv.conf /etc/hosts; hostname -f"),
			fmt.Sprintf("search %s.svc.%s svc.%[2]s %[2]s", c.Namespace, c.domain), " extra.test\n", "options ndots:2", "aliased.test",
			"nameserver "+c.in("kube-system").Get(t, "service/kube-dns", "{.spec.clusterIP}"), "\none.many."+c.Namespace+".svc."+c.domain)
		equal(t, "None", c.sh(t, "none", "cat /etc/resolv.conf"), "nameserver 127.0.0.53")
		lacks(t, c.sh(t, "node", "cat /etc/resolv.conf"), "svc.")
		if box != nil {
			c.awaitResolved(t, "merged", "outside.sandbox.test.", "203.0.113.1")
		}
	})
}

func TestBehaviourOfAPolicyThatAllowsOnlyDNSAndTheAPI(t *testing.T) {
	needsSandbox(t)
	everywhere(t, func(t *testing.T, c *cluster) {
		c.start(t, "client", "")
		other := c.serve(t, "other")
		c.awaitWays(t, "client", map[string]bool{other: true})
		endpoint := c.in("default").Get(t, "endpointslice/kubernetes", "{.endpoints[0].addresses[0]} {.ports[0].port}")
		address, port, _ := strings.Cut(endpoint, " ")
		dnsPort := "53"
		if c.Kubeconfig == host.Kubeconfig {
			dnsPort = "5353" // The sandbox's own DNS is as OpenShift's.
		}
		c.apply(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: strict},
			spec: {podSelector: {}, policyTypes: [Egress], egress: [
			  {ports: [{port: `+dnsPort+`, protocol: UDP}]},
			  {to: [{ipBlock: {cidr: `+address+`/32}}], ports: [{port: `+port+`}]}]}}`)
		c.awaitWays(t, "client", map[string]bool{other: false, "kubernetes.default:443": true})
	})
}

func TestATenantsAdminAddsAZoneToDNS(t *testing.T) {
	t.Parallel()
	dev := alpha(t)
	dev.in("kube-system").apply(t, dev.example(t, "compatibility.md", 0))
	c := dev.newNamespace(t)
	c.apply(t, "{apiVersion: v1, kind: Pod, metadata: {name: client}, spec: {containers: [{name: c, image: BUSYBOX, "+idle+"}]}}")
	c.awaitReady(t, "client")
	c.awaitResolved(t, "client", "wiki.corp.example.", "192.0.2.10")
}
