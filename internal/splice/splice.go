// Package splice joins connections.
package splice

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// Join copies both ways until either side hangs up. What has been read from the caller already goes first.
func Join(caller net.Conn, read []byte, server net.Conn) {
	defer caller.Close()
	go func() {
		defer server.Close()
		if _, err := server.Write(read); err == nil {
			_, _ = io.Copy(server, caller)
		}
	}()
	_, _ = io.Copy(caller, server)
}

// Serve handles each connection, and then closes it, until the listener is closed or the context ends.
func Serve(ctx context.Context, listener net.Listener, handle func(net.Conn)) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		switch caller, err := listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // The process is out of descriptors, for now.
		default:
			go func() {
				defer caller.Close()
				handle(caller)
			}()
		}
	}
}
