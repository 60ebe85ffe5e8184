package services

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/queue"
)

var web = queue.Key{Namespace: "shop", Name: "web"}

func onHost(name string, source types.UID, address string, changes ...func(*corev1.Service)) *corev1.Service {
	host := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{ClusterIP: address}}
	dev.ID.Mark(&host.ObjectMeta, name, source)
	for _, change := range changes {
		change(host)
	}
	return host
}

func foreign(host *corev1.Service) { host.Labels = nil }
func going(host *corev1.Service)   { host.DeletionTimestamp = new(metav1.Now()) }
func ofOperator(host *corev1.Service) {
	host.OwnerReferences = []metav1.OwnerReference{{Kind: "Database", Controller: new(true)}}
}

func TestOnlyTheTenantsOwnHostServiceIsWrittenOrReleased(t *testing.T) {
	restored := dev
	restored.Restored = time.Unix(1000, 0)
	source := &corev1.Service{ObjectMeta: metav1.ObjectMeta{UID: "now"}, Spec: corev1.ServiceSpec{ClusterIP: "a"}}
	parked := func(at int64) *corev1.Service {
		service := source.DeepCopy()
		service.Annotations, service.CreationTimestamp = map[string]string{formerSpecAnnotation: "{}"}, metav1.Unix(at, 0)
		return service
	}
	for name, c := range map[string]struct {
		key          queue.Key
		source, host *corev1.Service
		want         action
	}{
		"neither":                      {web, nil, nil, ignore},
		"new":                          {web, source, nil, write},
		"its copy":                     {web, source, onHost("web", "now", "b"), write},
		"its reservation":              {web, source, onHost("web", "", "a"), write},
		"another's reservation":        {web, source, onHost("web", "", "b"), release},
		"an earlier one's copy":        {web, source, onHost("web", "before", "b"), release},
		"a hold with its address":      {web, source, onHost("nestling-hold-a", "before", "a"), release},
		"an orphan":                    {web, nil, onHost("web", "before", "a"), release},
		"the host's":                   {web, nil, onHost("web", "", "a", foreign), ignore},
		"the host's, in the way":       {web, source, onHost("web", "now", "a", foreign), reportTaken},
		"an operator's":                {web, nil, onHost("web", "", "a", ofOperator), ignore},
		"an operator's, in the way":    {web, source, onHost("web", "now", "a", ofOperator), reportTaken},
		"no DNS yet":                   {DNSService, nil, nil, reserveDNS},
		"the DNS Service was deleted":  {DNSService, nil, onHost("kube-dns", "before", "a"), ignore},
		"parked after a restore":       {web, parked(999), nil, readdress},
		"only looks as if it's parked": {web, parked(1001), nil, write},
	} {
		fixture.Same(t, name, decide(restored, c.key, c.source, c.host), c.want)
	}
}

func TestANewServiceReusesOnlyAReservationWhoseAddressFits(t *testing.T) {
	for name, c := range map[string]struct {
		key     queue.Key
		earlier *corev1.Service
		wanted  string
		want    action
	}{
		"any address":            {web, onHost("web", "", "a"), "", write},
		"that address":           {web, onHost("web", "", "a"), "a", write},
		"another address":        {web, onHost("web", "", "a"), "b", release},
		"a headless reservation": {web, onHost("web", "", "None"), "", release},
		"a copy":                 {web, onHost("web", "before", "a"), "", release},
		"the DNS Service's copy": {DNSService, onHost("kube-dns", "before", "a"), "", write},
		"being deleted":          {web, onHost("web", "", "a", going), "", await},
		"the host's":             {web, onHost("web", "", "a", foreign), "", reportTaken},
		"an operator's":          {web, onHost("web", "", "a", ofOperator), "", reportTaken},
	} {
		fixture.Same(t, name, forEarlier(dev.ID, c.key, c.earlier, corev1.ServiceSpec{ClusterIP: c.wanted}), c.want)
	}
}

func TestOnlyTheTenantsOwnHostServiceGivesUpAnAddress(t *testing.T) {
	for name, c := range map[string]struct {
		host *corev1.Service
		want bool
	}{
		"it has the address": {onHost("web", "", "a"), true},
		"it has another":     {onHost("web", "", "b"), false},
		"the DNS Service":    {onHost("kube-dns", "", "a"), false},
		"the host's":         {onHost("web", "", "a", foreign), false},
		"an operator's":      {onHost("web", "", "a", ofOperator), false},
	} {
		fixture.Same(t, name, mayGiveWay(dev.ID, metav1.NamespaceSystem, c.host, corev1.ServiceSpec{ClusterIP: "a"}), c.want)
	}
}

func TestAServiceShowsTheAddressOfTheLoadBalancerThatServesIt(t *testing.T) {
	host := fixture.Parse[corev1.Service](t, "status: {loadBalancer: {ingress: [{hostname: hosts}]}}")
	for spec, want := range map[string]string{
		"type: LoadBalancer": "[hosts]", "type: LoadBalancer, loadBalancerClass: own": "[own]", "type: NodePort": "[]",
	} {
		var names []string
		source := fixture.Parse[corev1.Service](t, "{spec: {"+spec+"}, status: {loadBalancer: {ingress: [{hostname: own}]}}}")
		for _, ingress := range balancerStatus(source, host).Ingress {
			names = append(names, ingress.Hostname)
		}
		fixture.Same(t, spec, fmt.Sprint(names), want)
	}
}
