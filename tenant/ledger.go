package tenant

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Ledger is the data of the one ConfigMap through which an agent gets host namespaces. Each key is an
// Entry, a dot and a tenant namespace. Agent and manager write different keys, so merge patches suffice.
type Ledger map[string]string

// Entry is a kind of line in the Ledger.
type Entry string

const (
	// Wanted is the agent's request for a host namespace. Its value is the tenant namespace's UID.
	Wanted Entry = "wanted"
	// Released is the agent's report that the tenant has deleted the namespace with this UID. Nothing
	// else makes the manager delete a host namespace while its Cluster lives.
	Released Entry = "released"
	// Missing is the agent's report that the tenant no longer has the namespace with this UID, and never deleted it.
	Missing Entry = "missing"
	// Discarded is the agent's report that a volume has no claim in the tenant, and the policy Delete. Its value is the volume's
	// name, and its key has a hash of that in the namespace's place.
	Discarded Entry = "discarded"
	// Rebind is the agent's request to give a retained volume to a new claim. Its value is a Rebinding, and its key is as
	// Discarded's.
	Rebind Entry = "rebind"
	// NotRebound is the manager's reason, under the same hash, for not having done so.
	NotRebound Entry = "not-rebound"
	// Granted is the manager's answer that the namespace with this UID is ready for the agent.
	Granted Entry = "granted"
	// Refused is the manager's reason for granting nothing.
	Refused Entry = "refused"
	// Absent is the manager's answer that no host namespace stands for the one with this UID, so nothing of it runs.
	Absent Entry = "absent"
	// Kept is the manager's note that a released namespace stays for the sake of its volumes.
	Kept Entry = "kept"
	// KindVersion is the agent's report of the version in which the tenant has a published kind. Its value is the name of the
	// CRD, a slash and the version, and its key has a hash of that name. The manager answers in Limits.KindVersions.
	KindVersion Entry = "version"
)

// Key returns the ledger key of this entry for a tenant namespace.
func (e Entry) Key(namespace string) string { return string(e) + "." + namespace }

// Has reports whether the ledger holds the entry for the namespace with this name and UID.
func (l Ledger) Has(entry Entry, namespace string, uid types.UID) bool {
	return uid != "" && l[entry.Key(namespace)] == string(uid)
}

// All returns the values of one kind of entry by namespace, leaving out keys that name no namespace.
func (l Ledger) All(entry Entry) map[string]string {
	values := map[string]string{}
	for key, value := range l {
		namespace, ok := strings.CutPrefix(key, entry.Key(""))
		if ok && len(validation.IsDNS1123Label(namespace)) == 0 {
			values[namespace] = value
		}
	}
	return values
}

// Rebinding names a volume and the tenant's claim that is to have it.
type Rebinding struct {
	Volume, Namespace, Claim string
	UID                      types.UID
}

// String returns the value of its entry.
func (r Rebinding) String() string {
	return strings.Join([]string{r.Volume, r.Namespace, r.Claim, string(r.UID)}, " ")
}

// ParseRebinding reads such a value.
func ParseRebinding(value string) (r Rebinding, err error) {
	_, err = fmt.Sscan(value, &r.Volume, &r.Namespace, &r.Claim, &r.UID)
	return r, err
}

// LedgerPatch is a JSON merge patch for the ledger's ConfigMap.
type LedgerPatch struct {
	Data map[string]*string `json:"data"`
}

// Set adds a change to the patch, unless the ledger holds that value already. An empty value removes the line.
func (p *LedgerPatch) Set(current Ledger, entry Entry, namespace, value string) {
	key := entry.Key(namespace)
	if current[key] == value {
		delete(p.Data, key)
		return
	}
	if p.Data == nil {
		p.Data = map[string]*string{}
	}
	p.Data[key] = nil
	if value != "" {
		p.Data[key] = &value
	}
}
