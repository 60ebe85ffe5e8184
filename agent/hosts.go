package agent

import (
	"os"

	"nestling.example/nestling/agent/internal/translate"
)

// WriteHosts is the init container that gives a tenant's pod its own full name.
func WriteHosts(hostNamespace, domain string) error {
	content, err := os.ReadFile("/etc/hosts")
	if err != nil {
		return err
	}
	return os.WriteFile(translate.HostsCopy, []byte(translate.Hosts(string(content), hostNamespace, domain)), 0o644)
}
