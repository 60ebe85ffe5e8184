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
	all := s.loader(allNodes...)
	_, err := os.Stat(source)
	if err == nil {
		return all.loadFile(ctx, source)
	}
	if strings.HasPrefix(source, "/") || strings.HasPrefix(source, ".") || archiveName.MatchString(source) {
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
	for _, target := range all.targets {
		if err := all.load(ctx, target, reference, pulled); err != nil {
			return err
		}
	}
	return nil
}

var archiveName = regexp.MustCompile(`\.(tar|tgz|tar\.gz)$`)

// loader puts images into the runtimes of running members.
type loader struct {
	store   programs.Store
	targets []member
}

// loader leaves out the nodes that do not run.
func (s *Sandbox) loader(nodes ...node.Node) loader {
	l := loader{store: s.store}
	for _, self := range nodes {
		if target := s.member(self); target.isRunning() {
			l.targets = append(l.targets, target)
		}
	}
	return l
}

func (l loader) loadFile(ctx context.Context, name string) error {
	for _, target := range l.targets {
		if err := l.importFile(ctx, target, name); err != nil {
			return err
		}
	}
	return nil
}

func (l loader) importFile(ctx context.Context, target member, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return l.importArchive(ctx, target, file)
}

func (l loader) load(ctx context.Context, target member, reference name.Tag, content v1.Image) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(tarball.Write(reference, content, writer)) }()
	return l.importArchive(ctx, target, reader)
}

func (l loader) importArchive(ctx context.Context, target member, archive io.Reader) error {
	ctr, err := l.store.Build(ctx, programs.Ctr)
	if err != nil {
		return err
	}
	socket := target.runtimeSocket()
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
func (l loader) loadOnce(ctx context.Context, reference string, spec image.Spec) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	build := sync.OnceValues(func() (v1.Image, error) { return spec.Build(ctx) })
	for _, target := range l.targets {
		marker := filepath.Join(target.dir, "image-"+tenant.Hash(fmt.Sprint(reference, spec)))
		if _, err := os.Stat(marker); err == nil {
			continue
		}
		built, err := build()
		if err == nil {
			err = l.load(ctx, target, tag, built)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", reference, err)
		}
		if err := os.WriteFile(marker, nil, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (l loader) loadAll(ctx context.Context, images map[string]image.Spec) error {
	for reference, spec := range images {
		if err := l.loadOnce(ctx, reference, spec); err != nil {
			return err
		}
	}
	return nil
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
