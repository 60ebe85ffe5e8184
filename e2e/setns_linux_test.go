package e2e

import (
	"os"

	"golang.org/x/sys/unix"
)

func enterNetwork(namespace *os.File) error {
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}
