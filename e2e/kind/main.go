// Command kind runs the end-to-end suite on a kind cluster. Run it from the repository's root, with
// Docker and kubectl at hand. With a tarball as its argument it is the suite's image loader.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
)

const (
	clusterName  = "nestling-e2e"
	managerImage = "nestling.test/nestling:local"
)

func main() {
	provider := cluster.NewProvider()
	var err error
	if len(os.Args) == 2 {
		err = load(provider, os.Args[1])
	} else {
		err = test(context.Background(), provider)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func load(provider *cluster.Provider, archive string) error {
	nodes, err := provider.ListInternalNodes(clusterName)
	if err != nil {
		return err
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	return nodeutils.LoadImageArchive(nodes[0], file)
}

func test(ctx context.Context, provider *cluster.Provider) error {
	dir, dirErr := os.MkdirTemp("", clusterName)
	self, selfErr := os.Executable()
	store, err := sandbox.Programs(os.Stderr)
	if err := errors.Join(dirErr, selfErr, err); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kubeconfig, archive := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "manager.tar")
	clusterctl, buildErr := store.Build(ctx, programs.Clusterctl)
	manager, imageErr := image.Program("/nestling", "bin/nestling").Build(ctx)
	tag, err := name.NewTag(managerImage)
	if err := errors.Join(buildErr, imageErr, err); err != nil {
		return err
	}
	if err := provider.Create(clusterName, cluster.CreateWithKubeconfigPath(kubeconfig), cluster.CreateWithWaitForReady(5*time.Minute)); err != nil {
		return err
	}
	defer func() { _ = provider.Delete(clusterName, kubeconfig) }()
	if err := errors.Join(tarball.WriteToFile(archive, tag, manager), load(provider, archive)); err != nil {
		return err
	}
	for _, args := range [][]string{
		{clusterctl, "init", "--core", "cluster-api:" + programs.ClusterAPIVersion, "--bootstrap", "-", "--control-plane", "-", "--wait-providers"},
		{"bin/nestling", "install", "--image", managerImage},
		{"make", "e2e"},
	} {
		command := exec.CommandContext(ctx, args[0], args[1:]...)
		command.Env = append(os.Environ(), "CLUSTER_TOPOLOGY=true", "KUBECONFIG="+kubeconfig, "E2E_KUBECONFIG="+kubeconfig, "E2E_IMAGE_LOADER="+self)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return err
		}
	}
	return nil
}
