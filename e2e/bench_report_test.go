package e2e

import (
	"errors"
	"flag"
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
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
		if value == 0 {
			return "0"
		}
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

func (r *row) add(ours, baseline float64) {
	r.ours, r.baseline = append(r.ours, ours), append(r.baseline, baseline)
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
	const left, target, height = 530.0, 220.0, 26
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.baseline == nil || r.target == 0 })
	bottom := height * (len(rows) + 1)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="1100" height="%d" font-family="sans-serif" font-size="13">`+
		"\n"+`<rect width="100%%" height="100%%" fill="white"/>`+"\n", bottom+10)
	for i, r := range rows {
		y, length, colour := height*(i+1), min(target*r.result()/r.target, 2*target), "#3b7ea1"
		if r.result() > r.target {
			colour = "#c4622d"
		}
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text>`+
			`<rect x="%.0f" y="%d" width="%.0f" height="18" fill="%s"/>`+
			`<text x="%.0f" y="%[2]d">%.2[9]f of %[10]v</text>`+"\n",
			left-8, y+14, html.EscapeString(strings.ReplaceAll(r.measure, "`", "")),
			left, y, length, colour,
			left+max(length, target)+6, r.result(), r.target)
	}
	return fmt.Appendf(svg, `<path d="M%.0f 20V%d" stroke="black"/>`+
		`<text x="%.0[1]f" y="15" text-anchor="middle">target</text>`+"\n</svg>\n", left+target, bottom)
}
