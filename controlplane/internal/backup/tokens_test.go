package backup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// snapshotOf returns a task whose snapshot has these revisions of one Secret. An empty one is a deletion.
func snapshotOf(t *testing.T, secret string, revisions ...string) task {
	t.Helper()
	restore := task{root: t.TempDir()}
	name := restore.root + snapshotPath
	dirErr := os.MkdirAll(path.Dir(name), 0o700)
	database, err := bbolt.Open(name, 0o600, nil)
	if err := errors.Join(dirErr, err); err != nil {
		t.Fatal(err)
	}
	err = errors.Join(database.Update(func(tx *bbolt.Tx) error {
		keys, err := tx.CreateBucket(keyBucket)
		for i, revision := range revisions {
			encoded, encodeErr := proto.Marshal(&mvccpb.KeyValue{Key: []byte(secretsPrefix + secret), Value: []byte(revision)})
			err = errors.Join(err, encodeErr, keys.Put([]byte{byte(i)}, encoded))
		}
		return err
	}), database.Close())
	content, readErr := os.ReadFile(name)
	sum := sha256.Sum256(content)
	if err := errors.Join(err, readErr, os.WriteFile(name, append(content, sum[:]...), 0o600)); err != nil {
		t.Fatal(err)
	}
	return restore
}

func TestNoRevisionOfASecretKeepsItsTokenAndNoneIsPassedOver(t *testing.T) {
	const (
		token   = `{"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token", "data": {"token": "b3BlbnM="}}`
		joining = `{"apiVersion": "v1", "kind": "Secret", "type": "bootstrap.kubernetes.io/token", "data": {"token-secret": "b3BlbnM="}}`
		sealed  = "k8s:enc:secretbox:v1:old:data"
	)
	for _, test := range []struct {
		revisions []string
		refused   bool
	}{
		{[]string{token, token}, false},
		{[]string{token, ""}, false},
		{[]string{joining}, false},
		{[]string{sealed, token}, false},
		{[]string{sealed, ""}, false},
		{[]string{token, sealed}, true},
	} {
		restore := snapshotOf(t, "default/robot", test.revisions...)
		err := restore.removeTokens(t.Context())
		refused := strings.Contains(fmt.Sprint(err), "default/robot is stored with")
		if refused != test.refused || err != nil && !test.refused {
			t.Errorf("%q: got %v", test.revisions, err)
		}
		if err := editSnapshot(restore.root+snapshotPath, func(stored *mvccpb.KeyValue) (bool, error) {
			if value := string(stored.Value); value == token || value == joining || strings.Contains(value, "opens") {
				t.Errorf("%q: a revision is %q", test.revisions, value)
			}
			return false, nil
		}); err != nil {
			t.Error(err)
		}
	}
}

func TestARestoreBringsBackNoJoinToken(t *testing.T) {
	for secret, want := range map[string]int{
		"kube-system/bootstrap-token-abcdef": 0, "default/bootstrap-token-abcdef": 2, "kube-system/bootstrap": 2,
	} {
		restore, left := snapshotOf(t, secret, "first", "second"), 0
		restore.Tokens.Grants = &Grants{}
		removeErr := restore.removeEndedGrants(t.Context())
		countErr := editSnapshot(restore.root+snapshotPath, func(*mvccpb.KeyValue) (bool, error) {
			left++
			return false, nil
		})
		if err := errors.Join(removeErr, countErr); err != nil || left != want {
			t.Errorf("%s: %d revisions are left, want %d (%v)", secret, left, want, err)
		}
	}
}
