package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/tenant"
)

// writtenAnnotation has the spec that the agent has last given a host object.
const writtenAnnotation = tenant.Domain + "/written-spec"

// SecretUse is a Secret that a published object names.
type SecretUse struct {
	Name, HostName string
	// ToTenant is set for one that the host's operator writes.
	ToTenant bool
}

// SecretPrefix starts the host names of one object's Secrets. No two objects share one, so each goes with its object.
func SecretPrefix(resource tenant.Resource, object string) string {
	return tenant.ResourceSecretPrefix + tenant.Hash(resource.Name()+"/"+object) + "."
}

// IsSecretOf tells such a name from a longer one that the operator has derived from it.
func IsSecretOf(prefix, hostName string) bool {
	return strings.HasPrefix(hostName, prefix) && len(hostName) == len(prefix)+len(tenant.Hash(""))
}

// publishing is one object on its way to the host.
type publishing struct {
	Tenant
	namespace, secretPrefix string
	secrets                 []SecretUse
	refusal                 error
}

// Published returns the host's copy of an object of a published kind, and the Secrets that it names. Given the copy that the
// host has, it returns that very one if it is up to date, and otherwise keeps what the operator has added to it.
func (t Tenant) Published(
	resource tenant.Resource, source, host *unstructured.Unstructured,
) (*unstructured.Unstructured, []SecretUse, error) {
	p := &publishing{Tenant: t, namespace: source.GetNamespace(), secretPrefix: SecretPrefix(resource, source.GetName())}
	var written any
	if host != nil {
		_ = utiljson.Unmarshal([]byte(host.GetAnnotations()[writtenAnnotation]), &written) // Without it, all is kept.
	}
	given := runtime.DeepCopyJSONValue(source.Object["spec"])
	if given == nil && host != nil && host.Object["spec"] != nil {
		given = map[string]any{}
	}
	spec := p.value("spec", resource.Spec, given)
	p.keepWithdrawn("spec", resource.Spec, spec, written)
	content, _ := json.Marshal(spec) // It has come from an API server.
	// Comparing the specs themselves would fight with the host's defaults.
	marks := t.Meta(source, source.GetName())
	marks.Annotations[writtenAnnotation] = string(content)
	wanted := &unstructured.Unstructured{}
	switch {
	case p.refusal != nil:
		return nil, p.secrets, p.refusal
	case host == nil:
		wanted.SetGroupVersionKind(source.GroupVersionKind())
		wanted.SetNamespace(marks.Namespace)
		wanted.SetName(marks.Name)
	case tenant.SourceUID(host) == source.GetUID() && host.GetAnnotations()[writtenAnnotation] == string(content):
		return host, p.secrets, nil
	default:
		wanted = host.DeepCopy()
		keepHostValues(resource.Spec, spec, wanted.Object["spec"], written)
	}
	wanted.SetLabels(labels.Merge(wanted.GetLabels(), marks.Labels))
	wanted.SetAnnotations(labels.Merge(wanted.GetAnnotations(), marks.Annotations))
	if wanted.Object["spec"] = spec; spec == nil {
		delete(wanted.Object, "spec")
	}
	return wanted, p.secrets, nil
}

func (p *publishing) refuse(path, advice string) {
	p.refusal = cmp.Or(p.refusal, error(&Refusal{path, advice}))
}

// value returns what the host gets for a field, or nil. It may change what it is given, and leaves unpublished fields as they are.
func (p *publishing) value(path string, rules *tenant.Field, given any) any {
	if rules.Fixed != nil {
		var fixed any
		if utiljson.Unmarshal(rules.Fixed, &fixed) != nil || given != nil && !reflect.DeepEqual(given, fixed) {
			p.refuse(path, fmt.Sprintf("the host's admin has fixed it at %s; remove it", rules.Fixed))
		}
		return fixed
	}
	if rules.Holds != "" {
		return p.reference(path, rules.Holds, given)
	}
	switch typed := given.(type) {
	case nil:
		if rules.HasFixed() {
			return p.fields(path, rules, map[string]any{})
		}
	case map[string]any:
		return p.fields(path, rules, typed)
	case []any:
		for i, item := range typed {
			typed[i] = p.value(fmt.Sprintf("%s[%d]", path, i), itemsOf(rules), item)
		}
	default:
		if !rules.Open {
			p.refuse(path, notPublished)
		}
	}
	return given
}

const notPublished = "the host's admin has not published it; remove it"

func (p *publishing) fields(path string, rules *tenant.Field, given map[string]any) map[string]any {
	for _, name := range slices.Sorted(maps.Keys(rules.Children)) {
		if given[name] = p.value(path+"."+name, rules.Children[name], given[name]); given[name] == nil {
			delete(given, name)
		}
	}
	return given
}

var hostnameShape = regexp.MustCompile(tenant.HostnameShape)

func (p *publishing) reference(path string, holds tenant.Content, given any) any {
	text, _ := given.(string)
	switch {
	case holds == tenant.OwnNamespace:
		if given != nil && text != p.namespace {
			p.refuse(path, "the Secret must be in the object's own namespace; remove it")
		}
		return p.ID.HostNamespace(p.namespace)
	case given == nil:
		return nil
	case holds == tenant.Hostname:
		if p.refusal = cmp.Or(p.refusal, p.RequireHostname(path, text)); !hostnameShape.MatchString(text) {
			p.refuse(path, "it must be a DNS name in lower case")
		}
		return text
	case len(validation.IsDNS1123Subdomain(text)) > 0:
		p.refuse(path, "it must be the name of a Secret in the object's own namespace")
		return nil
	}
	use := SecretUse{text, p.secretName(holds, text), holds == tenant.SecretToTenant}
	if !slices.Contains(p.secrets, use) {
		p.secrets = append(p.secrets, use)
	}
	return use.HostName
}

func (p *publishing) secretName(holds tenant.Content, name string) string {
	return p.secretPrefix + tenant.Hash(string(holds)+"/"+name)
}

// PublishedStatus returns the status of an up-to-date copy, with the tenant's names and generations.
func (t Tenant) PublishedStatus(source, host *unstructured.Unstructured, secrets []SecretUse) (status map[string]any) {
	content, _ := json.Marshal(host.Object["status"]) // It has come from an API server.
	text := t.Message(string(content))
	for _, use := range secrets {
		text = strings.ReplaceAll(text, use.HostName, use.Name)
	}
	_ = utiljson.Unmarshal([]byte(text), &status)
	conditions, _ := status["conditions"].([]any)
	for _, part := range append(slices.Clone(conditions), status) {
		fields, _ := part.(map[string]any)
		if observed, has := fields["observedGeneration"].(int64); has {
			fields["observedGeneration"] = observedGeneration(observed, host.GetGeneration(), source.GetGeneration())
		}
	}
	return status
}
