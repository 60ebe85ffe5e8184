package integration

import (
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/harness"
)

var tenants = flag.Int("tenants", 0, "how many BenchmarkScale makes")

// fleet is a host with many sleeping tenants.
type fleet struct {
	*gomega.WithT
	b     *testing.B
	size  int
	token string
}

// BenchmarkScale compares a tenth of the tenants with all of them, and that with the last release.
func BenchmarkScale(b *testing.B) {
	f := &fleet{WithT: gomega.NewWithT(b), b: b}
	f.Expect(*tenants).To(gomega.BeNumerically(">=", 10), "-tenants")
	f.SetDefaultEventuallyTimeout(30 * time.Minute)
	f.SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	released := f.measureLastRelease()
	f.allowScraping()
	var figures [2][3]float64
	for i, size := range []int{*tenants / 10, *tenants} {
		start := time.Now()
		f.growTo(size)
		fmt.Printf("%d tenants after %s\n", size, time.Since(start))
		seconds := f.restartManager()
		metrics, err := f.scrape()
		f.Expect(err).NotTo(gomega.HaveOccurred())
		figures[i] = [3]float64{sum(metrics, "process_resident_memory_bytes") / (1 << 20), f.watches(), seconds}
	}
	fmt.Printf("| Measure | %d tenants | %d tenants | Growth |\n|---|---|---|---|\n", *tenants/10, *tenants)
	for i, measure := range []string{"The manager's resident memory, in MiB", "Watches on the host", "Seconds to settle after a restart"} {
		fmt.Printf("| %s | %.1f | %.1f | %.1f |\n", measure, figures[0][i], figures[1][i], figures[1][i]/figures[0][i])
	}
	fmt.Printf("The last release settles in %.1f s. The ratio is %.2f, and its target 0.3.\n", released, figures[1][2]/released)
}

// plainEnvironment is from before the host has set its proxy.
var plainEnvironment = os.Environ()

// measureLastRelease runs that release's own benchmark, and returns its seconds to settle.
func (f *fleet) measureLastRelease() float64 {
	dir := filepath.Join(f.b.TempDir(), "last-release")
	f.Expect(harness.CheckOutLastRelease(f.b.Context(), dir)).To(gomega.Succeed())
	benchmark := exec.CommandContext(f.b.Context(), "make", "build", "scale", fmt.Sprint("TENANTS=", *tenants))
	benchmark.Dir, benchmark.Env = dir, plainEnvironment
	printed, err := harness.Output(benchmark)
	f.Expect(err).NotTo(gomega.HaveOccurred())
	fmt.Printf("The last release:\n%s\n", printed)
	var ofATenth, ofAll float64
	_, figures, _ := strings.Cut(printed, "Seconds to settle after a restart")
	f.Expect(fmt.Sscanf(figures, " | %f | %f", &ofATenth, &ofAll)).To(gomega.Equal(2))
	return ofAll
}

// growTo makes ten tenants in each namespace, and a hundred at a time.
func (f *fleet) growTo(size int) {
	for f.size < size {
		var group errgroup.Group
		group.SetLimit(4)
		for end := min(size, f.size+100); f.size < end; f.size++ {
			name := tenant.Cluster{Namespace: fmt.Sprint("fleet-", f.size/10), Name: fmt.Sprint("dev-", f.size%10)}
			group.Go(func() error { return f.create(name) })
		}
		f.Expect(group.Wait()).To(gomega.Succeed())
		f.Eventually(f.settled).WithPolling(3 * time.Second).Should(gomega.Equal(f.size))
	}
}

func (f *fleet) create(name tenant.Cluster) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name.Namespace}}
	objects, err := templates.Cluster{Namespace: name.Namespace, Name: name.Name, KubernetesVersion: version.Kubernetes}.Render()
	err = errors.Join(err, client.IgnoreAlreadyExists(host.Create(f.b.Context(), namespace)))
	for _, object := range objects {
		if object.GetKind() == controlplanev1.NestedControlPlaneKind {
			err = errors.Join(err, unstructured.SetNestedField(object.Object, int64(0), "spec", "replicas"))
		}
		err = errors.Join(err, host.Create(f.b.Context(), object.Unstructured))
	}
	return err
}

// settled counts the tenants whose last part, the agent, has been made.
func (f *fleet) settled() (count int, _ error) {
	var all infrav1.NestedClusterList
	err := host.List(f.b.Context(), &all)
	for _, nested := range all.Items {
		if conditions.IsTrue(&nested, infrav1.AgentCurrentCondition) {
			count++
		}
	}
	return count, err
}

