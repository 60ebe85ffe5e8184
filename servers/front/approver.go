package front

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"nestling.example/nestling/tenant"
)

const (
	nodeUserPrefix = "system:node:"
	retryInterval  = 10 * time.Second
)

// approver answers the kubelets' requests for serving certificates, which Kubernetes leaves to whoever knows the machines.
type approver struct {
	front *Front
	api   kubernetes.Interface
}

func (a approver) run(ctx context.Context) {
	// Until the API server is up and has the roles, an informer would back off for longer and longer.
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := a.api.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil, nil
	})
	answer := func(item any) {
		if err := a.answer(ctx, item.(*certificatesv1.CertificateSigningRequest).DeepCopy()); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot answer a kubelet's request for a certificate; will retry")
		}
	}
	forKubelets := fields.OneTermEqualSelector("spec.signerName", certificatesv1.KubeletServingSignerName)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(a.api.CertificatesV1().RESTClient(), "certificatesigningrequests", "", forKubelets),
		ObjectType:    &certificatesv1.CertificateSigningRequest{}, ResyncPeriod: retryInterval,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: answer, UpdateFunc: func(_, item any) { answer(item) }},
	})
	informer.RunWithContext(ctx)
}

// answer leaves the request of anybody but a node to the tenant's admin.
func (a approver) answer(ctx context.Context, request *certificatesv1.CertificateSigningRequest) error {
	isNode := strings.HasPrefix(request.Spec.Username, nodeUserPrefix) && slices.Contains(request.Spec.Groups, user.NodesGroup)
	if len(request.Status.Conditions) > 0 || !isNode {
		return nil
	}
	own, ownErr := a.front.certificate(nil)
	nodes, err := a.api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err := errors.Join(ownErr, err); err != nil {
		return err
	}
	verdict := certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
		Reason: "NamesItsNode", Message: "It names only its own node",
	}
	if refusal := (claims{nodes.Items, own.Leaf, a.front.ServiceRanges}).check(request.Spec); refusal != nil {
		verdict.Type, verdict.Reason, verdict.Message = certificatesv1.CertificateDenied, "NamesOthers", refusal.Error()
	}
	request.Status.Conditions = append(request.Status.Conditions, verdict)
	_, err = a.api.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{})
	return err
}

// claims say which names and addresses belong to the nodes, the API server and the Services.
type claims struct {
	nodes         []corev1.Node
	apiServer     *x509.Certificate
	serviceRanges []string
}

// check returns nil if a node's request names that node and nothing else. The signer checks the rest.
func (c claims) check(spec certificatesv1.CertificateSigningRequestSpec) error {
	block, _ := pem.Decode(spec.Request)
	if block == nil {
		return errors.New("it holds no request")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	switch {
	case err != nil:
		return err
	case request.Subject.CommonName != spec.Username:
		return fmt.Errorf("%s asks in the name of %.300q", spec.Username, request.Subject.CommonName)
	case len(request.URIs)+len(request.EmailAddresses) > 0:
		return errors.New("it has other names than those of hosts")
	}
	names := slices.Clone(request.DNSNames)
	for _, address := range request.IPAddresses {
		names = append(names, address.String())
	}
	for _, name := range names {
		if c.isReserved(name) {
			return fmt.Errorf("%.300q may stand for the control plane or a Service", name)
		}
		if holders := c.holdersOf(name); !slices.Equal(holders, []string{strings.TrimPrefix(spec.Username, nodeUserPrefix)}) {
			return fmt.Errorf("%.300q is not this node's alone; the nodes that list it are %q", name, holders)
		}
	}
	return nil
}

// isReserved ignores what the nodes list, since a node writes its own addresses.
func (c claims) isReserved(name string) bool {
	if c.apiServer.VerifyHostname(name) == nil {
		return true
	}
	address, err := netip.ParseAddr(name)
	if err != nil {
		// A wildcard, capitals or a final dot could match a name that is reserved.
		return len(validation.IsDNS1123Subdomain(name)) > 0 || slices.Contains(strings.Split(name, ".")[1:], "svc")
	}
	return name == tenant.RelayIP || address.IsLoopback() || slices.ContainsFunc(c.serviceRanges, func(text string) bool {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Contains(address)
	})
}

func (c claims) holdersOf(name string) (holders []string) {
	parsed, notIP := netip.ParseAddr(name)
	isIt := func(listed corev1.NodeAddress) bool {
		address, _ := netip.ParseAddr(listed.Address)
		return listed.Address == name || notIP == nil && address.Unmap() == parsed
	}
	isLost := func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionUnknown
	}
	for _, node := range c.nodes {
		// A machine that has gone may have left its address to another.
		if node.Name == name || slices.ContainsFunc(node.Status.Addresses, isIt) && !slices.ContainsFunc(node.Status.Conditions, isLost) {
			holders = append(holders, node.Name)
		}
	}
	return holders
}
