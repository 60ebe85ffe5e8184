package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"
)

// printTable aligns rows as kubectl does.
func printTable(out io.Writer, rows [][]string) error {
	table := printers.GetNewTabWriter(out)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printers.EscapeTerminal(cmp.Or(cell, "<none>"))
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func timestamp(when metav1.Time) string {
	if when.IsZero() {
		return ""
	}
	return when.UTC().Format(time.RFC3339)
}
