package hostpod

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func TestTheDownwardAPIShowsTheTenantsValues(t *testing.T) {
	for path, want := range map[string]string{
		"metadata.namespace": "shop", "metadata.uid": "uid-1", "spec.serviceAccountName": "reader",
		"metadata.labels['app']": "web", "metadata.labels": `app="web"`, "metadata.annotations": "a=\"1\"\nb=\"2\"",
		"metadata.name": "metadata.name", "status.podIP": "status.podIP",
	} {
		ref := `fieldRef: {fieldPath: "` + path + `"}`
		source := fixture.Pod(t, `{serviceAccountName: reader, containers: [{name: c, env: [{name: X, valueFrom: {`+ref+`}}]}],
			volumes: [{name: v, projected: {sources: [{downwardAPI: {items: [{path: x, `+ref+`}]}}]}}]}`)
		source.Annotations = map[string]string{"b": "2", "a": "1"}
		host := translated(t, source, Surroundings{})
		got := host.Spec.Containers[0].Env[0].ValueFrom.FieldRef.FieldPath
		fixture.Same(t, "the file for "+path, host.Spec.Volumes[0].Projected.Sources[0].DownwardAPI.Items[0].FieldRef.FieldPath, got)
		if key, isRedirected := strings.CutPrefix(got, "metadata.annotations['"); isRedirected {
			got = host.Annotations[strings.TrimSuffix(key, "']")]
		}
		fixture.Same(t, path, got, want)
	}
}

func TestAContainerSeesNoRequestThatItHasNotMade(t *testing.T) {
	source := fixture.Pod(t, `containers: [{name: c, resources: {requests: {cpu: 1}}, env: [
		{name: CPU, valueFrom: {resourceFieldRef: {resource: requests.cpu}}},
		{name: MEMORY, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}]}]`)
	host := translated(t, source, Surroundings{})
	env := host.Spec.Containers[0].Env
	fixture.Same(t, "the request that it has made", env[len(env)-2], source.Spec.Containers[0].Env[0])
	key := strings.Split(env[len(env)-1].ValueFrom.FieldRef.FieldPath, "'")[1]
	fixture.Same(t, "the other", host.Annotations[key], "0")
	source.Spec.Containers[0].Resources.Requests = *fixture.Parse[corev1.ResourceList](t, "{memory: 1500Ki}")
	fixture.Same(t, "after a resize", WithMetadata(dev, source, host).Annotations[key], "2")
}
