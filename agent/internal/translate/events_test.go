package translate_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
)

func TestAnEventHasTheTenantsNamesAndTheOlderAPIsFields(t *testing.T) {
	host := fixture.Parse[corev1.Event](t, `{
		metadata: {namespace: on-host, name: web.1}, involvedObject: {kind: Pod, namespace: on-host, name: web, uid: on-host},
		reportingComponent: scheduler, eventTime: "2026-01-01T00:00:00.500000Z",
		series: {count: 3, lastObservedTime: "2026-01-01T00:01:00.500000Z"}}`)
	host.Message = "no " + dev.ID.HostNamespace("shop") + "/" + translate.CopyName("key")
	fixture.Same(t, "the copy", dev.Event(host, fixture.Pod(t, "{}")), fixture.Parse[corev1.Event](t, `{
		metadata: {namespace: shop, name: web.1}, involvedObject: {kind: Pod, namespace: shop, name: web, uid: uid-1},
		message: no shop/key, source: {component: scheduler}, count: 3,
		firstTimestamp: "2026-01-01T00:00:00Z", lastTimestamp: "2026-01-01T00:01:00Z"}`))
}

func TestAWaitForTokensIsHiddenOnlyWhileItIsShort(t *testing.T) {
	waits := func(secret string, count int32) bool {
		return translate.IsWaitForTokens(&corev1.Event{Reason: "FailedMount", Count: count, Message: `secret "` + secret + `" not found`})
	}
	fixture.Same(t, "a short wait", waits(translate.TokenSecretName("web"), 4), true)
	fixture.Same(t, "a long wait", waits(translate.TokenSecretName("web"), 5), false)
	fixture.Same(t, "another Secret", waits(translate.CopyName("key"), 1), false)
}
