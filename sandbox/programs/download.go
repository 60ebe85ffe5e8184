package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// mirrorVariable names a server that has each release file under /HOST/PATH.
const mirrorVariable = "NESTLING_MIRROR"

// download is a file of a maker's release.
type download struct {
	url string
	// checksums is the URL of a bare SHA-256, or of lines as sha256sum prints them.
	checksums string
	// into is the program's path in the package's folder, or a folder for the files of an archive.
	into   string
	unpack bool
}

func (d download) save(ctx context.Context, dir string) error {
	listing, err := get(ctx, d.checksums)
	if err != nil {
		return err
	}
	content, err := get(ctx, d.url)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(content)
	if got, want := hex.EncodeToString(sum[:]), checksumOf(path.Base(d.url), string(listing)); got != want {
		return fmt.Errorf("%s has the checksum %s, but its makers published %q; try again, or check your proxy", d.url, got, want)
	}
	if d.unpack {
		return unpack(content, filepath.Join(dir, d.into))
	}
	return writeProgram(filepath.Join(dir, d.into), content)
}

func checksumOf(file, listing string) string {
	if words := strings.Fields(listing); len(words) == 1 {
		return words[0]
	}
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) == 2 && strings.TrimPrefix(words[1], "*") == file {
			return words[0]
		}
	}
	return ""
}

func get(ctx context.Context, url string) ([]byte, error) {
	if mirror := os.Getenv(mirrorVariable); mirror != "" {
		url = strings.TrimSuffix(mirror, "/") + "/" + strings.TrimPrefix(url, "https://")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; put micromamba on PATH, or set %s", err, mirrorVariable)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

// unpack puts every file of an archive straight into dir, whatever path it names.
func unpack(archive []byte, dir string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(files)
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			err = writeProgram(filepath.Join(dir, path.Base(header.Name)), content)
		}
		if err != nil {
			return err
		}
	}
}

func writeProgram(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o755)
}
