package image

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"strings"
)

var libraryPath = regexp.MustCompile(`(/.*\S) \(0x`)

// withLibraries returns the files, and all that they need to run.
func (s Spec) withLibraries(ctx context.Context) (map[string]string, error) {
	files := maps.Clone(s.Files)
	for target, source := range s.Files {
		// A plugin names no loader of its own.
		program := cmp.Or(s.Files[s.PluginDirs[path.Dir(target)]], source)
		libraries, err := librariesOf(ctx, loaderOf(program), source, s.LibraryDirs)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, libraries)
	}
	return files, nil
}

// librariesOf returns the loader and libraries of a dynamically linked file, by their paths in an image.
func librariesOf(ctx context.Context, loader, file string, dirs []string) (map[string]string, error) {
	if loader == "" {
		return nil, nil
	}
	listing, err := exec.CommandContext(ctx, loader, "--library-path", strings.Join(dirs, ":"), "--list", file).Output()
	if err != nil {
		return nil, fmt.Errorf("list the libraries of %s: %w", file, err)
	}
	libraries := map[string]string{loader: loader}
	for _, match := range libraryPath.FindAllSubmatch(listing, -1) {
		if library := string(match[1]); library != loader {
			libraries[path.Join("/usr/lib", path.Base(library))] = library
			libraries[path.Join("/usr/lib64", path.Base(library))] = library
		}
	}
	return libraries, nil
}

func loaderOf(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(segment.Open())
			return string(bytes.TrimRight(loader, "\x00"))
		}
	}
	return ""
}
