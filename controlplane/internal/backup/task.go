package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	storeFile      = "store.json"
	encryptionFile = "encryption.json"
	scratchPath    = "/scratch"
	snapshotPath   = scratchPath + "/snapshot.db"
	restoringDir   = etcd.VolumePath + "/restoring"
	// maxListed names fit a pod's termination message.
	maxListed = 20
	// etcdPatience lets a new pod's address reach the host's NetworkPolicies.
	etcdPatience = time.Minute
)

type action string

const (
	save   action = "save"
	verify action = "verify"
	fetch  action = "fetch"
	swap   action = "swap"
)

// task is what one container of a Job does. It holds nothing secret.
type task struct {
	Action action `json:"action"`
	// Name is the backup to read.
	Name   string `json:"name,omitempty"`
	Tokens Tokens `json:"tokens,omitzero"`
	// The rest is for saving one.
	Cluster  tenant.Cluster `json:"cluster,omitzero"`
	SeriesID string         `json:"line,omitempty"`
	Contents Contents       `json:"contents,omitzero"`
	Keep     int            `json:"keep,omitempty"`

	root string
	log  io.Writer
}

// Run does the task that a Job's container is given. The container's files are under root, if that is set.
func Run(ctx context.Context, encoded, root string, log io.Writer) error {
	t := task{root: root, log: log}
	if err := json.Unmarshal([]byte(encoded), &t); err != nil {
		return err
	}
	if t.Action == swap {
		return t.swapIn()
	}
	var store Store
	content, err := os.ReadFile(path.Join(root, workload.FilesPath, storeFile))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, &store); err != nil {
		return err
	}
	bucket, err := store.open()
	if err != nil {
		return err
	}
	switch t.Action {
	case save:
		return t.save(ctx, bucket)
	case verify:
		return t.verify(ctx, bucket)
	}
	return t.fetch(ctx, bucket)
}

// save ends with the names of the backups that there are, its own first.
func (t task) save(ctx context.Context, to bucket) error {
	keys, err := certs.ReadKeys(t.root)
	if err != nil {
		return err
	}
	certPEM, certErr := os.ReadFile(t.root + certs.EtcdClient.CertPath())
	keyPEM, keyErr := os.ReadFile(t.root + certs.EtcdClient.KeyPath())
	trust, trustErr := os.ReadFile(t.root + certs.EtcdCA.TrustPath())
	source, err := etcd.Dial(t.Cluster, []string{etcd.ClientAddress(t.Cluster)}, certPEM, keyPEM, trust)
	if err := errors.Join(certErr, keyErr, trustErr, err); err != nil {
		return err
	}
	defer source.Close()
	// A snapshot is one member's own view. After a read through the quorum, it has every acknowledged write.
	reading, cancel := context.WithTimeout(ctx, etcdPatience)
	defer cancel()
	if _, err := source.Get(reading, "/"); err != nil {
		return fmt.Errorf("reach etcd: %w", err)
	}
	snapshot, err := source.SnapshotWithVersion(ctx)
	if err != nil {
		return fmt.Errorf("take etcd's snapshot: %w", err)
	}
	defer snapshot.Snapshot.Close()
	// etcd may have been upgraded since this Job was made.
	t.Contents.EtcdVersion = version.EtcdReading(t.Contents.EtcdVersion, snapshot.Version)
	t.Contents.Cluster, t.Contents.Keys = t.Cluster, keys
	name := path.Join(folderOf(t.Cluster), time.Now().UTC().Format(timeLayout)+"-"+t.SeriesID+suffix)
	if err := to.put(ctx, t.root+scratchPath, name, t.Contents, snapshot.Snapshot); err != nil {
		return fmt.Errorf("store the backup in %s: %w", to.Bucket, err)
	}
	kept, err := to.prune(ctx, name, t.SeriesID, t.Keep)
	if err != nil {
		return fmt.Errorf("%s is stored, but older backups cannot be pruned: %w", name, err)
	}
	others := slices.DeleteFunc(kept, func(other string) bool { return other == name })
	listed := append([]string{name}, others[:min(len(others), maxListed-1)]...)
	return os.WriteFile(t.root+corev1.TerminationMessagePathDefault, []byte(strings.Join(listed, "\n")), 0o600)
}

// verify prints the sealed contents, since that is the one way back to the manager without a host token.
func (t task) verify(ctx context.Context, from bucket) error {
	contents, err := from.download(ctx, t.Name, t.root+snapshotPath)
	if err != nil {
		return err
	}
	contents.Revision, err = revisionOf(t.root + snapshotPath)
	if err != nil {
		return damaged(err)
	}
	snapshot, err := os.Stat(t.root + snapshotPath)
	if err != nil {
		return err
	}
	contents.SnapshotBytes = snapshot.Size()
	sealed, err := seal(contents, from.Key)
	fmt.Fprintln(t.log, sealed)
	return err
}

func (t task) fetch(ctx context.Context, from bucket) error {
	_, err := from.download(ctx, t.Name, t.root+snapshotPath)
	if err == nil && t.Tokens.Remove {
		err = t.removeTokens(ctx)
	}
	if err == nil && t.Tokens.Grants != nil {
		err = t.removeEndedGrants(ctx)
	}
	return errors.Join(err, os.RemoveAll(t.root+restoringDir))
}

// swapIn replaces the database only once the new one is whole. If it is cut short, the Job runs again.
func (t task) swapIn() error {
	if _, err := os.Stat(t.root + restoringDir); err != nil {
		return err
	}
	if err := os.RemoveAll(t.root + etcd.DataDir); err != nil {
		return err
	}
	if err := os.Rename(t.root+restoringDir, t.root+etcd.DataDir); err != nil {
		return err
	}
	volume, err := os.Open(t.root + etcd.VolumePath)
	if err != nil {
		return err
	}
	return errors.Join(volume.Sync(), volume.Close())
}
