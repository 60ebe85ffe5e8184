package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/workload"
)

// process is a container's program, as the machine sees it.
type process string

func processesOf(b *testing.B, pods ...corev1.Pod) (found []process) {
	b.Helper()
	var containers []corev1.ContainerStatus
	for _, pod := range pods {
		containers = slices.Concat(containers, pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	}
	containers = slices.DeleteFunc(containers, func(container corev1.ContainerStatus) bool { return container.State.Terminated != nil })
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cgroup"))(b) {
		groups, _ := os.ReadFile(file)
		for _, container := range containers {
			if bytes.Contains(groups, []byte(strings.TrimPrefix(container.ContainerID, "containerd://"))) {
				found = append(found, process(filepath.Dir(file)))
			}
		}
	}
	equal(b, "the pods' processes", len(found), len(containers))
	return found
}

func (p process) name(b *testing.B) string {
	return strings.TrimSpace(string(must(os.ReadFile(string(p) + "/comm"))(b)))
}

var anonymousMemory = regexp.MustCompile(`RssAnon:\s+(\d+) kB`)

func mebibytes(b *testing.B, processes ...process) (sum float64) {
	b.Helper()
	for _, p := range processes {
		sum += must(strconv.ParseFloat(string(anonymousMemory.FindSubmatch(must(os.ReadFile(string(p) + "/status"))(b))[1]), 64))(b) / 1024
	}
	return sum
}

func cpuMilliseconds(b *testing.B, processes ...process) (sum float64) {
	b.Helper()
	for _, p := range processes {
		fields := strings.Fields(string(must(os.ReadFile(string(p) + "/stat"))(b)))
		sum += 10 * (must(strconv.ParseFloat(fields[13], 64))(b) + must(strconv.ParseFloat(fields[14], 64))(b))
	}
	return sum
}

// busyMilliseconds is the CPU time of the whole machine.
func busyMilliseconds(b *testing.B) (sum float64) {
	for _, field := range strings.Fields(string(must(os.ReadFile("/proc/stat"))(b)))[1:4] {
		sum += 10 * must(strconv.ParseFloat(field, 64))(b)
	}
	return sum
}

func managerProcess(b *testing.B) process {
	b.Helper()
	return processesOf(b, host.in("nestling-system").awaitPods(b, managerPods, 1, workload.IsReady)...)[0]
}
