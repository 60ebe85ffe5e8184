package policy

import (
	"cmp"
	"net/netip"
	"net/url"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/cert"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

// ProxyAddress returns the ranges and the port at which a proxy is dialled. The port is 0 if its URL is unusable.
func ProxyAddress(proxy infrav1.Proxy) (ranges []infrav1.AddressRange, port int32) {
	parsed, err := url.Parse(proxy.URL)
	if err != nil {
		return nil, 0
	}
	ranges = proxy.Addresses
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && len(ranges) == 0 {
		ranges = []infrav1.AddressRange{infrav1.AddressRange(netip.PrefixFrom(address, address.BitLen()).String())}
	}
	number, err := strconv.ParseUint(cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme]), 10, 16)
	if err != nil {
		return nil, 0
	}
	return ranges, int32(number)
}

func checkProxy(path *field.Path, proxy *infrav1.Proxy) (problems field.ErrorList) {
	if proxy == nil {
		return nil
	}
	if ranges, port := ProxyAddress(*proxy); port == 0 {
		problems = append(problems, field.Invalid(path.Child("url"), proxy.URL,
			"must have a host and a port from 1 to 65535, as in http://proxy.example.com:3128"))
	} else if len(ranges) == 0 {
		problems = append(problems, field.Required(path.Child("addresses"),
			"the url has a name, and a NetworkPolicy can open only addresses; list those of that name"))
	}
	if _, err := cert.ParseCertsPEM([]byte(proxy.CertificateAuthority)); err != nil && proxy.CertificateAuthority != "" {
		problems = append(problems, field.Invalid(path.Child("certificateAuthority"), field.OmitValueType{},
			"must be PEM text that starts with -----BEGIN CERTIFICATE-----, and not base64"))
	}
	return problems
}
