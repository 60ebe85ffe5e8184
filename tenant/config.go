package tenant

import (
	"encoding/json"
	"fmt"
	"time"
)

// ConfigVersion is the format of Config. Fields are only ever added within a version, and an agent
// ignores those it does not know, so that an older agent works under a newer manager.
const ConfigVersion = 1

// ConfigKey is the file name of an agent's Config.
const ConfigKey = "config.json"

// Config is what the manager tells an agent. It does not name the tenant: the agent's certificate does.
type Config struct {
	Version int `json:"version"`
	// APIServerURL is where the agent reaches the tenant's API server.
	APIServerURL string `json:"apiServerURL"`
	// APIServerIP is where the tenant's pods reach it.
	APIServerIP string `json:"apiServerIP"`
	// AgentHost is the DNS name under which the API server reaches the agent.
	AgentHost string `json:"agentHost"`
	// AgentIP is where the tenant's pods reach it.
	AgentIP string `json:"agentIP,omitempty"`
	// StatsNamespace is where the StatsService runs.
	StatsNamespace string `json:"statsNamespace,omitempty"`
	// ServiceDomain is the tenant's cluster domain.
	ServiceDomain string `json:"serviceDomain"`
	// Image is the agent's own, which also sets up the tenant's pods.
	Image string `json:"image"`
	// Namespace is the control plane namespace on the host.
	Namespace string `json:"namespace"`
	// Ledger names the ConfigMap there in which the agent asks for host namespaces.
	Ledger string `json:"ledger"`
	// ConfigMap names the one there that holds this Config, under ConfigKey.
	ConfigMap string `json:"configMap,omitempty"`
	// Limits are what the tenant may have on the host. An agent follows their changes as it runs.
	Limits Limits `json:"limits"`
	// TokensFrom is the Unix time since which a rotated key signs the tenant's tokens. An agent follows it too.
	TokensFrom int64 `json:"tokensFrom,omitempty"`
	// Lease names the Lease there that the agent must hold to sync, and LeaseSeconds says how long it lasts.
	Lease        string `json:"lease,omitempty"`
	LeaseSeconds int32  `json:"leaseSeconds,omitempty"`
	// Asleep tells the agent to stop the tenant's pods, and IsIdle that a use would wake it. An agent follows both as it runs, and
	// WokeAt too.
	Asleep bool `json:"asleep,omitempty"`
	IsIdle bool `json:"idle,omitempty"`
	// WokeAt and Restored are when the tenant's last sleep and last restore ended.
	WokeAt   time.Time `json:"slept,omitzero"`
	Restored time.Time `json:"restored,omitzero"`
	// ServiceRanges are those of the host's first ServiceCIDR, which a restored tenant may not know yet, and
	// MoreServiceRanges those of its others.
	ServiceRanges     []string `json:"serviceRanges,omitempty"`
	MoreServiceRanges []string `json:"moreServiceRanges,omitempty"`
	// PrivateRepositories are those for which each host namespace has a PullSecret.
	PrivateRepositories []string `json:"privateRepositories,omitempty"`
	// Activity is set if it matters whether the tenant is idle.
	Activity *ActivitySettings `json:"activity,omitempty"`
	// HostAssignsUsers is set if the host picks each pod's user ID, and refuses others.
	HostAssignsUsers bool `json:"hostAssignsUsers,omitempty"`
}

// ParseConfig reads an agent's configuration file.
func ParseConfig(data []byte) (Config, error) {
	var config Config
	if err := json.Unmarshal(data, &config); err != nil {
		return Config{}, fmt.Errorf("the agent's configuration is not valid JSON: %w", err)
	}
	if config.Version != ConfigVersion {
		return Config{}, fmt.Errorf("the agent's configuration has version %d, but this agent reads version %d; "+
			"use the manager's image for the agent", config.Version, ConfigVersion)
	}
	return fromFormatV2(config), nil
}
