package grant

import (
	"context"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const defaultLifetime = time.Hour

// Token is a service account's token.
type Token struct {
	Value            string
	Expires, RenewAt time.Time
}

// KeepToken returns the current token if it is the account's and not yet due, and otherwise a new one.
func KeepToken(
	ctx context.Context, cluster client.Client, account *corev1.ServiceAccount, current string, lifetimeSeconds int32, now time.Time,
) (Token, error) {
	lifetime := defaultLifetime
	if lifetimeSeconds > 0 {
		lifetime = time.Duration(lifetimeSeconds) * time.Second
	}
	if token := inspect(current, account.UID, lifetime); now.Before(token.RenewAt) {
		return token, nil
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))}}
	if err := cluster.SubResource("token").Create(ctx, account, request); err != nil {
		return Token{}, fmt.Errorf("request a token for the ServiceAccount %q: %w", account.Name, err)
	}
	return inspect(request.Status.Token, account.UID, lifetime), nil
}

type tokenClaims struct {
	jwt.Claims
	Kubernetes struct {
		Account struct {
			UID types.UID `json:"uid"`
		} `json:"serviceaccount"`
	} `json:"kubernetes.io"`
}

func claimsOf(value string) (claims tokenClaims, ok bool) {
	token, err := jwt.ParseSigned(value, []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512})
	ok = err == nil && token.UnsafeClaimsWithoutVerification(&claims) == nil
	return claims, ok
}

// Expiry returns when a token says that it expires, or zero if it does not say.
func Expiry(value string) time.Time {
	claims, _ := claimsOf(value)
	return claims.Expiry.Time()
}

// inspect reads a token's own claims, so that nothing else has to remember them. One that cannot be read,
// or that belongs to an earlier account, is due at once.
func inspect(value string, account types.UID, wanted time.Duration) Token {
	claims, ok := claimsOf(value)
	if !ok || claims.Kubernetes.Account.UID != account {
		return Token{Value: value}
	}
	issued, expires := claims.IssuedAt.Time(), claims.Expiry.Time()
	return Token{Value: value, Expires: expires, RenewAt: issued.Add(min(wanted, expires.Sub(issued)) / 2)}
}
