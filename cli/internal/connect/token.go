package connect

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/kubeconfig"
)

const (
	// While its cluster runs, the manager renews a token five minutes before it expires, or earlier.
	keepToken = time.Minute
	// The activator holds each try for nine seconds. So a waking cluster gets 100 seconds, and a closed port only ten.
	tryTimeout, mostUnanswered = 10 * time.Second, 10
	// The manager looks at a credential at least every 30 seconds.
	mostRefused = 45
)

var errTokenRefused = errors.New("the cluster refuses the token")

// CurrentToken returns the token in a credential's Secret, and until when a client may keep it.
//
// No token is renewed while its cluster sleeps. So one that is at its end is tried on the cluster, which wakes that, until it is
// accepted or replaced. This needs no right on the host but to get the Secret.
func (h *Host) CurrentToken(ctx context.Context, secretName string) (token string, keepUntil time.Time, _ error) {
	var tries tokenTries
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		var secret corev1.Secret
		switch err := h.API.Get(ctx, h.Key(secretName), &secret); {
		case err != nil && (token == "" || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
			return false, err
		case err != nil:
			return tries.note(secretName, err) // One failure of the host does not end the wait for a wake.
		}
		token, keepUntil = kubeconfig.Token(secret.Data[kubeconfig.SecretKey]), time.Now().Add(keepToken)
		if token == "" {
			return false, fmt.Errorf("the Secret %q has no kubeconfig with a token; name the Secret of a NestedCredential", secretName)
		}
		expires := grant.Expiry(token)
		if expires.IsZero() || expires.After(keepUntil) {
			return true, nil
		}
		keepUntil = expires
		if tries == (tokenTries{}) {
			h.Say("The token in the Secret %s is due for renewal. Waiting for its cluster.", secretName)
		}
		return tries.note(secretName, h.tryToken(ctx, &secret))
	})
	return token, keepUntil, err
}

// tokenTries counts the tries of a token that have failed.
type tokenTries struct{ refused, unanswered int }

// note reports whether a try has succeeded. It returns an error once another is of no use.
func (t *tokenTries) note(secretName string, outcome error) (isAccepted bool, _ error) {
	switch {
	case outcome == nil:
		return true, nil
	case errors.Is(outcome, errTokenRefused):
		t.refused++
	default:
		t.unanswered++
	}
	switch {
	case t.refused >= mostRefused:
		return false, fmt.Errorf("the token in the Secret %q has expired, and is not being renewed; see `nestling access list`", secretName)
	case t.unanswered >= mostUnanswered:
		return false, fmt.Errorf("the token in the Secret %q cannot be renewed while its cluster does not answer; "+
			"if that was put to sleep, run `nestling wake`: %w", secretName, outcome)
	}
	return false, nil
}

// tryToken tries each of the Secret's addresses until one answers, since either may be the only one that works from here.
func (h *Host) tryToken(ctx context.Context, secret *corev1.Secret) (unanswered error) {
	for _, key := range []string{kubeconfig.ExternalKey, kubeconfig.SecretKey} {
		if secret.Data[key] == nil {
			continue
		}
		err := h.tryKubeconfig(ctx, secret, key)
		if err == nil || errors.Is(err, errTokenRefused) {
			return err
		}
		unanswered = errors.Join(unanswered, err)
	}
	return unanswered
}

func (h *Host) tryKubeconfig(ctx context.Context, secret *corev1.Secret, key string) error {
	config, err := h.kubeconfigIn(secret, key)
	if err != nil {
		return err
	}
	login, err := Login(config, tryTimeout)
	if err != nil {
		return err
	}
	caller, err := rest.HTTPClientFor(login)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, login.Host+"/version", nil)
	if err != nil {
		return err
	}
	response, err := caller.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK, http.StatusForbidden:
		return nil
	case http.StatusUnauthorized:
		return errTokenRefused
	}
	return fmt.Errorf("%s says %s", login.Host, response.Status)
}
