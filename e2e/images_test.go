package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"nestling.example/nestling/internal/image"
)

// testImage returns a function that loads an image when it is first needed.
func testImage(reference string, describe func() (image.Spec, error)) func(testing.TB) string {
	load := sync.OnceValue(func() error { return loadImage(reference, describe) })
	return func(t testing.TB) string {
		t.Helper()
		check(t, load())
		return reference
	}
}

func loadImage(reference string, describe func() (image.Spec, error)) error {
	spec, err := describe()
	if err != nil {
		return err
	}
	built, err := spec.Build(context.Background())
	if err != nil {
		return err
	}
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	file := filepath.Join(suite.Dir, unique("image")+".tar")
	defer os.Remove(file)
	if err := tarball.WriteToFile(file, tag, built); err != nil {
		return err
	}
	_, err = output(exec.CommandContext(context.Background(), imageLoader[0], append(imageLoader[1:], file)...))
	return err
}

var (
	testServerProgram = sync.OnceValues(func() (string, error) {
		program := filepath.Join(suite.Dir, "testserver")
		_, err := output(exec.CommandContext(context.Background(), "go", "build", "-o", program, "./testserver"))
		return program, err
	})
	// toolsImage has kubectl, and runs the test server.
	toolsImage = testImage("nestling.test/tools:local", describeTools)
)

func describeTools() (image.Spec, error) {
	program, err := testServerProgram()
	spec := image.Program("/bin/testserver", program)
	spec.Files["/bin/kubectl"] = suite.Kubectl
	return spec, err
}
