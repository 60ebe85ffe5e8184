// Package image makes one-layer container images from programs on this machine, without Docker.
package image

import (
	"context"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Spec describes an image.
type Spec struct {
	// Files maps paths in the image to files on this machine. A program brings its libraries.
	Files map[string]string
	// PluginDirs maps a folder of shared objects in the image to the program that opens them. They bring their libraries too.
	PluginDirs map[string]string
	// LibraryDirs are searched for those libraries before the machine's own.
	LibraryDirs []string
	// Links maps paths in the image to the targets of symbolic links.
	Links map[string]string
	// Data maps paths in the image to the contents of files that are no programs.
	Data map[string]string
	// BindsLowPorts names a program that has the file capability cap_net_bind_service=+ep.
	BindsLowPorts string
	// RunsAsRoot names one that has the set-user-ID bit.
	RunsAsRoot           string
	Entrypoint, Cmd, Env []string
	User, WorkingDir     string
	// NoTmp leaves out /tmp.
	NoTmp bool
	// Architecture is this machine's unless it is set.
	Architecture string
	// Compress is for an image that crosses a network.
	Compress bool
}

// Program describes an image that runs one program, which it holds at the given path.
func Program(inImage, onMachine string) Spec {
	return Spec{Files: map[string]string{inImage: onMachine}, Entrypoint: []string{inImage}}
}

// Build returns the image. Equal files give an equal digest.
func (s Spec) Build(ctx context.Context) (v1.Image, error) {
	files, err := s.withLibraries(ctx)
	if err != nil {
		return nil, err
	}
	layer, err := s.archive(files)
	if err != nil {
		return nil, err
	}
	if s.Architecture == "" {
		s.Architecture = runtime.GOARCH
	}
	base, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1), &v1.ConfigFile{
		OS: "linux", Architecture: s.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: s.Entrypoint, Cmd: s.Cmd, User: s.User, WorkingDir: s.WorkingDir,
			Env: append([]string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}, s.Env...),
		},
	})
	if err != nil {
		return nil, err
	}
	content := static.NewLayer(layer, types.OCIUncompressedLayer)
	if s.Compress {
		content, err = tarball.LayerFromOpener(content.Uncompressed, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(base, types.OCIConfigJSON), content)
}
