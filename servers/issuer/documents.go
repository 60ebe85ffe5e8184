package issuer

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"net/url"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/keyutil"

	"nestling.example/nestling/tenant"
)

const discoveryPath = "/.well-known/openid-configuration"

// discoveryDocument has the fields that a Kubernetes API server puts into its own.
type discoveryDocument struct {
	Issuer        string   `json:"issuer"`
	KeysURL       string   `json:"jwks_uri"`
	ResponseTypes []string `json:"response_types_supported"`
	SubjectTypes  []string `json:"subject_types_supported"`
	Algorithms    []string `json:"id_token_signing_alg_values_supported"`
}

func discoveryOf(issuer string, keys jose.JSONWebKeySet) discoveryDocument {
	// A verifier may keep this document for good, and a rotation brings an RSA key.
	algorithms := sets.New(string(jose.RS256))
	for _, key := range keys.Keys {
		algorithms.Insert(key.Algorithm)
	}
	return discoveryDocument{issuer, issuer + tenant.KeysPath, []string{"id_token"}, []string{"public"}, sets.List(algorithms)}
}

// keySet gives each key the ID that the API server writes into a token.
func keySet(publicPEM string) (set jose.JSONWebKeySet, _ error) {
	keys, err := keyutil.ParsePublicKeysPEM([]byte(publicPEM))
	if err != nil {
		return set, err
	}
	for _, key := range keys {
		encoded, err := x509.MarshalPKIXPublicKey(key)
		if err != nil {
			return set, err
		}
		algorithm, id := jose.RS256, sha256.Sum256(encoded)
		if onCurve, ok := key.(*ecdsa.PublicKey); ok {
			algorithm = map[int]jose.SignatureAlgorithm{256: jose.ES256, 384: jose.ES384, 521: jose.ES512}[onCurve.Params().BitSize]
		}
		set.Keys = append(set.Keys, jose.JSONWebKey{
			Key: key, KeyID: base64.RawURLEncoding.EncodeToString(id[:]), Algorithm: string(algorithm), Use: "sig",
		})
	}
	return set, nil
}

// closest returns the issuer that a request is for. A proxy may have changed the host, and then the path decides.
func closest(issuers []string, host, path string) (found string) {
	for _, issuer := range issuers {
		if parsed, err := url.Parse(issuer); err == nil && parsed.Path == path && (found == "" || parsed.Host == host) {
			found = issuer
		}
	}
	return found
}
