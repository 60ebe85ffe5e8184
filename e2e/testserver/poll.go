package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log"
	"net/http"
	"os"
	"time"
)

const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"

// poll calls the pod's API server on a new connection each time, and like most clients reads its CA only
// once. It tries a call a second time, as they do when a server restarts.
func poll() {
	ca, _ := os.ReadFile(accountDir + "ca.crt")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	client := &http.Client{Timeout: 30 * time.Second, Transport: transport}
	failures := 0
	for range time.Tick(time.Second) {
		err := call(client)
		failures++
		if err == nil {
			failures = 0
			log.Print("ok")
		} else if failures > 1 {
			log.Print("failed: ", err)
		}
	}
}

func call(client *http.Client) error {
	token, tokenErr := os.ReadFile(accountDir + "token")
	request, err := http.NewRequest(http.MethodGet, "https://kubernetes.default.svc/api", nil)
	if err := errors.Join(tokenErr, err); err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
