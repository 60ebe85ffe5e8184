package visitors

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// traffic is a number of bytes in each direction, with the packets' headers.
type traffic struct{ received, sent float64 }

func (t traffic) plus(other traffic) traffic {
	return traffic{t.received + other.received, t.sent + other.sent}
}

func (t traffic) times(factor float64) traffic { return traffic{t.received * factor, t.sent * factor} }

// background is the traffic that a pod may have without any visitor. It comes unevenly, and may be a burst ahead of its rate.
type background struct{ perSecond, burst traffic }

// noise covers ARP, IPv6 neighbour discovery, and the keep-alives of a few idle connections.
var noise = background{perSecond: traffic{50, 50}, burst: traffic{1000, 1000}}

// What one probe may cost. A plain HTTP probe is about 510 bytes each way. The bytes received have room for a redirect, or for
// acknowledging the 10 KiB that the kubelet reads of an answer. The bytes sent are those of a short answer, since a long one has no bound.
var (
	tcpProbe   = traffic{received: 400, sent: 300}
	httpProbe  = traffic{received: 1600, sent: 700}
	grpcProbe  = traffic{received: 1600, sent: 1000}
	httpsProbe = traffic{received: 6000, sent: 3500}
)

// backgroundOf returns the noise, and the kubelet's probes of a pod that has started.
func backgroundOf(pod *corev1.Pod) background {
	all := noise
	// Of the init containers, only a sidecar can have probes.
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, probe := range []*corev1.Probe{container.ReadinessProbe, container.LivenessProbe} {
			if probe != nil {
				cost := costOf(probe)
				all.perSecond = all.perSecond.plus(cost.times(1 / float64(max(probe.PeriodSeconds, 1))))
				all.burst = all.burst.plus(cost)
			}
		}
	}
	return all
}

func costOf(probe *corev1.Probe) traffic {
	switch {
	case probe.TCPSocket != nil:
		return tcpProbe
	case probe.GRPC != nil:
		return grpcProbe
	case probe.HTTPGet == nil:
		return traffic{} // A command runs inside the pod.
	}
	cost := httpProbe
	if probe.HTTPGet.Scheme == corev1.URISchemeHTTPS {
		cost = httpsProbe
	}
	cost.received += float64(len(probe.HTTPGet.Path))
	for _, header := range probe.HTTPGet.HTTPHeaders {
		cost.received += float64(len(header.Name + ": " + header.Value + "\r\n"))
	}
	return cost
}
