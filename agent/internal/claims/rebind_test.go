package claims

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestARetainedVolumeGoesOnlyToAClaimThatMayHaveIt(t *testing.T) {
	source := fixture.Parse[corev1.PersistentVolumeClaim](t,
		`{metadata: {namespace: shop, name: fresh, uid: mine},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	type change = func(*corev1.PersistentVolume)
	ref := func(text string) change {
		return func(v *corev1.PersistentVolume) { v.Spec.ClaimRef = fixture.Parse[corev1.ObjectReference](t, text) }
	}
	small := func(v *corev1.PersistentVolume) { v.Spec.Capacity["storage"] = resource.MustParse("1Mi") }
	asItIs := func(*corev1.PersistentVolume) {}
	for name, c := range map[string]struct {
		change                  change
		isInUse, isOfOtherClass bool
		want                    string
	}{
		"released in its namespace": {change: asItIs},
		"offered to all":            {change: freed},
		"reserved for it":           {change: ref("{namespace: shop, name: fresh}")},
		"given to it already":       {ref("{namespace: shop, name: fresh, uid: mine}"), true, true, ""},
		"reserved for another":      {change: ref("{namespace: shop, name: db}"), want: "it is kept for shop/db; remove its spec.claimRef"},
		"of another namespace": {
			change: ref("{namespace: bank, name: fresh, uid: last}"), want: "it is kept for bank/fresh; remove its spec.claimRef",
		},
		"just taken": {asItIs, true, false, "another claim has it"},
		"bound": {
			change: func(v *corev1.PersistentVolume) { v.Status.Phase = corev1.VolumeBound }, want: "another claim has it",
		},
		"deleted":          {change: deleted, want: "it is being deleted"},
		"too small":        {change: small, want: "it is smaller than the claim's request"},
		"of another class": {asItIs, false, true, "its class stands for another class of the host than the claim's does"},
		"of other modes": {
			change: func(v *corev1.PersistentVolume) { v.Spec.AccessModes = nil },
			want:   "it has other access modes, or another volume mode",
		},
	} {
		volume := volumeIn(corev1.VolumeReleased, keeps)
		volume.Spec.Capacity, volume.Spec.AccessModes = source.Spec.Resources.Requests.DeepCopy(), source.Spec.AccessModes
		c.change(volume)
		fixture.Same(t, name, whyNotBindable(source, volume, c.isInUse, c.isOfOtherClass), c.want)
	}
}

func TestTheManagersAnswerToARebindingIsInTheTenantsNames(t *testing.T) {
	giving, renaming := tenant.Rebinding{Volume: "disk", Namespace: "shop", Claim: "data", UID: "u"}, tenant.Renaming("disk", "shop")
	refused := tenant.Ledger{tenant.NotRebound.Key(tenant.Hash("disk")): "no room in " + dev.ID.HostNamespace("shop")}
	for _, c := range []struct {
		ledger tenant.Ledger
		wanted tenant.Rebinding
		want   string
	}{
		{nil, giving, `waiting for Nestling's manager to give it the volume "disk"`},
		{nil, renaming, `waiting for Nestling's manager to free its name from the retained volume "disk"`},
		{refused, giving, `the host cannot give it the volume "disk": no room in shop`},
	} {
		fixture.Same(t, "the answer", fmt.Sprint(rebindingAnswer(dev, c.ledger, c.wanted)), c.want)
	}
	for _, wanted := range []tenant.Rebinding{
		renaming, tenant.Renaming("next", "shop"), tenant.Renaming("elsewhere", "bank"),
		{Volume: "given", Namespace: "shop", Claim: "data", UID: "u"},
	} {
		refused[tenant.Rebind.Key(tenant.Hash(wanted.Volume))] = wanted.String()
	}
	fixture.Same(t, "the renamings", renamingsIn(dev, refused, "shop"), map[string]string{"disk": "no room in shop", "next": ""})
}
