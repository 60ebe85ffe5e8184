package harness

import (
	"context"
	"os/exec"
)

// lastRelease is the commit of v0.2.0.
const lastRelease = "b78943bcc17fdfee505f583a7513763f96041eef"

// CheckOutLastRelease writes that release's source into a new folder.
func CheckOutLastRelease(ctx context.Context, dir string) error {
	const script = `mkdir "$0" && git -C "$(git rev-parse --show-toplevel)" archive "$1" | tar x -C "$0"`
	_, err := Output(exec.CommandContext(ctx, "sh", "-c", script, dir, lastRelease))
	return err
}
