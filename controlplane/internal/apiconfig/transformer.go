package apiconfig

import (
	"crypto/aes"
	"encoding/base64"
	"fmt"

	"k8s.io/apiserver/pkg/storage/value"
	aestransformer "k8s.io/apiserver/pkg/storage/value/encrypt/aes"
	unencrypted "k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	"k8s.io/apiserver/pkg/storage/value/encrypt/secretbox"
)

// Transformer reads the stored objects of a resource with the keys of a checked EncryptionConfiguration, which may be empty.
// The API server's own loader needs a file, and the manager can write none.
func Transformer(checked []byte, resource string) (value.Transformer, error) {
	var all []value.PrefixTransformer
	wanted := key{resource: resource}
	for _, listed := range keysOf(checked) {
		if listed.isIdentity() || !wanted.isCoveredBy(listed) {
			continue
		}
		transformer, err := listed.transformer()
		if err != nil {
			return nil, fmt.Errorf("use the key %q: %w", listed.Name, err)
		}
		all = append(all, value.PrefixTransformer{Prefix: []byte(listed.prefix), Transformer: transformer})
	}
	all = append(all, value.PrefixTransformer{Transformer: unencrypted.NewEncryptCheckTransformer()})
	return value.NewPrefixTransformers(nil, all...), nil
}

func (k key) transformer() (value.Transformer, error) {
	secret, err := base64.StdEncoding.DecodeString(k.secret)
	if err != nil {
		return nil, err
	}
	if k.cipher == "secretbox" {
		var fixed [32]byte
		copy(fixed[:], secret)
		return secretbox.NewSecretboxTransformer(fixed), nil
	}
	block, err := aes.NewCipher(secret)
	switch {
	case err != nil:
		return nil, err
	case k.cipher == "aescbc":
		return aestransformer.NewCBCTransformer(block), nil
	}
	return aestransformer.NewGCMTransformer(block)
}
