// Command kube-router is kube-router's NetworkPolicy controller, without its router and service proxy.
package main

import (
	"errors"
	"log"
	"sync"

	"github.com/cloudnativelabs/kube-router/v2/pkg/controllers/netpol"
	"github.com/cloudnativelabs/kube-router/v2/pkg/healthcheck"
	"github.com/cloudnativelabs/kube-router/v2/pkg/options"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	settings := options.NewKubeRouterConfig()
	settings.AddFlags(pflag.CommandLine)
	pflag.Parse()
	log.Fatal(run(settings))
}

func run(settings *options.KubeRouterConfig) error {
	config, err := clientcmd.BuildConfigFromFlags("", settings.Kubeconfig)
	if err != nil {
		return err
	}
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(api, 0)
	pods, namespaces := factory.Core().V1().Pods().Informer(), factory.Core().V1().Namespaces().Informer()
	nodes, policies := factory.Core().V1().Nodes().Informer(), factory.Networking().V1().NetworkPolicies().Informer()
	factory.Start(wait.NeverStop)
	factory.WaitForCacheSync(wait.NeverStop)
	cache.WaitForCacheSync(wait.NeverStop, func() bool { return len(nodes.GetStore().ListKeys()) > 0 }) // It reads its node at start.

	tables, sets, err := netpol.NewIPTablesHandlers(settings)
	if err != nil {
		return err
	}
	// Whoever comes last puts its rules first, and kube-proxy's would let a node port's traffic pass unseen.
	cache.WaitForCacheSync(wait.NeverStop, func() bool {
		exists, _ := tables[corev1.IPv4Protocol].ChainExists("nat", "KUBE-NODEPORTS")
		return exists
	})
	controller, err := netpol.NewNetworkPolicyController(api, settings, pods, policies, namespaces, &sync.Mutex{}, tables, sets)
	if err != nil {
		return err
	}
	_, podErr := pods.AddEventHandler(controller.PodEventHandler)
	_, namespaceErr := namespaces.AddEventHandler(controller.NamespaceEventHandler)
	_, policyErr := policies.AddEventHandler(controller.NetworkPolicyEventHandler)
	if err := errors.Join(podErr, namespaceErr, policyErr); err != nil {
		return err
	}
	heartbeats := make(chan *healthcheck.ControllerHeartbeat)
	go func() {
		for {
			<-heartbeats
		}
	}()
	var running sync.WaitGroup
	running.Add(1)
	controller.Run(heartbeats, wait.NeverStop, &running)
	return errors.New("the controller stopped")
}
