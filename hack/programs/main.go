// Command programs builds ahead of time what the test suites need. A suite builds whatever is still missing.
package main

import (
	"context"
	"log"
	"os"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
)

func main() {
	store, err := sandbox.Programs(os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	release := version.Nearest(version.Kubernetes)
	for _, program := range []programs.Built{
		programs.Etcd("etcd", release.Etcd), programs.Etcd("etcdutl", release.Etcd), programs.ClusterAPI,
		programs.Containerd, programs.ContainerdShim, programs.CoreDNS(release.CoreDNS), programs.KubeRouter,
		programs.CertManager, programs.MetricsServer, programs.Ctr, programs.ProxyServer, programs.ProxyAgent,
	} {
		if _, err := store.Build(context.Background(), program); err != nil {
			log.Fatal(err)
		}
	}
}
