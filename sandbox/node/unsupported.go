//go:build !linux

package node

import (
	"context"
	"errors"
	"net"
)

// Start needs Linux.
func Start(Plan, *net.TCPListener, ...string) (<-chan struct{}, error) {
	return nil, errors.ErrUnsupported
}

// PID needs Linux.
func PID(string) (pid int, running bool) { return 0, false }

// Stop needs Linux.
func Stop(context.Context, string) error { return errors.ErrUnsupported }

// Init needs Linux.
func Init() error { return errors.ErrUnsupported }
