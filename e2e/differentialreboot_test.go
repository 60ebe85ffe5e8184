package e2e

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"nestling.example/nestling/e2e/internal/differential"
	"nestling.example/nestling/sandbox/node"
)

const sequencesInOneReboot = 10

// The sequences of both sides run on the second node. Each stops at a random step, and once all have, the tenant sleeps while
// that node's power is cut.
func TestSleepIsLikeARebootInRandomSequences(t *testing.T) {
	needsSandbox(t)
	const boxName = "e2e-reboot"
	second, admin := startSecondSandbox(t, boxName, "--parts=cluster-api,provider")
	home := admin.createNamespace(t, "team")
	home.setPolicy(t, differentialLimits)
	dev := home.declare(t, "dev", fmt.Sprintf("version: %s, placement: {nodeSelector: {kubernetes.io/hostname: %s}, "+
		"tolerations: [{key: control-plane, operator: Exists}]}", kubernetes, node.First.Name)).ready(t)
	boot := func(parts string) {
		runSandbox(t, boxName, "up", "--nodes=2", "--parts="+parts)
		admin.AwaitCondition(t, "node/"+node.Second.Name, "Ready", "True/")
	}
	boot("provider")
	for _, reference := range []string{differential.Image, differential.OtherImage} {
		loadInto(t, second, reference, must(describeDifferentialImage(reference))(t))
	}
	admin.Kubectl(t, "taint", "node", node.First.Name, "control-plane:NoSchedule")
	dev.in("kube-system").Kubectl(t, "delete", "pods", "--all")
	pair := newPair(t, admin, dev)
	reboot := func() {
		home.Nestling(t, "sleep", "dev")
		pid, _ := second.NodePID(node.Second)
		check(t, must(os.FindProcess(pid))(t).Kill())
		eventually(t, func() error {
			if _, isRunning := second.NodePID(node.Second); isRunning {
				return fmt.Errorf("the process %d still runs", pid)
			}
			return nil
		})
		boot("")
		home.Nestling(t, "wake", "dev")
	}
	for first := *firstSeed; first < *firstSeed+*sequenceCount; first += sequencesInOneReboot {
		var arrived, ended sync.WaitGroup
		rebooted := make(chan struct{})
		for seed := first; seed < min(first+sequencesInOneReboot, *firstSeed+*sequenceCount); seed++ {
			arrived.Add(1)
			arrive := sync.OnceFunc(arrived.Done)
			ended.Go(func() {
				defer arrive()
				found, err := pair.Run(t.Context(), differential.WithReboot(seed), func() { arrive(); <-rebooted })
				if err != nil {
					t.Errorf("seed %d: %v", seed, err)
				} else if found != nil {
					t.Errorf("seed %d: the tenant differs %s\n%s", seed, found, found.Steps.Script())
				}
			})
		}
		arrived.Wait()
		func() { defer close(rebooted); reboot() }()
		ended.Wait()
	}
}
