package e2e

import (
	"context"
	"flag"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/e2e/internal/differential"
	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/sandbox"
)

var (
	sequenceCount = flag.Uint64("sequences", 4, "how many sequences the differential test runs, from -seed on")
	stepPatience  = flag.Duration("step-patience", patience, "how long the differential test waits for the two sides to be alike")
	shrink        = flag.Bool("shrink", true, "shorten a sequence that has found a difference")
)

func TestATenantIsLikeAPlainClusterInRandomSequences(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	for _, reference := range []string{differential.Image, differential.OtherImage} {
		check(t, loadImage(reference, func() (image.Spec, error) { return describeDifferentialImage(reference) }))
	}
	home := tempHome(t)
	home.setPolicy(t, differentialLimits)
	pair := newPair(t, host, must(createTenant(home, "dev"))(t))
	for seed := *firstSeed; seed < *firstSeed+*sequenceCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			found := must(pair.Run(t.Context(), differential.Generate(seed), nil))(t)
			if found == nil {
				t.Log("alike after every step")
				return
			}
			t.Errorf("the tenant differs %s", found)
			if *shrink {
				found = differential.Shrink(found, func(steps differential.Sequence) *differential.Finding {
					return must(pair.Run(t.Context(), steps, nil))(t)
				})
			}
			t.Logf("This script shows it:\n%s", found.Steps.Script())
		})
	}
}

const differentialLimits = "limits: {tolerationKeys: [control-plane], quota: {services.loadbalancers: 100, services.nodeports: 200}}"

func newPair(t *testing.T, plain *cluster, dev *nested) *differential.Pair {
	t.Helper()
	plain.Kubectl(t, "label", "nodes", "--all", "--overwrite", differential.NodeLabel+"=general")
	plain.apply(t, `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: `+differential.RetainingClass+`},
		provisioner: nestling.example/sandbox, reclaimPolicy: Retain, allowVolumeExpansion: true, volumeBindingMode: WaitForFirstConsumer}`)
	return &differential.Pair{
		Host: newSide(t, plain), Tenant: newSide(t, dev.cluster), HostNamespace: dev.id.HostNamespace, Patience: *stepPatience,
	}
}

func describeDifferentialImage(reference string) (image.Spec, error) {
	spec, err := sandbox.Busybox(context.Background(), store)
	if err != nil {
		return spec, err
	}
	for inImage, script := range map[string]string{"/app": "app", "/www/cgi-bin/show": "show", "/www/cgi-bin/dial": "dial"} {
		spec.Files[inImage] = "testdata/differential/" + script
	}
	spec.Cmd, spec.Data = []string{"/app"}, map[string]string{"/image": reference}
	return spec, nil
}

func newSide(t *testing.T, c *cluster) *differential.Side {
	t.Helper()
	c = c.newNamespace(t)
	c.Kubectl(t, "run", "prober", "--image", differential.Image)
	c.awaitReady(t, "prober")
	var prober corev1.Pod
	check(t, c.API.Get(t.Context(), c.key("prober"), &prober))
	return must(differential.NewSide(c.API, c.Config, suite.Kubectl, c.Kubeconfig, &prober))(t)
}
