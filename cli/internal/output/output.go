// Package output prints tables, JSON and shell words as kubectl's users expect them.
package output

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"
)

// Console is where a command writes.
type Console struct {
	// Out takes the result, and Progress what is said along the way.
	Out, Progress io.Writer
}

// Say writes one line of progress.
func (c Console) Say(format string, args ...any) { fmt.Fprintf(c.Progress, format+"\n", args...) }

// Table aligns rows as kubectl does.
func Table(out io.Writer, rows [][]string) error {
	table := printers.GetNewTabWriter(out)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printers.EscapeTerminal(cmp.Or(cell, "<none>"))
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// Timestamp is empty for the zero time.
func Timestamp(when metav1.Time) string {
	if when.IsZero() {
		return ""
	}
	return when.UTC().Format(time.RFC3339)
}

// JSON prints a value with indentation.
func JSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

var plainWord = regexp.MustCompile(`^[\w./:=,@-]+$`)

// ShellWord quotes text for a command that the user will paste.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
