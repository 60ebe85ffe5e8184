package serve

import (
	"context"
	"errors"
	"net"
	"net/http"
	"syscall"
	"testing"
)

func TestServersStopWithTheirContext(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	err := All(ctx, HTTP("127.0.0.1", 0, &http.Server{}), TCP("127.0.0.1", 0, nil), Loop(func(context.Context) { stop() }))
	if err != nil {
		t.Error(err)
	}
}

func TestAServerThatCannotStartStopsTheOthers(t *testing.T) {
	taken, err := Listen(t.Context(), "127.0.0.1", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	for name, task := range map[string]Task{"HTTP": HTTP("127.0.0.1", port, &http.Server{}), "TCP": TCP("127.0.0.1", port, nil)} {
		if err := All(t.Context(), task, HTTP("127.0.0.1", 0, &http.Server{})); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
