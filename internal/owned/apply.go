package owned

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

// Apply makes each object exist by server-side apply, and fills it with what the host holds.
func (s Set) Apply(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := s.apply(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (s Set) apply(ctx context.Context, object client.Object) error {
	wanted := object.DeepCopyObject().(client.Object)
	if err := s.claim(wanted); err != nil {
		return err
	}
	found, err := s.Load(ctx, object)
	if err != nil {
		return err
	}
	declared := fingerprint(wanted)
	seen := func() application {
		stored := digestOf(object.GetUID(), declared, fingerprint(object))
		return application{declared: declared, resourceVersion: object.GetResourceVersion(), digest: stored}
	}
	now := seen()
	if !found || !s.Host.Applied.isCurrent(object.GetUID(), now) {
		if err := s.send(ctx, wanted, object); err != nil {
			return fmt.Errorf("apply %s: %w", s.describe(wanted), err)
		}
		now = seen()
	}
	s.Host.Applied.note(object.GetUID(), now)
	return nil
}

func (s Set) send(ctx context.Context, wanted, stored client.Object) error {
	kind, kindErr := s.Host.GroupVersionKindFor(wanted)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err := errors.Join(kindErr, err); err != nil {
		return err
	}
	delete(fields, "status")
	declaration := &unstructured.Unstructured{Object: fields}
	declaration.SetGroupVersionKind(kind)
	if err := s.Host.Apply(ctx, client.ApplyConfigurationFromUnstructured(declaration), client.ForceOwnership); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(declaration.Object, stored)
}

// fingerprint leaves out the status and what changes with it, which no apply would set right.
func fingerprint(object client.Object) string {
	shallow := reflect.New(reflect.TypeOf(object).Elem())
	shallow.Elem().Set(reflect.ValueOf(object).Elem())
	if status := shallow.Elem().FieldByName("Status"); status.IsValid() {
		status.SetZero()
	}
	bare := shallow.Interface().(client.Object)
	bare.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	bare.SetResourceVersion("")
	bare.SetManagedFields(nil)
	return tenant.Hash(string(encode(bare)))
}

// encode uses protobuf for the built-in kinds, since a tenant's every object is encoded twice in each pass. No API type fails.
func encode(object client.Object) (content []byte) {
	if builtIn, ok := object.(interface{ Marshal() ([]byte, error) }); ok && isBuiltIn(object) {
		content, _ = builtIn.Marshal()
	} else {
		content, _ = json.Marshal(object)
	}
	return content
}

// isBuiltIn is needed because a custom resource inherits a Marshal from its metadata.
func isBuiltIn(object client.Object) bool {
	return strings.HasPrefix(reflect.TypeOf(object).Elem().PkgPath(), "k8s.io/api/")
}
