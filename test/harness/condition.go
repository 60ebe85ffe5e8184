package harness

import (
	"fmt"
	"strings"
)

// conditionPath is the JSONPath that prints a condition as "status/reason/message".
func conditionPath(conditionType string) string {
	return fmt.Sprintf(`{range .status.conditions[?(@.type==%q)]}{.status}/{.reason}/{.message}{end}`, conditionType)
}

// conditionMatches compares what conditionPath printed with "True/", "False/Reason", "False/Reason/start of the message", one of the
// last two without its status, or a part of the message. A status and a reason must be exact.
func conditionMatches(printed, want string) bool {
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
