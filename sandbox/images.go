package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

// LoadImage puts an image into the sandbox, which has no route to a registry. The source is a tarball
// from `docker save` or in OCI layout, or a reference that this machine can pull.
func (s *Sandbox) LoadImage(ctx context.Context, source string) error {
	if _, err := s.PID(); err != nil {
		return err
	}
	if _, err := os.Stat(source); err == nil {
		return s.onEach(allNodes, func(self node.Node) error { return s.importFile(ctx, self, source) })
	} else if strings.HasPrefix(source, "/") || strings.HasPrefix(source, ".") || archiveName.MatchString(source) {
		return err
	}
	reference, err := name.NewTag(source)
	if err != nil {
		return fmt.Errorf("%q is neither a file nor an image with a tag, such as docker.io/library/nginx:1.29", source)
	}
	pulled, err := remote.Image(reference, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	if err != nil {
		return fmt.Errorf("pull %s: %w", source, err)
	}
	return s.onEach(allNodes, func(self node.Node) error { return s.load(ctx, self, reference, pulled) })
}

var archiveName = regexp.MustCompile(`\.(tar|tgz|tar\.gz)$`)

func (s *Sandbox) onEach(nodes []node.Node, do func(node.Node) error) error {
	for _, self := range nodes {
		if _, running := s.NodePID(self); running {
			if err := do(self); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sandbox) importFile(ctx context.Context, self node.Node, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.importArchive(ctx, self, file)
}

func (s *Sandbox) load(ctx context.Context, self node.Node, reference name.Tag, content v1.Image) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(tarball.Write(reference, content, writer)) }()
	return s.importArchive(ctx, self, reader)
}

func (s *Sandbox) importArchive(ctx context.Context, self node.Node, archive io.Reader) error {
	ctr, err := s.store.Build(ctx, programs.Ctr)
	if err != nil {
		return err
	}
	socket := s.RuntimeSocket(self)
	command := exec.CommandContext(ctx, ctr, "--address", socket, "--namespace", "k8s.io", "images", "import", "--local", "-")
	command.Stdin = archive
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("load the image (a tarball must come from `docker save` or be an OCI layout): %w: %s",
			err, bytes.TrimSpace(output))
	}
	if len(output) == 0 {
		return errors.New("the tarball names no image; save it by its tag, and not by its ID")
	}
	return nil
}

// loadOnce builds an image and gives it to each node that does not have it from the same files already.
func (s *Sandbox) loadOnce(ctx context.Context, nodes []node.Node, reference string, spec image.Spec) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	build := sync.OnceValues(func() (v1.Image, error) { return spec.Build(ctx) })
	return s.onEach(nodes, func(self node.Node) error {
		marker := filepath.Join(s.nodeDir(self), "image-"+tenant.Hash(fmt.Sprint(reference, spec)))
		if _, err := os.Stat(marker); err == nil {
			return nil
		}
		built, err := build()
		if err == nil {
			err = s.load(ctx, self, tag, built)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", reference, err)
		}
		return os.WriteFile(marker, nil, 0o600)
	})
}

// Busybox describes the image that BusyboxImage names.
func Busybox(ctx context.Context, store programs.Store) (image.Spec, error) {
	dir, err := store.Packaged(ctx, "busybox", "busybox-static")
	if err != nil {
		return image.Spec{}, err
	}
	program := filepath.Join(dir, "bin", "busybox")
	applets, err := exec.CommandContext(ctx, program, "--list").Output()
	spec := image.Spec{Files: map[string]string{"/bin/busybox": program}, Links: map[string]string{}, Cmd: []string{"sh"}}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			spec.Links["/bin/"+applet] = "busybox"
		}
	}
	return spec, err
}
