package sleep

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/internal/activation"
)

func TestASlicesNameBeginsWithItsServicesAsIngressNginxNeeds(t *testing.T) {
	for _, name := range []string{"web", strings.Repeat("w", validation.DNS1035LabelMaxLength)} {
		slice := sliceFor(corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid"}}, "dev", firstPort, nil, time.Time{})
		if !strings.HasPrefix(slice.Name, name) || len(validation.IsDNS1123Subdomain(slice.Name)) > 0 {
			t.Errorf("%s has the slice %s", name, slice.Name)
		}
	}
}

func TestNoRouteHasAPortThatOpenShiftRejects(t *testing.T) {
	routes := newRoutes(nil)
	for range lastPort - firstPort {
		port, err := routes.freePort()
		if route := (activation.Route{Port: port}); err != nil || route.Port == 22624 || route.Port == 22623 || route.VisitorPort() == 22623 {
			t.Fatalf("got %d, %v", port, err)
		}
	}
}
