// Package serve starts and stops Nestling's servers. An empty IP address means all of the machine's.
package serve

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"nestling.example/nestling/internal/splice"
)

const headerTimeout = 10 * time.Second

// Options are the place on the host of a server that needs nothing else.
type Options struct {
	Host *rest.Config
	// Namespace is its own, and BindIP the address on which it listens, if not on all.
	Namespace, BindIP string
}

// Task is one part of a program. It runs until its context ends, and then returns nil.
type Task = func(context.Context) error

// All runs the tasks together and waits for them. If one fails, it stops the others and returns that error.
func All(ctx context.Context, tasks ...Task) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() error { return task(ctx) })
	}
	return group.Wait()
}

// Loop makes a task of a function that cannot fail.
func Loop(run func(context.Context)) Task {
	return func(ctx context.Context) error {
		run(ctx)
		return nil
	}
}

// HTTP runs a server, with TLS if it has a TLSConfig. Stopping closes the open connections too.
// A server without a read timeout gives a caller ten seconds to send its headers.
func HTTP(ip string, port int, server *http.Server) Task {
	return func(ctx context.Context) error {
		listener, err := Listen(ctx, ip, port)
		if err != nil {
			return err
		}
		defer listener.Close()
		server.ErrorLog = klog.NewStandardLogger("INFO")
		if server.ReadTimeout == 0 && server.ReadHeaderTimeout == 0 {
			server.ReadHeaderTimeout = headerTimeout
		}
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		if server.TLSConfig != nil {
			err = server.ServeTLS(listener, "", "")
		} else {
			err = server.Serve(listener)
		}
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}
		return err
	}
}

// TCP handles each connection to a port, and then closes it.
func TCP(ip string, port int, handle func(context.Context, net.Conn)) Task {
	return func(ctx context.Context) error {
		listener, err := Listen(ctx, ip, port)
		if err != nil {
			return err
		}
		splice.Serve(ctx, listener, func(caller net.Conn) { handle(ctx, caller) })
		return nil
	}
}

// Listen opens a TCP port.
func Listen(ctx context.Context, ip string, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
}