// restartManager returns the time from the new one's start until it has looked at every tenant, and has none waiting.
func (f *fleet) restartManager() (seconds float64) {
	f.Eventually(f.awaitRest).Should(gomega.Succeed())
	old, err := f.manager()
	f.Expect(err).NotTo(gomega.HaveOccurred())
	before := f.requests()
	defer func() { f.reportRequests(before) }()
	f.Expect(host.Delete(f.b.Context(), old)).To(gomega.Succeed())
	start := time.Now()
	// A scrape costs in step with the tenants. At a fixed interval, watching a thousand would take much of the machine.
	f.Eventually(f.awaitRest).WithPolling(time.Duration(f.size) * 3 * time.Millisecond).Should(gomega.Succeed())
	return time.Since(start).Seconds()
}

func (f *fleet) awaitRest() error {
	metrics, err := f.scrape()
	for _, controller := range []string{"nestedcluster", "nestedcontrolplane"} {
		of := `\{controller="` + controller + `".*\}`
		done, waiting := sum(metrics, "controller_runtime_reconcile_total"+of), sum(metrics, "workqueue_depth"+of)
		if done < float64(f.size) || waiting > 0 {
			err = errors.Join(err, fmt.Errorf("%s has done %v, and has %v waiting", controller, done, waiting))
		}
	}
	return err
}

func (f *fleet) manager() (*corev1.Pod, error) {
	var pods corev1.PodList
	managers := client.MatchingLabels{"app.kubernetes.io/name": config.ManagerName}
	err := host.List(f.b.Context(), &pods, client.InNamespace(config.Namespace), managers)
	if err != nil || len(pods.Items) != 1 || !workload.IsReady(&pods.Items[0]) {
		return nil, errors.Join(err, errors.New("there is not one ready manager"))
	}
	return &pods.Items[0], nil
}

func (f *fleet) kubectl(args ...string) string {
	printed, err := exec.CommandContext(f.b.Context(), host.Kubectl, append([]string{"--kubeconfig", host.Kubeconfig}, args...)...).Output()
	f.Expect(err).NotTo(gomega.HaveOccurred(), "kubectl %s", args)
	return strings.TrimSpace(string(printed))
}

func (f *fleet) allowScraping() {
	f.kubectl("create", "serviceaccount", "scraper")
	f.kubectl("create", "clusterrolebinding", "scraper", "--clusterrole=nestling-metrics", "--serviceaccount=default:scraper")
	f.token = f.kubectl("create", "token", "scraper", "--duration=24h")
}

// The manager's certificate for metrics is its own.
var scraper = &http.Client{Transport: &http.Transport{
	Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
}}

func (f *fleet) scrape() (string, error) {
	pod, err := f.manager()
	if err != nil {
		return "", err
	}
	request, _ := http.NewRequestWithContext(f.b.Context(), http.MethodGet, "https://"+pod.Status.PodIP+":8443/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+f.token)
	response, err := scraper.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return string(content), err
}

func (f *fleet) watches() float64 {
	return sum(f.kubectl("get", "--raw=/metrics"), `apiserver_longrunning_requests\{.*verb="WATCH".*\}`)
}

var requestSeries = regexp.MustCompile(`(?m)^apiserver_request_total\{code="(\d+)".*,resource="(\w+)".*,verb="(\w+)".*\} (\S+)$`)

// requests counts what the host has answered, by verb, resource and code.
func (f *fleet) requests() map[string]float64 {
	counts := map[string]float64{}
	for _, match := range requestSeries.FindAllStringSubmatch(f.kubectl("get", "--raw=/metrics"), -1) {
		count, _ := strconv.ParseFloat(match[4], 64)
		counts[match[3]+" "+match[2]+" "+match[1]] += count
	}
	return counts
}

// reportRequests prints those that were made for about every tenant.
func (f *fleet) reportRequests(before map[string]float64) {
	after := f.requests()
	for _, request := range slices.Sorted(maps.Keys(after)) {
		if each := (after[request] - before[request]) / float64(f.size); each > 0.9 {
			fmt.Printf("%s: %.1f for each tenant\n", request, each)
		}
	}
}

// sum adds up the series that match a pattern.
func sum(metrics, series string) (total float64) {
	for _, match := range regexp.MustCompile(`(?m)^`+series+` (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		value, _ := strconv.ParseFloat(match[1], 64)
		total += value
	}
	return total
}
