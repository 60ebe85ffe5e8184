package e2e

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

var benchReport = flag.String("report", "", "where the benchmarks write their table, with .md, and their chart, with .svg")

// samples are repeated measurements of one thing.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s samples) describe(unit string) string {
	figure := func(value float64) string {
		return strconv.FormatFloat(value, 'f', max(0, 2-int(math.Floor(math.Log10(max(math.Abs(value), 0.01))))), 64)
	}
	if len(s) == 1 {
		return figure(s[0]) + " " + unit
	}
	return fmt.Sprintf("%s %s (%s to %s)", figure(s.median()), unit, figure(slices.Min(s)), figure(slices.Max(s)))
}

// row is one measure. Without a baseline, its target is for the measure itself; without a target, it only informs.
type row struct {
	measure, unit  string
	ours, baseline samples
	target         float64
}

func (r row) result() float64 {
	if r.baseline == nil {
		return r.ours.median()
	}
	return r.ours.median() / r.baseline.median()
}

func (r row) String() string {
	baseline, ratio, target := "", "", ""
	if r.baseline != nil {
		baseline, ratio = r.baseline.describe(r.unit), fmt.Sprintf("%.2f", r.result())
	}
	if r.target > 0 {
		target = fmt.Sprint(r.target, ", met")
	}
	if r.target > 0 && r.result() > r.target {
		target = fmt.Sprintf("%v, **missed by %.0f%%**", r.target, 100*(r.result()/r.target-1))
	}
	return "| " + strings.Join([]string{r.measure, r.ours.describe(r.unit), baseline, ratio, target}, " | ") + " |"
}

var rows []row

func record(b *testing.B, measured ...row) {
	b.Helper()
	rows = append(rows, measured...)
	table := "| Measure | Nestling | Baseline | Ratio | Target |\n|---|---|---|---|---|\n"
	for _, r := range rows {
		table += r.String() + "\n"
	}
	for _, r := range measured {
		fmt.Println(r)
	}
	if *benchReport != "" {
		check(b, errors.Join(os.WriteFile(*benchReport+".md", []byte(table), 0o644), os.WriteFile(*benchReport+".svg", chart(rows), 0o644)))
	}
}

// chart draws each ratio as a share of its target.
func chart(rows []row) []byte {
	const left, target, height = 330.0, 220.0, 26
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.baseline == nil || r.target == 0 })
	bottom := height * (len(rows) + 1)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="860" height="%d" font-family="sans-serif" font-size="13">`+"\n"+
		`<rect width="100%%" height="100%%" fill="white"/>`+"\n", bottom+10)
	for i, r := range rows {
		y, length, colour := height*(i+1), min(target*r.result()/r.target, 2*target), "#3b7ea1"
		if r.result() > r.target {
			colour = "#c4622d"
		}
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text><rect x="%.0f" y="%d" width="%.0f" height="18" fill="%s"/><text x="%.0f" y="%[2]d">%.2[9]f of %[10]v</text>`+"\n",
			left-8, y+14, html.EscapeString(strings.ReplaceAll(r.measure, "`", "")), left, y, length, colour, left+max(length, target)+6, r.result(), r.target)
	}
	return fmt.Appendf(svg, `<path d="M%.0f 20V%d" stroke="black"/><text x="%.0[1]f" y="15" text-anchor="middle">target</text>`+"\n</svg>\n", left+target, bottom)
}

func timed(do func()) (milliseconds float64) {
	start := time.Now()
	do()
	return float64(time.Since(start).Microseconds()) / 1000
}

// compare takes turns between the two, so that a slow spell of the machine hits both.
func compare(measure string, target float64, rounds int, ours, baseline func() float64) row {
	r := row{measure: measure, unit: "ms", target: target}
	for range rounds {
		r.baseline, r.ours = append(r.baseline, baseline()), append(r.ours, ours())
	}
	return r
}

// poll is eventually for a measurement, which a growing interval would blur.
func poll(b *testing.B, condition func(context.Context) error) {
	b.Helper()
	var last error
	if wait.PollUntilContextTimeout(b.Context(), 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
		defer cancel()
		last = condition(ctx)
		return last == nil, nil
	}) != nil {
		b.Fatal(last)
	}
}

// process is a container's program, as the machine sees it.
type process string

func processesOf(b *testing.B, pods ...corev1.Pod) (found []process) {
	b.Helper()
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cgroup"))(b) {
		groups, _ := os.ReadFile(file)
		for _, pod := range pods {
			if bytes.Contains(groups, []byte(strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://"))) {
				found = append(found, process(filepath.Dir(file)))
			}
		}
	}
	equal(b, "the pods' processes", len(found), len(pods))
	return found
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

// total sums the series of a metric whose labels match a pattern.
func total(b *testing.B, metrics, name, labels string) (sum float64) {
	b.Helper()
	for _, match := range regexp.MustCompile(`(?m)^`+name+`\{.*`+labels+`.*\} (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		sum += must(strconv.ParseFloat(match[1], 64))(b)
	}
	return sum
}

// roomyTenant has default settings but for its ceilings.
func roomyTenant(b *testing.B) *nested {
	b.Helper()
	home := tempHome(b)
	home.setPolicy(b, "limits: {quota: {pods: 6000}}")
	dev := must(createTenant(home, "dev"))(b)
	b.Cleanup(func() { home.nestling(b, "delete", "dev", "--timeout=20m") })
	return dev
}
