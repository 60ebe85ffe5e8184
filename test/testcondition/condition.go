// Package testcondition lets the test suites say in one string which condition they wait for.
package testcondition

import (
	"fmt"
	"strings"
)

// Path is the JSONPath that prints a condition as "status/reason/message".
func Path(conditionType string) string {
	return fmt.Sprintf(`{range .status.conditions[?(@.type==%q)]}{.status}/{.reason}/{.message}{end}`, conditionType)
}

// Matches compares what Path printed with "True/", "False/Reason", "False/Reason/start of the message", one of the
// last two without its status, or a part of the message. A status and a reason must be exact.
func Matches(printed, want string) bool {
	status, rest, exists := strings.Cut(printed, "/")
	reason, message, _ := strings.Cut(rest, "/")
	hasReason := func(want string) bool {
		wantedReason, start, _ := strings.Cut(want, "/")
		return wantedReason == reason && strings.HasPrefix(message, start)
	}
	switch first, more, _ := strings.Cut(want, "/"); first {
	case "True", "False", "Unknown":
		return first == status && (more == "" || hasReason(more))
	default:
		return exists && (hasReason(want) || strings.Contains(message, want))
	}
}
