package builtin

import (
	"strings"
	"testing"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/version"
)

func TestImagesComeFromTheManagersMirrorUnlessTheAddonNamesAnother(t *testing.T) {
	for named, want := range map[meta.ImageRepository]string{"": "mirror.test/k8s", "team.test/images": "team.test/images"} {
		text, err := Manifest(addonsv1.Builtin{Name: addonsv1.BuiltinCoreDNS, ImageRepository: named}, "mirror.test/k8s")
		if err != nil {
			t.Fatal(err)
		}
		if image := want + "/" + version.CoreDNSImage; !strings.Contains(string(text), image) {
			t.Errorf("with the repository %q, the manifest lacks %s:\n%s", named, image, text)
		}
	}
}
