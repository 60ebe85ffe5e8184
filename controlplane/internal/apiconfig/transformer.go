package apiconfig

import (
	"context"
	"crypto/aes"
	"encoding/base64"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/value"
	aestransformer "k8s.io/apiserver/pkg/storage/value/encrypt/aes"
	unencrypted "k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	"k8s.io/apiserver/pkg/storage/value/encrypt/secretbox"
	"k8s.io/client-go/kubernetes/scheme"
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

// Decode returns the object that etcd has under a key, or nil if that cannot be read.
func Decode(ctx context.Context, atRest value.Transformer, etcdKey string, content []byte) metav1.Object {
	plain, _, err := atRest.TransformFromStorage(ctx, content, value.DefaultContext(etcdKey))
	if err != nil {
		return nil
	}
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(plain, nil, nil)
	object, _ := decoded.(metav1.Object)
	return object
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
