// Command testserver is the server that the end-to-end tests run in pods. Without an argument it idles.
package main

import (
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == "registry" {
		server := http.Server{Addr: os.Args[2], Handler: withPassword(registry.New()), ReadHeaderTimeout: time.Minute}
		go func() { log.Fatal(server.ListenAndServe()) }()
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}

func withPassword(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "user" || password != os.Getenv("PASSWORD") {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "unauthorized", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}
