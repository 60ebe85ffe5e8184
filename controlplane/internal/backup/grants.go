package backup

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/client-go/kubernetes/scheme"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"nestling.example/nestling/internal/grant"
)

// Grants says which of the credentials' ServiceAccounts, roles and bindings in a backup still hold.
type Grants struct {
	// Current has their fingerprints.
	Current []string `json:"current,omitempty"`
}

// joinTokensPrefix starts the keys of join tokens. The host has no record of which were deleted since, so a restore ends them all.
const joinTokensPrefix = secretsPrefix + metav1.NamespaceSystem + "/" + bootstrapapi.BootstrapTokenSecretPrefix

// hasEnded takes an object with a grant's name, as the API server stores it. One that cannot be read is not known to hold.
func (g Grants) hasEnded(encoded []byte) bool {
	decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode(encoded, nil, nil)
	object, isObject := decoded.(metav1.Object)
	return err != nil || !isObject || object.GetLabels()[grant.Label] != "" && !slices.Contains(g.Current, grant.Fingerprint(object))
}

// removeEndedGrants changes the snapshot itself, so that no API server ever accepts a token or a right that has been taken away.
func (t task) removeEndedGrants(ctx context.Context) error {
	transformers, err := t.transformers(ctx)
	if err != nil {
		return err
	}
	return updateSnapshot(t.root+snapshotPath, func(keys *bbolt.Bucket) error {
		revisions, ended := map[string][][]byte{}, map[string]bool{}
		// Revisions come oldest first, so the last one decides.
		err := keys.ForEach(func(revision, encoded []byte) error {
			var stored mvccpb.KeyValue
			if err := proto.Unmarshal(encoded, &stored); err != nil {
				return err
			}
			key := string(stored.Key)
			if strings.HasPrefix(key, joinTokensPrefix) {
				revisions[key], ended[key] = append(revisions[key], slices.Clone(revision)), true
				return nil
			}
			i := slices.IndexFunc(grant.Resources, func(kind schema.GroupResource) bool {
				return strings.HasPrefix(key, "/registry/"+kind.Resource+"/")
			})
			if i < 0 || !strings.HasPrefix(path.Base(key), grant.NamePrefix) {
				return nil
			}
			atRest := transformers.TransformerForResource(grant.Resources[i])
			plain, _, readErr := atRest.TransformFromStorage(ctx, stored.Value, value.DefaultContext(stored.Key))
			revisions[key], ended[key] = append(revisions[key], slices.Clone(revision)), readErr != nil || t.Tokens.Grants.hasEnded(plain)
			return nil //nolint:nilerr // A grant that cannot be read counts as ended.
		})
		for key, all := range revisions {
			for _, revision := range all {
				if ended[key] {
					err = errors.Join(err, keys.Delete(revision))
				}
			}
		}
		return err
	})
}
