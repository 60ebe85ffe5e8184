package agent

import (
	"errors"

	snapshotclient "github.com/kubernetes-csi/external-snapshotter/client/v8/clientset/versioned"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	gatewayclient "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned"

	"nestling.example/nestling/agent/internal/syncer"
)

func newClients(host, tenant *rest.Config) (syncer.Clients, error) {
	onHost, hostErr := newSide(host)
	inTenant, err := newSide(tenant)
	return syncer.Clients{Host: onHost, Tenant: inTenant}, errors.Join(hostErr, err)
}

func newSide(config *rest.Config) (side syncer.Side, _ error) {
	config = rest.CopyConfig(config)
	config.UserAgent, config.DisableCompression = "nestling-vn-agent", true
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return side, err
	}
	var errs [6]error
	side.Snapshots, errs[0] = snapshotclient.NewForConfigAndClient(config, connection)
	side.Gateways, errs[1] = gatewayclient.NewForConfigAndClient(config, connection)
	side.Custom, errs[2] = dynamic.NewForConfigAndClient(config, connection)
	side.Definitions, errs[3] = crdclient.NewForConfigAndClient(config, connection)
	side.Metadata, errs[4] = metadata.NewForConfigAndClient(config, connection)
	// Custom resources have only JSON.
	config.ContentType = runtime.ContentTypeProtobuf
	side.Kubernetes, errs[5] = kubernetes.NewForConfigAndClient(config, connection)
	return side, errors.Join(errs[:]...)
}
