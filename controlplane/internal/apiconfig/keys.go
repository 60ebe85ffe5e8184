package apiconfig

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

// key is one key of an EncryptionConfiguration, for one resource.
type key struct {
	Name string
	// Writes is set for the first key of a first provider.
	Writes bool
	// prefix starts each value that is stored with it.
	prefix, hash, resource string
	cipher, secret         string
}

// identity stands for the provider that stores objects as they are. They need it as others need their key.
const identity = "identity"

func (k key) isIdentity() bool { return k.prefix == "" }

func keysOf(checked []byte) (keys []key) {
	decoded, _, _ := decoder().Decode(checked, nil, nil)
	config, _ := decoded.(*apiserver.EncryptionConfiguration)
	for _, resources := range ptr.Deref(config, apiserver.EncryptionConfiguration{}).Resources {
		for i, provider := range resources.Providers {
			var (
				cipher string
				listed []apiserver.Key
			)
			switch {
			case provider.AESGCM != nil:
				cipher, listed = "aesgcm", provider.AESGCM.Keys
			case provider.AESCBC != nil:
				cipher, listed = "aescbc", provider.AESCBC.Keys
			case provider.Secretbox != nil:
				cipher, listed = "secretbox", provider.Secretbox.Keys
			case provider.Identity != nil:
				for _, resource := range resources.Resources {
					keys = append(keys, key{Name: identity, Writes: i == 0, resource: resource})
				}
			}
			for j, item := range listed {
				prefix, hash := "k8s:enc:"+cipher+":v1:"+item.Name+":", tenant.Hash(item.Name+"/"+item.Secret)
				for _, resource := range resources.Resources {
					keys = append(keys, key{item.Name, i == 0 && j == 0, prefix, hash, resource, cipher, item.Secret})
				}
			}
		}
	}
	return keys
}

// KeyHashes returns hashes of the keys with which a checked EncryptionConfiguration writes, and of all that it reads with.
func KeyHashes(checked []byte) (writing, all []string) {
	for _, key := range slices.DeleteFunc(keysOf(checked), key.isIdentity) {
		all = append(all, key.hash)
		if key.Writes {
			writing = append(writing, key.hash)
		}
	}
	return slices.Compact(writing), slices.Compact(all)
}

// DroppedKey is a key that an EncryptionConfiguration no longer has for a resource.
type DroppedKey struct {
	key
	// keptFor are the resources that can still be read with it.
	keptFor []string
}

// DroppedKeys returns the keys of one checked EncryptionConfiguration that the next does not have.
func DroppedKeys(last, next []byte) (dropped []DroppedKey) {
	had, kept := keysOf(last), keysOf(next)
	// What a file does not list is written and read as it is.
	for _, listed := range kept {
		if !slices.ContainsFunc(had, listed.isCoveredBy) {
			had = append(had, key{Name: identity, Writes: true, resource: listed.resource})
		}
	}
	for _, old := range had {
		var keptFor []string
		isKept := old.isIdentity() && !slices.ContainsFunc(kept, old.isCoveredBy)
		for _, key := range kept {
			if key.prefix == old.prefix && key.hash == old.hash {
				keptFor, isKept = append(keptFor, key.resource), isKept || old.isCoveredBy(key)
			}
		}
		if !isKept {
			dropped = append(dropped, DroppedKey{old, keptFor})
		}
	}
	return dropped
}

func (k key) isCoveredBy(other key) bool {
	_, group, _ := strings.Cut(k.resource, ".")
	return slices.Contains([]string{k.resource, "*." + group, "*.*"}, other.resource)
}

// folders are those in etcd that do not have their resource's name.
var folders = map[string]string{
	"nodes": "minions", "ingresses": "ingress", "endpoints": "services/endpoints", "replicationcontrollers": "controllers",
}

// IsNeededBy reports whether an object in etcd could not be read without the key. For a wildcard it errs towards yes.
func (d DroppedKey) IsNeededBy(path string, value []byte) bool {
	isIn := func(resource string) bool {
		name, group, _ := strings.Cut(resource, ".")
		return strings.HasPrefix(path, "/registry/"+cmp.Or(folders[name], name)+"/") ||
			strings.HasPrefix(path, "/registry/"+group+"/"+name+"/")
	}
	usesIt := bytes.HasPrefix(value, []byte(d.prefix))
	if d.isIdentity() {
		usesIt = !bytes.HasPrefix(value, []byte("k8s:enc:")) && (isIn(d.resource) || strings.HasPrefix(d.resource, "*"))
	}
	return usesIt && !slices.ContainsFunc(d.keptFor, isIn)
}
