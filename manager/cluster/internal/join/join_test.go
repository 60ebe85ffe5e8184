package join

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/manifest"
)

// objects returns them by "kind/name".
func objects(t *testing.T, mode infrav1.KubeProxyMode) map[string]manifest.Object {
	t.Helper()
	files, err := Cluster{
		ID: "lab", Network: clusters.Network{Services: []string{"10.96.0.0/16"}, Pods: []string{"10.244.0.0/16"}, DNSIP: "10.96.0.10"},
		Endpoint: clusterv1.APIEndpoint{Host: "lab.example.com", Port: 443}, Version: "v1.37.0", ServiceDomain: "cluster.local",
		KubeProxy: mode,
	}.Manifests()
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]manifest.Object{}
	for name, content := range files {
		decoded, err := manifest.Decode(name, []byte(content))
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range decoded {
			byName[object.GetKind()+"/"+object.GetName()] = object
		}
	}
	return byName
}

func TestCalicosOperatorCanReadTheRanges(t *testing.T) {
	config, _, _ := unstructured.NestedString(objects(t, "")["ConfigMap/kubeadm-config"].Object, "data", "ClusterConfiguration")
	for expression, want := range map[string]string{`podSubnet: (.*)`: "10.244.0.0/16", `serviceSubnet: (.*)`: "10.96.0.0/16"} {
		if found := regexp.MustCompile(expression).FindStringSubmatch(config); found == nil || found[1] != want {
			t.Errorf("%s finds %q in %s", expression, found, config)
		}
	}
}

func TestKubeProxyIsToldItsModeOrLeftOut(t *testing.T) {
	for mode, want := range map[infrav1.KubeProxyMode]string{"": "iptables", "NFTables": "nftables", "IPVS": "ipvs"} {
		text, err := objects(t, mode)["DaemonSet/kube-proxy"].MarshalJSON()
		if err != nil || !strings.Contains(string(text), `"--proxy-mode=`+want+`"`) {
			t.Errorf("%q: got %s, %v", mode, text, err)
		}
	}
	without := objects(t, infrav1.KubeProxyNone)
	if _, has := without["DaemonSet/kube-proxy"]; has || without["DaemonSet/nestling-relay"].Unstructured == nil {
		t.Errorf("without kube-proxy, got %v", without)
	}
}
