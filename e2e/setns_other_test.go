//go:build !linux

package e2e

import (
	"errors"
	"os"
)

func enterNetwork(*os.File) error { return errors.ErrUnsupported }
