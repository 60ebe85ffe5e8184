package published

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/translate"
)

const (
	lostReason  = "Lost"
	lostMessage = "its copy was removed from the host, and a new one would not have its data; " +
		"ask the host's admin to put the copy back, or delete this object and create it again"
)

// tenantStatus returns the status of an up-to-date copy, with the tenant's names and generations.
func tenantStatus(settings translate.Tenant, source, host object, secrets []secretUse) (status map[string]any) {
	content, _ := json.Marshal(host.Object["status"]) // It has come from an API server.
	text := settings.Message(string(content))
	for _, use := range secrets {
		text = strings.ReplaceAll(text, use.hostName, use.name)
	}
	_ = utiljson.Unmarshal([]byte(text), &status)
	conditions, _ := status["conditions"].([]any)
	for _, part := range append(slices.Clone(conditions), status) {
		fields, _ := part.(map[string]any)
		if observed, has := fields["observedGeneration"].(int64); has {
			fields["observedGeneration"] = copier.ObservedGeneration(observed, host.GetGeneration(), source.GetGeneration())
		}
	}
	return status
}

// markLost replaces the whole status, any part of which could say that all is well.
func markLost(source object, now time.Time) {
	conditions := conditionsOf(source)
	if len(conditions) != 1 || fieldOf(conditions[0], "message") != lostMessage {
		source.Object["status"] = map[string]any{"conditions": []any{failure("Ready", lostReason, lostMessage, now)}}
	}
}

// markRefused adds a refusal to the conditions that a source has.
func markRefused(source object, why error, now time.Time) {
	const kind = string(translate.SyncedCondition)
	conditions := conditionsOf(source)
	isRefusal := func(condition any) bool { return fieldOf(condition, "type") == kind }
	if i := slices.IndexFunc(conditions, isRefusal); i < 0 || fieldOf(conditions[i], "message") != why.Error() {
		conditions = append(slices.DeleteFunc(conditions, isRefusal), failure(kind, translate.RefusedReason, why.Error(), now))
		_ = unstructured.SetNestedSlice(source.Object, conditions, "status", "conditions") // The schema makes the status an object.
	}
}

func conditionsOf(source object) []any {
	conditions, _, _ := unstructured.NestedSlice(source.Object, "status", "conditions")
	return conditions
}

func fieldOf(condition any, name string) string {
	fields, _ := condition.(map[string]any)
	value, _ := fields[name].(string)
	return value
}

func failure(kind, reason, message string, now time.Time) map[string]any {
	return map[string]any{
		"type": kind, "status": "False", "reason": reason, "message": message, "lastTransitionTime": now.UTC().Format(time.RFC3339),
	}
}
