package main

import (
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func TestThePushedImageHasEachArchitectureAndIsNotRoot(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	r := release{version: "v1.2.3", repository: server.Listener.Addr().String() + "/nestling", push: true}
	if _, err := r.image(t.Context(), t.TempDir(), map[string]string{"amd64": "main.go", "arm64": "image.go"}); err != nil {
		t.Fatal(err)
	}
	tag, err := name.NewTag(r.repository + ":v1.2.3")
	if err != nil {
		t.Fatal(err)
	}
	for _, architecture := range []string{"amd64", "arm64"} {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		if err != nil {
			t.Fatal(err)
		}
		if config, err := pulled.ConfigFile(); err != nil || config.Architecture != architecture || config.Config.User != "65532:65532" {
			t.Errorf("%s: got %+v, %v", architecture, config, err)
		}
	}
}
