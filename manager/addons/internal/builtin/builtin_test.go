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
		if image := want + "/" + version.CoreDNSRepository; !strings.Contains(string(text), image) {
			t.Errorf("with the repository %q, the manifest lacks %s:\n%s", named, image, text)
		}
	}
}

func TestCoreDNSFollowsTheClustersVersionAndTheHostsUsers(t *testing.T) {
	for addon, want := range map[addonsv1.Builtin][2]string{
		{}: {"coredns:v1.12.1", "runAsUser: 65532, seccompProfile"},
		{KubernetesVersion: "v1.35.1", HostAssignsUser: true}: {"coredns:v1.13.1", "runAsNonRoot: true, seccompProfile"},
	} {
		addon.Name = addonsv1.BuiltinCoreDNS
		text, err := Manifest(addon, "mirror.test")
		if err != nil || !strings.Contains(string(text), want[0]) || !strings.Contains(string(text), want[1]) {
			t.Errorf("%v lacks %q (%v):\n%s", addon, want, err, text)
		}
	}
}
