package certs

import (
	"cmp"
	"context"
	"encoding/pem"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// All that a rotation must remember is in the key's own Secret, so each step is one write.
const (
	requestAnnotation = tenant.Domain + "/rotation"
	// pastAnnotation lists hashes of the requests before that one, which a revert in Git can bring back.
	pastAnnotation  = tenant.Domain + "/past-rotations"
	stepAnnotation  = tenant.Domain + "/rotation-step"
	nextCertKey     = "next.crt"
	nextKeyKey      = "next.key"
	previousCertKey = "previous.crt"
	// bridgesKey holds each CA as signed by the one before it, newest first.
	bridgesKey = "bridges.crt"
	maxBridges = 4
)

// The steps of a rotation.
const (
	trustingBoth = "TrustingBoth"
	reissuing    = "Reissuing"
	droppingOld  = "DroppingOld"
)

// Stamp changes with each step of a rotation. A pod that carries it has started with that step's files.
func (a Authorities) Stamp() string {
	return tenant.Hash(a.Trust(ClusterCA) + string(a[ClusterCA].CertPEM))
}

// Rotate takes the next step towards the cluster CA that the request asks for, once every component has
// settled on the last step. It returns nil when there is nothing left to do.
func (a Authorities) Rotate(ctx context.Context, set owned.Set, request string, settled func() error) error {
	current := a[ClusterCA]
	return rotate(ctx, set, current.secret, request, settled, func(secret *corev1.Secret) (string, error) {
		return advance(secret, current.Pair, set.Cluster, request)
	})
}

func rotate(
	ctx context.Context, set owned.Set, secret *corev1.Secret, request string,
	settled func() error, advance func(*corev1.Secret) (string, error),
) error {
	if mayAdvance, err := checkStep(set.Cluster, secret, request, settled); !mayAdvance {
		return err
	}
	secret = secret.DeepCopy()
	next, err := advance(secret)
	if err == nil {
		err = set.Lasting().Save(ctx, secret)
	}
	if err != nil {
		return err
	}
	if next == "" {
		set.Event(ctx, secret, "Rotated", "Finished rotating the key in the Secret %q", secret.Name)
		return nil
	}
	set.Event(ctx, secret, "Rotating", "The rotation of the key in the Secret %q is at the step %s", secret.Name, next)
	return report.Waiting(next, "the step has begun")
}

// checkStep reports whether a key's Secret may be changed now: on a new request, or to finish a rotation, once every
// component has settled on the last step, and never if the key is the user's.
func checkStep(cluster tenant.Cluster, secret *corev1.Secret, request string, settled func() error) (bool, error) {
	step := secret.Annotations[stepAnnotation]
	isOld := request == secret.Annotations[requestAnnotation] || strings.Contains(secret.Annotations[pastAnnotation], tenant.Hash(request))
	if step == "" && (request == "" || isOld) {
		return false, nil
	}
	if !cluster.ID().Owns(secret) {
		return false, report.Waiting("OwnCA",
			"the Secret %q holds your own key, which Nestling never replaces; remove the annotation", secret.Name)
	}
	// The step after this one overwrites the key in use with the next.
	if step == trustingBoth && (len(secret.Data[nextCertKey]) == 0 || len(secret.Data[nextKeyKey]) == 0) {
		return false, report.Waiting("NextKeyLost", "the Secret %q has lost %s or %s; put it back", secret.Name, nextCertKey, nextKeyKey)
	}
	if err := settled(); err != nil {
		return false, report.Waiting(cmp.Or(step, "RotationPending"), "%v", err)
	}
	return true, nil
}

func noteRequest(secret *corev1.Secret, request string) {
	if last := secret.Annotations[requestAnnotation]; last != "" {
		secret.Annotations[pastAnnotation] += tenant.Hash(last) + " "
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, requestAnnotation, request)
}

// advance changes the CA's Secret for the next step, and returns that step.
func advance(secret *corev1.Secret, current pki.Pair, cluster tenant.Cluster, request string) (step string, err error) {
	data := secret.Data
	switch secret.Annotations[stepAnnotation] {
	case "":
		step = trustingBoth
		noteRequest(secret, request)
		data[nextCertKey], data[nextKeyKey], err = generate(cluster, ClusterCA)
	case trustingBoth:
		step = reissuing
		bridge, err := current.CrossSign(data[nextCertKey], data[nextKeyKey], validFrom())
		if err != nil {
			return "", err
		}
		data[bridgesKey] = firstBlocks(slices.Concat(bridge, data[bridgesKey]), maxBridges)
		data[previousCertKey], data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey] = current.CertPEM, data[nextCertKey], data[nextKeyKey]
		delete(data, nextCertKey)
		delete(data, nextKeyKey)
	case reissuing:
		step = droppingOld
		delete(data, previousCertKey)
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, stepAnnotation, step)
	return step, err
}

func firstBlocks(bundle []byte, count int) []byte {
	rest := bundle
	for range count {
		_, rest = pem.Decode(rest)
	}
	return bundle[:len(bundle)-len(rest)]
}

// ServingChain returns the Secret from which the API server serves. Most clients read their CA only at
// start. With the bridges in the chain, they go on trusting the server after a rotation.
func (a Authorities) ServingChain(set owned.Set, leaf pki.Pair) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: set.Meta(APIServerChain.Secret(set.Cluster)),
		Type:       clusterv1.ClusterSecretType,
		Data:       pairData(slices.Concat(leaf.CertPEM, a[ClusterCA].secret.Data[bridgesKey]), leaf.KeyPEM),
	}
}
