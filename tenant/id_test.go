package tenant

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	_ "nestling.example/nestling/test/seeded"
)

// These values are stored on hosts, so they may never change.
func TestIDsAreStable(t *testing.T) {
	for _, c := range []struct{ namespace, name, want string }{
		{"team-a", "dev", "dev-yvj7cy3j7lfj"},
		{"team-b", "dev", "dev-d3db37wm5xlx"},
		{"a-b", "c", "c-j2chc7lvxvka"},
		{"a", "b-c", "b-c-xchyhscavpsy"},
		{"a", "eu.west--1", "eu-west-1-5t7ehhxhara4"},
		{"a", "fifteen-letters-and-more", "fifteen-letters-kfad2ziynpoy"},
	} {
		if got := NewID(c.namespace, c.name); string(got) != c.want {
			t.Errorf("NewID(%q, %q) = %q, want %q", c.namespace, c.name, got, c.want)
		}
	}
}

func TestParseIDRefusesOtherNames(t *testing.T) {
	for _, text := range []string{
		"", "kubernetes-admin", "system:node:a", "a--b-aaaaaaaaaaaa", "-aaaaaaaaaaaa",
		"dev-AAAAAAAAAAAA", "dev-aaaaaaaaaaaa\n", strings.Repeat("a", 17) + "-aaaaaaaaaaaa",
	} {
		if id, err := ParseID(text); err == nil {
			t.Errorf("ParseID(%q) = %q, want an error", text, id)
		}
	}
}

func TestLongNamespacesStayApart(t *testing.T) {
	id := NewID("team-a", "dev")
	long := strings.Repeat("n", 62)
	first, second := id.HostNamespace(long+"a"), id.HostNamespace(long+"b")
	if first == second || len(first) != 63 {
		t.Errorf("got %q and %q, want two different names of 63 characters", first, second)
	}
	if forged := strings.TrimPrefix(first, id.Prefix()); id.HostNamespace(forged) == first {
		t.Errorf("the namespace %q spells the shortened name of another", forged)
	}
	if fits := long[:63-len(id.Prefix())]; id.HostNamespace(fits) != id.Prefix()+fits {
		t.Errorf("a name of exactly 63 characters was shortened to %q", id.HostNamespace(fits))
	}
}

// A tiny alphabet makes near misses common.
var (
	anyLabel       = rapid.StringMatching(`[a1]([a-]{0,3}|[a-]{25,61})[ab]`)
	anyClusterName = rapid.StringMatching(`[a1]([a-]{0,20}a)?(\.a([a-]{0,30}b)?)?`)
	anyCluster     = rapid.Custom(func(t *rapid.T) Cluster {
		return Cluster{anyLabel.Draw(t, "namespace"), anyClusterName.Draw(t, "name")}
	})
)

func TestNoTwoTenantsProduceOneHostName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ours, theirs := anyCluster.Draw(t, "ours"), anyCluster.Draw(t, "theirs")
		namespace := anyLabel.Draw(t, "our namespace")
		target := ours.ID().HostNamespace(namespace)
		if problems := validation.IsDNS1123Label(target); len(problems) > 0 {
			t.Fatalf("%q: %v", target, problems)
		}
		if owner, _, _ := strings.Cut(target, separator); owner != string(ours.ID()) {
			t.Fatalf("%q does not start with its tenant's ID %q", target, ours.ID())
		}
		// The other tenant knows the target, and tries every tail of it as well as a name of its own.
		attempts := []string{anyLabel.Draw(t, "their namespace")}
		for start := range target {
			attempts = append(attempts, target[start:])
		}
		for _, attempt := range attempts {
			if theirs != ours && theirs.ID().HostNamespace(attempt) == target {
				t.Fatalf("%v reaches %q of %v with the namespace %q", theirs, target, ours, attempt)
			}
			if attempt != namespace && ours.ID().HostNamespace(attempt) == target {
				t.Fatalf("the namespaces %q and %q share %q", attempt, namespace, target)
			}
		}
	})
}

func TestEveryClusterHasAValidIDAndServiceNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cluster := anyCluster.Draw(t, "cluster")
		if _, err := ParseID(string(cluster.ID())); err != nil {
			t.Fatal(err)
		}
		if problems := validation.IsDNS1035Label(cluster.ObjectName(ControllerManager)); len(problems) > 0 {
			t.Fatalf("%q: %v", cluster.ObjectName(ControllerManager), problems)
		}
	})
}
