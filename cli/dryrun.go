package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"nestling.example/nestling/internal/manifest"
)

// The values of --dry-run, as kubectl has them.
const (
	noDryRun     = "none"
	clientDryRun = "client"
	serverDryRun = "server"
)

// writeFlags are kubectl's --dry-run and --output, for a command that makes objects.
type writeFlags struct {
	dryRun string
	print  *genericclioptions.PrintFlags
}

func addWriteFlags(command *cobra.Command, done string) *writeFlags {
	flags := &writeFlags{print: genericclioptions.NewPrintFlags(done)}
	flags.print.AddFlags(command)
	command.Flags().StringVar(&flags.dryRun, "dry-run", noDryRun,
		`"client" only prints the objects, and "server" also checks what it can against the host`)
	command.Flag("dry-run").NoOptDefVal = clientDryRun
	completeFrom(command, "dry-run", noDryRun, clientDryRun, serverDryRun)
	completeFrom(command, "output", flags.print.AllowedFormats()...)
	return flags
}

// check finds a mistake before anything is written.
func (f *writeFlags) check() error {
	if f.dryRun != noDryRun && f.dryRun != clientDryRun && f.dryRun != serverDryRun {
		return fmt.Errorf("--dry-run=%s is not known; use none, client or server", f.dryRun)
	}
	if f.dryRun != noDryRun {
		f.print.NamePrintFlags.Operation += " (dry run)"
	}
	_, err := f.print.ToPrinter()
	return err
}

func (f *writeFlags) show(out io.Writer, objects []manifest.Object) error {
	printer, err := f.print.ToPrinter()
	if err != nil {
		return err
	}
	for _, object := range objects {
		err = errors.Join(err, printer.PrintObj(object.Unstructured, out))
	}
	return err
}
