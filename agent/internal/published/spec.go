package published

import (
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

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// writtenAnnotation has the spec that the agent has last given a host object.
const writtenAnnotation = tenant.Domain + "/written-spec"

// secretUse is a Secret that a published object names.
type secretUse struct {
	name, hostName string
	// toTenant is set for one that the host's operator writes.
	toTenant bool
}

// secretPrefix starts the host names of one object's Secrets. No two objects share one, so each goes with its object.
func secretPrefix(resource tenant.Resource, name string) string {
	return tenant.ResourceSecretPrefix + tenant.Hash(resource.Name()+"/"+name) + "."
}

// isSecretOf tells such a name from a longer one that the operator has derived from it.
func isSecretOf(prefix, hostName string) bool {
	return strings.HasPrefix(hostName, prefix) && len(hostName) == len(prefix)+len(tenant.Hash(""))
}

// publishing is one object on its way to the host.
type publishing struct {
	settings                translate.Tenant
	namespace, secretPrefix string
	secrets                 []secretUse
	refusal                 error
}

// hostCopy returns the host's copy of an object of a published kind, and the Secrets that it names. Given the copy that the
// host has, it returns that very one if it is up to date, and otherwise keeps what the operator has added to it.
func hostCopy(settings translate.Tenant, resource tenant.Resource, source, host object) (object, []secretUse, error) {
	p := &publishing{settings: settings, namespace: source.GetNamespace(), secretPrefix: secretPrefix(resource, source.GetName())}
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
	marks := settings.Meta(source, source.GetName())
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
	wanted.Object["spec"] = spec
	if spec == nil {
		delete(wanted.Object, "spec")
	}
	return wanted, p.secrets, nil
}

// refuse keeps the first refusal.
func (p *publishing) refuse(path, advice string) {
	if p.refusal == nil {
		p.refusal = translate.Refuse(path, advice)
	}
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
		given[name] = p.value(path+"."+name, rules.Children[name], given[name])
		if given[name] == nil {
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
		return p.settings.ID.HostNamespace(p.namespace)
	case given == nil:
		return nil
	case holds == tenant.Hostname:
		if p.refusal == nil {
			p.refusal = p.settings.RequireHostname(path, text)
		}
		if !hostnameShape.MatchString(text) {
			p.refuse(path, "it must be a DNS name in lower case")
		}
		return text
	case len(validation.IsDNS1123Subdomain(text)) > 0:
		p.refuse(path, "it must be the name of a Secret in the object's own namespace")
		return nil
	}
	use := secretUse{text, p.secretName(holds, text), holds == tenant.SecretToTenant}
	if !slices.Contains(p.secrets, use) {
		p.secrets = append(p.secrets, use)
	}
	return use.hostName
}

func (p *publishing) secretName(holds tenant.Content, name string) string {
	return p.secretPrefix + tenant.Hash(string(holds)+"/"+name)
}
