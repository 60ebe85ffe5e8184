package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Cluster is a host or a tenant, as one user sees it from one namespace. Its methods name objects as kubectl
// does, but without short names: "pod/web".
type Cluster struct {
	API    client.Client
	Config *rest.Config
	// Kubeconfig is the path of the file that programs get, and Env has further variables for them.
	Kubeconfig string
	Env        []string
	Namespace  string

	suite    *Suite
	cacheDir string
	mapper   *restmapper.DeferredDiscoveryRESTMapper
}

// Named returns an object with nothing but its kind and name.
func (c Cluster) Named(object string) (*unstructured.Unstructured, error) {
	resource, name, _ := strings.Cut(object, "/")
	partial := schema.ParseGroupResource(resource).WithVersion("")
	candidates, err := c.mapper.KindsFor(partial)
	if err != nil {
		c.mapper.Reset() // The kind may be new.
		candidates, err = c.mapper.KindsFor(partial)
	}
	if err != nil {
		return nil, err
	}
	named := &unstructured.Unstructured{}
	named.SetGroupVersionKind(candidates[0])
	named.SetNamespace(c.Namespace)
	named.SetName(name)
	return named, nil
}

// Field returns a JSONPath of an object.
func (c Cluster) Field(object, path string) (string, error) {
	found, err := c.Named(object)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.suite.Patience)
	defer cancel()
	if err := c.API.Get(ctx, client.ObjectKeyFromObject(found), found); err != nil {
		return "", err
	}
	query := jsonpath.New("").AllowMissingKeys(true)
	if err := query.Parse(path); err != nil {
		return "", err
	}
	var text strings.Builder
	err = query.Execute(&text, found.Object)
	return text.String(), err
}

// Get is Field for an object that must be there.
func (c Cluster) Get(t testing.TB, object, path string) string {
	t.Helper()
	value, err := c.Field(object, path)
	if err != nil {
		t.Fatalf("get %s in %s: %v", object, c.Namespace, err)
	}
	return value
}

// Patch merges YAML or JSON into an object.
func (c Cluster) Patch(t testing.TB, object, patch string) {
	t.Helper()
	named, nameErr := c.Named(object)
	merge, err := yaml.YAMLToJSON([]byte(patch))
	err = errors.Join(nameErr, err)
	if err == nil {
		err = c.API.Patch(context.Background(), named, client.RawPatch(types.MergePatchType, merge))
	}
	if err != nil {
		t.Fatalf("patch %s in %s: %v", object, c.Namespace, err)
	}
}

func same(got, want string) bool { return got == want }

// FieldIs returns an error unless a JSONPath of an object is exactly want.
func (c Cluster) FieldIs(object, path, want string) error {
	return c.fieldMatches(same, object, path, want)
}

// FieldContains is FieldIs for a part of a longer text, such as a message.
func (c Cluster) FieldContains(object, path, want string) error {
	return c.fieldMatches(strings.Contains, object, path, want)
}

func (c Cluster) fieldMatches(matches func(got, want string) bool, object, path, want string) error {
	got, err := c.Field(object, path)
	if err == nil && !matches(got, want) {
		err = fmt.Errorf("%s in %s: %s is %q, want %q", object, c.Namespace, path, got, want)
	}
	return err
}

// AwaitField waits until FieldIs holds.
func (c Cluster) AwaitField(t testing.TB, object, path, want string) {
	t.Helper()
	c.suite.poll(t, func() error { return c.FieldIs(object, path, want) })
}

// AwaitFieldContaining waits until FieldContains holds.
func (c Cluster) AwaitFieldContaining(t testing.TB, object, path, want string) {
	t.Helper()
	c.suite.poll(t, func() error { return c.FieldContains(object, path, want) })
}

// AwaitCondition waits until a condition is as wanted. See conditionMatches for the forms of want.
func (c Cluster) AwaitCondition(t testing.TB, object, condition, want string) {
	t.Helper()
	c.suite.poll(t, func() error { return c.fieldMatches(conditionMatches, object, conditionPath(condition), want) })
}

// AwaitExists waits until an object is there.
func (c Cluster) AwaitExists(t testing.TB, object string) {
	t.Helper()
	c.AwaitField(t, object, "", "")
}

// AwaitGone waits until the API server has said of each object that it is not there.
func (c Cluster) AwaitGone(t testing.TB, objects ...string) {
	t.Helper()
	for _, object := range objects {
		c.suite.poll(t, func() error {
			state, err := c.Field(object, "{.metadata.finalizers} {.status.conditions[*].message}")
			if apierrors.IsNotFound(err) {
				return nil
			}
			return errors.Join(fmt.Errorf("%s is still in %s: %s", object, c.Namespace, state), err)
		})
	}
}

// AwaitEvent waits for an Event about an object, with this text in its "reason: message".
func (c Cluster) AwaitEvent(t testing.TB, object, want string) {
	t.Helper()
	c.suite.poll(t, func() error {
		named, err := c.Named(object)
		if err != nil {
			return err
		}
		var events corev1.EventList
		err = c.API.List(t.Context(), &events, client.InNamespace(c.Namespace), client.MatchingFields{
			"involvedObject.apiVersion": named.GetAPIVersion(),
			"involvedObject.kind":       named.GetKind(),
			"involvedObject.name":       named.GetName(),
		})
		var said strings.Builder
		for _, event := range events.Items {
			fmt.Fprintf(&said, "%s: %s\n", event.Reason, event.Message)
		}
		if err == nil && !strings.Contains(said.String(), want) {
			err = fmt.Errorf("the Events of %s in %s lack %q:\n%s", object, c.Namespace, want, &said)
		}
		return err
	})
}

// Accepts reports whether a token signs its holder in.
func (c Cluster) Accepts(t testing.TB, token string) bool {
	t.Helper()
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	c.suite.poll(t, func() error { return c.API.Create(t.Context(), review) })
	return review.Status.Authenticated
}

// AwaitRevoked waits until a token is not accepted.
func (c Cluster) AwaitRevoked(t testing.TB, token string) {
	t.Helper()
	c.suite.poll(t, func() error {
		if c.Accepts(t, token) {
			return errors.New("the token still works")
		}
		return nil
	})
}
