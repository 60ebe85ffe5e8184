// Package backup writes and reads a tenant's backups, in Jobs that hold no host token.
//
// A backup is an age file, encrypted with a passphrase. Inside is a gzip stream: one line of JSON, the
// Contents, and then etcd's snapshot.
package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"filippo.io/age"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/tenant"
)

const (
	// The second format has EtcdVersion, without which a snapshot could go to an etcd that is too old for it.
	format = 2
	// MinKeyLength makes up for a cheap key derivation, which lets a Job run in little memory.
	MinKeyLength = 32
	workFactor   = 14
	maxContents  = 1 << 20
)

// Contents is all of a backup but the snapshot.
type Contents struct {
	Format            int    `json:"format"`
	KubernetesVersion string `json:"kubernetesVersion"`
	// Cluster is the one that was backed up.
	Cluster tenant.Cluster `json:"cluster,omitzero"`
	// EtcdVersion is the tag of the etcd that wrote the snapshot.
	EtcdVersion string `json:"etcdVersion,omitempty"`
	// EncryptionKeys are hashes of the keys with which the API server was writing. It needs them to read the snapshot.
	EncryptionKeys []string   `json:"encryptionKeys,omitempty"`
	Keys           certs.Keys `json:"keys"`
	// HasDedicatedNodes is set for a cluster with nodes of its own.
	HasDedicatedNodes bool `json:"dedicatedNodes,omitempty"`
	// IssuerID is the end of the cluster's issuer.
	IssuerID string `json:"issuerID,omitempty"`
	// Revision and SnapshotBytes are the snapshot's. They are not stored: the Job that verifies a backup finds them.
	Revision      int64 `json:"revision,omitempty"`
	SnapshotBytes int64 `json:"snapshotBytes,omitempty"`
}

func folderOf(cluster tenant.Cluster) string { return path.Join(cluster.Namespace, cluster.Name) }

func write(to io.Writer, key string, contents Contents, snapshot io.Reader) error {
	recipient, err := age.NewScryptRecipient(key)
	if err != nil {
		return err
	}
	recipient.SetWorkFactor(workFactor)
	encrypted, err := age.Encrypt(to, recipient)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(encrypted)
	contents.Format = format
	if err := json.NewEncoder(compressed).Encode(contents); err != nil {
		return err
	}
	if _, err := io.Copy(compressed, snapshot); err != nil {
		return err
	}
	return errors.Join(compressed.Close(), encrypted.Close())
}

// read returns a backup's contents and copies out its snapshot. Only a nil error says that all of it is sound.
func read(from io.Reader, key string, snapshot io.Writer) (contents Contents, err error) {
	identity, err := age.NewScryptIdentity(key)
	if err != nil {
		return Contents{}, err
	}
	decrypted, err := age.Decrypt(from, identity)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return Contents{}, errors.New("it was not encrypted with this key; check passphraseSecretKeyRef")
	} else if err != nil {
		return Contents{}, damaged(err)
	}
	plain, err := gzip.NewReader(decrypted)
	if err != nil {
		return Contents{}, damaged(err)
	}
	lines := bufio.NewReaderSize(plain, maxContents)
	first, err := lines.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(first, &contents)
	}
	if err != nil {
		return Contents{}, damaged(err)
	}
	if contents.Format > format {
		return Contents{}, fmt.Errorf("it has the format %d, which needs a later Nestling", contents.Format)
	}
	if _, err := io.Copy(snapshot, lines); err != nil {
		return Contents{}, damaged(err)
	}
	return contents, nil
}

func damaged(err error) error { return fmt.Errorf("it is damaged: %w", err) }

// seal returns the contents as one line of text, as safe to log as the backup is to store.
func seal(contents Contents, key string) (string, error) {
	var sealed bytes.Buffer
	err := write(&sealed, key, contents, strings.NewReader(""))
	return base64.StdEncoding.EncodeToString(sealed.Bytes()), err
}

// Unseal reads what a Job that has verified a backup prints.
func Unseal(text []byte, key string) (Contents, error) {
	return read(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text)), key, io.Discard)
}
