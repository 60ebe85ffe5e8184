package host

import (
	"context"
	_ "embed"

	"nestling.example/nestling/internal/install"
	"nestling.example/nestling/internal/manifest"
)

//go:embed traits.yaml
var traits []byte

// addTraits gives the host rules of real platforms, which every test must then pass.
func (h *Host) addTraits(ctx context.Context) error {
	objects, err := manifest.Decode("traits.yaml", traits)
	if err != nil {
		return err
	}
	return install.Apply(ctx, h, manifest.Unstructured(objects))
}
