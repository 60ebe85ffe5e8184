// Command programs builds ahead of time what only the end-to-end suite needs. The suite builds whatever is still missing.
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
	// They are in the order in which the suite asks for them.
	for _, program := range []programs.Built{
		programs.Containerd, programs.ContainerdShim, programs.CoreDNS(version.Nearest(version.Kubernetes).CoreDNS), programs.KubeRouter,
		programs.CertManager, programs.MetricsServer, programs.Ctr, programs.ProxyServer, programs.ProxyAgent,
	} {
		if _, err := store.Build(context.Background(), program); err != nil {
			log.Fatal(err)
		}
	}
}
