// Package admission lets unit tests read the provider's admission policies, and run a policy with the API server's own
// compiler and cost limits. Which resources a policy matches is left to the integration tests.
package admission

import (
	"context"
	"encoding/json"
	"testing"

	celgo "github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"

	"nestling.example/nestling/tenant"
)

// Agent is the user name of a tenant's agent.
var Agent = "system:serviceaccount:team:" + tenant.Cluster{Name: "dev"}.ObjectName(tenant.Agent)

// Policy is a compiled ValidatingAdmissionPolicy.
type Policy struct {
	conditions, validations cel.ConditionEvaluator
	messages                []string
}

type expression struct {
	name, text string
	returns    []*celgo.Type
}

func (e expression) GetName() string            { return e.name }
func (e expression) GetExpression() string      { return e.text }
func (e expression) ReturnTypes() []*celgo.Type { return e.returns }

// Compile takes any value with the JSON of a policy. It fails the test if a host would not accept one of the expressions.
func Compile(t testing.TB, source any) Policy {
	t.Helper()
	var policy admissionv1.ValidatingAdmissionPolicy
	content, err := json.Marshal(source)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(content, &policy); err != nil {
		t.Fatal(err)
	}
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		t.Fatal(err)
	}
	options := cel.OptionalVariableDeclarations{HasAuthorizer: true}
	for _, variable := range policy.Spec.Variables {
		named := expression{variable.Name, variable.Expression, []*celgo.Type{celgo.AnyType, celgo.DynType}}
		if result := compiler.CompileAndStoreVariable(named, options, environment.NewExpressions); result.Error != nil {
			t.Fatalf("%s: %v", policy.Name, result.Error)
		}
	}
	compile := func(texts []string, returns *celgo.Type) cel.ConditionEvaluator {
		var expressions []cel.ExpressionAccessor
		for _, text := range texts {
			expressions = append(expressions, expression{text: text, returns: []*celgo.Type{returns}})
		}
		compiled := compiler.CompileCondition(expressions, options, environment.NewExpressions)
		if problems := compiled.CompilationErrors(); len(problems) > 0 {
			t.Fatalf("%s: %v", policy.Name, problems)
		}
		return compiled
	}
	var conditions, validations, messages []string
	for _, condition := range policy.Spec.MatchConditions {
		conditions = append(conditions, condition.Expression)
	}
	for _, validation := range policy.Spec.Validations {
		validations, messages = append(validations, validation.Expression), append(messages, validation.Message)
		if validation.MessageExpression != "" {
			compile([]string{validation.MessageExpression}, celgo.StringType)
		}
	}
	return Policy{compile(conditions, celgo.BoolType), compile(validations, celgo.BoolType), messages}
}

// Request creates an object, or updates it if Old is set. Its resource is guessed from its kind.
type Request struct {
	User        string
	Namespace   *corev1.Namespace
	Object, Old *unstructured.Unstructured
}

// Refusals returns the fixed message of each validation that refuses a request. An expression that cannot be evaluated is an error.
func (p Policy) Refusals(request Request) (messages []string, _ error) {
	unmet, err := request.falseOnes(p.conditions)
	if err != nil || len(unmet) > 0 {
		return nil, err
	}
	failed, err := request.falseOnes(p.validations)
	for _, i := range failed {
		messages = append(messages, p.messages[i])
	}
	return messages, err
}

// falseOnes returns the indexes of the expressions that are false for the request.
func (r Request) falseOnes(expressions cel.ConditionEvaluator) (indexes []int, _ error) {
	kind := r.Object.GroupVersionKind()
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	operation, old := admission.Create, runtime.Object(nil)
	versioned := &admission.VersionedAttributes{VersionedKind: kind}
	versioned.VersionedObject.Set(r.Object)
	if r.Old != nil {
		operation, old = admission.Update, r.Old
		versioned.VersionedOldObject.Set(old)
	}
	versioned.Attributes = admission.NewAttributesRecord(r.Object, old, kind, r.Namespace.Name, r.Object.GetName(),
		resource, "", operation, nil, false, &user.DefaultInfo{Name: r.User})
	request := cel.CreateAdmissionRequest(versioned.Attributes, metav1.GroupVersionResource(resource), metav1.GroupVersionKind(kind))
	results, _, err := expressions.ForInput(context.Background(), versioned, request, cel.OptionalVariableBindings{},
		cel.CreateNamespaceObject(r.Namespace), celconfig.RuntimeCELCostBudget)
	for i, result := range results {
		if result.Error != nil {
			return nil, result.Error
		}
		if result.EvalResult.Value() != true {
			indexes = append(indexes, i)
		}
	}
	return indexes, err
}
