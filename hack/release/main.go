// Command release writes a release: a provider repository for clusterctl, an archive for each platform,
// a container image for each Linux one, and their checksums.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

type release struct {
	version, repository, dir string
	platforms                []string
	push                     bool
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the release's version, such as v0.1.0")
	flag.StringVar(&r.repository, "image", "", "the image's name without a tag")
	flag.StringVar(&r.dir, "dir", "dist", "where to write")
	flag.BoolVar(&r.push, "push", false, "also push the image")
	platforms := flag.String("platforms", "", "OS/ARCH pairs, separated by spaces")
	flag.Parse()
	r.platforms = strings.Fields(*platforms)
	log.SetFlags(0)
	if err := r.write(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func (r release) write(ctx context.Context) error {
	parsed, err := version.ParseSemantic(r.version)
	if err != nil || !strings.HasPrefix(r.version, "v") || parsed.BuildMetadata() != "" {
		return fmt.Errorf("VERSION %q is not a version such as v0.1.0", r.version)
	}
	scratch, err := os.MkdirTemp("", "nestling-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	files, err := r.providerRepository(parsed)
	if err != nil {
		return err
	}
	linuxPrograms := map[string]string{}
	for _, platform := range r.platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		program, err := r.build(ctx, filepath.Join(scratch, platform), system, architecture)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("nestling_%s_%s_%s.tar.gz", r.version, system, architecture)
		files[name], err = archive(program, "LICENSE", "README.md")
		if err != nil {
			return err
		}
		if system == "linux" {
			linuxPrograms[architecture] = program
		}
	}
	files["nestling_"+r.version+"_image.tar"], err = r.image(ctx, filepath.Join(scratch, "image"), linuxPrograms)
	if err != nil {
		return err
	}
	return r.save(files)
}

func (r release) build(ctx context.Context, dir, system, architecture string) (string, error) {
	log.Printf("Building for %s/%s", system, architecture)
	const stamp = " -X nestling.example/nestling/internal/version."
	program := filepath.Join(dir, "nestling")
	if system == "windows" {
		program += ".exe"
	}
	linkerFlags := "-ldflags=-s -w" + stamp + "release=" + r.version + stamp + "Repository=" + r.repository
	command := exec.CommandContext(ctx, "go", "build", "-trimpath", linkerFlags, "-o", program, ".")
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	return program, command.Run()
}

func archive(program string, others ...string) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	for _, name := range append(others, program) {
		content, err := os.ReadFile(name)
		header := &tar.Header{Name: filepath.Base(name), Size: int64(len(content)), Mode: 0o644}
		if name == program {
			header.Mode = 0o755
		}
		if err := errors.Join(err, files.WriteHeader(header)); err != nil {
			return nil, err
		}
		if _, err := files.Write(content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(files.Close(), zipped.Close())
	return packed.Bytes(), err
}

// save writes the files, and checksums.txt in the format of sha256sum.
func (r release) save(files map[string][]byte) (err error) {
	var checksums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	files["checksums.txt"] = checksums
	for name, content := range files {
		path := filepath.Join(r.dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
	}
	return err
}
