package netprobe

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// Action is the first argument of the command "probe" that runs a Dialer.
	Action = "policies"
	// Patience is how long a busy network plugin may take to apply a policy.
	Patience = time.Minute

	dialTimeout = 500 * time.Millisecond
	interval    = 200 * time.Millisecond
)

// Report is what the probe's pod has seen.
type Report struct {
	// FencedAt is when it reached the allowed port and not the other. It is zero if it reached both to the end.
	FencedAt time.Time `json:"fencedAt,omitzero"`
	// Leaked is set if it has ever reached the other.
	Leaked bool `json:"leaked,omitempty"`
}

// Dialer is the work of the probe's pod.
type Dialer struct {
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	Patience time.Duration
	// ReportFile gets the Report.
	ReportFile string
}

// Run takes the allowed address and the forbidden one, with a comma between them.
func (d Dialer) Run(ctx context.Context, targets string) error {
	allowed, forbidden, _ := strings.Cut(targets, ",")
	report, err := d.observe(ctx, allowed, forbidden)
	if err != nil {
		return err
	}
	content, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return os.WriteFile(d.ReportFile, content, 0o600)
}

func (d Dialer) observe(ctx context.Context, allowed, forbidden string) (report Report, _ error) {
	leaks := func() bool {
		reached := d.reaches(ctx, forbidden)
		report.Leaked = report.Leaked || reached
		return reached
	}
	err := wait.PollUntilContextTimeout(ctx, interval, d.Patience, true, func(context.Context) (bool, error) {
		// The second try rules out that the network came up between the first two.
		if leaks() || !d.reaches(ctx, allowed) {
			return false, nil
		}
		return !leaks(), nil
	})
	if err == nil {
		report.FencedAt = time.Now()
		return report, nil
	}
	if err := d.askForHealth(ctx, forbidden); err != nil {
		return Report{}, fmt.Errorf("it gets no answer from the manager's pod at %s or %s (%w); let pods with the label %s "+
			"reach both, past any NetworkPolicy, firewall or service mesh", allowed, forbidden, err, podLabels)
	}
	return report, nil
}

func (d Dialer) reaches(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connection, err := d.Dial(ctx, "tcp", address)
	if err == nil {
		_ = connection.Close()
	}
	return err == nil
}

// askForHealth makes sure that it is the manager that answers. A service mesh's proxy accepts every connection.
func (d Dialer) askForHealth(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return err
	}
	direct := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: d.Dial, DisableKeepAlives: true}}
	response, err := direct.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("something answers with %s", response.Status)
	}
	return nil
}
