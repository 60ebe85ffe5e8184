package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/sandbox"
)

// cloudInit is the part of a machine's bootstrap data that the kubeadm provider uses.
type cloudInit struct {
	Files    []struct{ Path, Content string } `json:"write_files"`
	Commands []string                         `json:"runcmd"`
}

func TestDedicatedNodesComeFromAMachineDeployment(t *testing.T) {
	first, home := startMachine(t, kubernetes), dedicatedHome(t)
	must(output(host.Program(t.Context(), suite.Nestling, "sandbox", "up", "--name", sandboxName, "--parts", sandbox.KubeadmPart)))(t)
	host.Kubectl(t, "apply", "-f", "testdata/machines.yaml")
	host.Kubectl(t, "wait", "--for=condition=Established", "-f", "testdata/machines.yaml")
	flavor := must(manifest.Expand(must(os.ReadFile("../templates/cluster-template-machines.yaml"))(t), map[string]string{
		"CLUSTER_NAME": "lab", "NAMESPACE": home.Namespace, "KUBERNETES_VERSION": kubernetes, "INFRASTRUCTURE": "Rack",
	}))(t)
	must(admitted(func() (string, error) {
		return home.tryApply(string(flavor) + "          ignorePreflightErrors: [" + sandboxPreflight + `]
			---
			{apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: RackCluster, metadata: {name: lab},
			  status: {initialization: {provisioned: true}}}
			---
			{apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: RackMachineTemplate, metadata: {name: lab-workers},
			  spec: {template: {spec: {rack: one}}}}`)
	}))(t)
	home.AwaitOutputContaining(t, "lab-workers-", "get", "machines", "-o", "jsonpath={.items[*].spec.bootstrap.dataSecretName}")
	name := home.Kubectl(t, "get", "machines", "-o", "jsonpath={.items[0].metadata.name}")
	var data cloudInit
	check(t, yaml.Unmarshal([]byte(home.secret(t, name, "value")), &data))
	for _, file := range data.Files {
		first.run(t, fmt.Sprintf("mkdir -p $(dirname %s); cat > %[1]s <<'END'\n%s\nEND", file.Path, file.Content))
	}
	home.AwaitCondition(t, "nestedcluster/lab", "NodesCanJoin", "True/")
	first.run(t, strings.Join(data.Commands, "\n"))
	lab := must(openTenant(home, "lab"))(t)
	first.awaitServing(t, lab)

	t.Log("Cluster API finds the node, and removes all with the Cluster")
	lab.Patch(t, "node/"+first.Name, "spec: {providerID: 'rack://one'}")
	home.Patch(t, "rackmachine/"+name, `{"spec": {"providerID": "rack://one"}, "status": {"initialization": {"provisioned": true}}}`)
	home.AwaitField(t, "machine/"+name, "{.status.phase} {.status.nodeRef.name}", "Running "+first.Name)
	lab.expectWorkingPod(t)
	contains(t, squeezed(home.Nestling(t, "list")), "lab Ready")
	home.Kubectl(t, "delete", "cluster", "lab")
	home.awaitNone(t, "nestedclusters,nestedcontrolplanes,nestedaddons,secrets,services,persistentvolumeclaims")
}
