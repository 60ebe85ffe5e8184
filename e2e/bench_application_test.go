package e2e

import (
	"bytes"
	"context"
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/templates"
)

// deployApplication makes a Deployment whose pod says in its log when it has resolved a name.
func deployApplication(b *testing.B, kubeconfig []byte) {
	config := must(clientcmd.RESTConfigFromKubeConfig(kubeconfig))(b)
	config.Proxy, config.QPS = host.Config.Proxy, -1
	deployments, labels := must(appsv1client.NewForConfig(config))(b).Deployments("default"), map[string]string{"app": "shop"}
	spec := sleepingPod("", "").Spec
	spec.Containers[0].Command = []string{"sh", "-c",
		"until timeout 1 nslookup kubernetes.default.svc.cluster.local >/dev/null 2>&1; do sleep 0.1; done; echo resolved; sleep 86400"}
	shop := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
	}}
	poll(b, func(ctx context.Context) error {
		_, err := deployments.Create(ctx, shop, metav1.CreateOptions{})
		return client.IgnoreAlreadyExists(err)
	})
}

func awaitApplication(b *testing.B, kubeconfig []byte) {
	pods := coreClient(b, kubeconfig).Pods("default")
	poll(b, func(ctx context.Context) error {
		all, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
		if err != nil {
			return err
		}
		for _, pod := range all.Items {
			if log, _ := pods.GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(ctx); bytes.HasPrefix(log, []byte("resolved")) {
				return nil
			}
		}
		return errors.New("no pod has resolved a name")
	})
}

// timeBare starts the baseline on a quiet host, and removes it again.
func timeBare(b *testing.B) float64 {
	awaitQuiet(b)
	plain, milliseconds := startBare(b)
	plain.Kubectl(b, "delete", "pods", "--all")
	awaitQuiet(b)
	return milliseconds
}

func BenchmarkApplicationStart(b *testing.B) {
	startAlone(b)
	create := func(policy string) float64 {
		home := tempHome(b)
		if policy != "" {
			home.setPolicy(b, policy)
		}
		defer home.Kubectl(b, "delete", "clusters", "--all")
		objects := must(templates.Cluster{Namespace: home.Namespace, Name: "dev", KubernetesVersion: kubernetes}.Render())(b)
		return timed(func() {
			home.createAll(b, objects)
			config := awaitKubeconfig(b, home)
			deployApplication(b, config)
			awaitApplication(b, config)
		})
	}
	waiting := row{measure: "Create, to a working application; over bare's start", unit: "ms", target: 0.95}
	eager := row{measure: "The same on a host that needs no network wait", unit: "ms", target: 0.7}
	for range 3 {
		bare := timeBare(b)
		waiting.add(create(""), bare)
		awaitQuiet(b)
		eager.add(create("enforce: {networkWait: Never}"), bare)
	}
	record(b, waiting, eager)
}
