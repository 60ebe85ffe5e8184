// Package programs gets the programs that the sandbox runs, and keeps them in a folder.
package programs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Store is a folder of programs. Each package has a folder there, named for its version, with the
// programs in bin.
type Store struct {
	Dir      string
	Progress io.Writer
}

// once returns a package's folder, which it fills unless an earlier call has finished doing so.
func (s Store) once(ctx context.Context, name, activity string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(s.Dir, name)
	complete := filepath.Join(dir, ".complete")
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	defer s.show(activity)()
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("%s: %w", strings.ToLower(activity[:1])+activity[1:], err)
	}
	return dir, os.WriteFile(complete, nil, 0o644)
}

// show announces an activity, and repeats that it is alive until the returned function is called.
func (s Store) show(activity string) (done func()) {
	fmt.Fprintln(s.Progress, activity)
	start, ticker, stop := time.Now(), time.NewTicker(30*time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(s.Progress, "  still at it after %s\n", time.Since(start).Round(time.Second))
			case <-stop:
				return
			}
		}
	}()
	return func() { stop <- struct{}{}; ticker.Stop() }
}

func run(ctx context.Context, dir string, env []string, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(output)), nil
}

func onPath(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}
