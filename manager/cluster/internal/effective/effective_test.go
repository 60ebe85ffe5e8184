package effective

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

var (
	dev       = tenant.Cluster{Namespace: "team", Name: "dev"}
	databases = tenant.Resource{Group: "db.test", Version: "v1", Plural: "databases", Spec: &tenant.Field{Open: true}}
	fullOffer = shares.Offer{
		Resources:   []shares.Resource{{Resource: databases}},
		Routes:      []string{tenant.HTTPRoutes},
		PullSecrets: []*corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Name: "registry"}}},
	}
)

func inputs(t *testing.T, policySpec string, offer shares.Offer) Inputs {
	t.Helper()
	var source infrav1.NestedPolicy
	if err := yaml.UnmarshalStrict([]byte("{"+policySpec+"}"), &source.Spec); err != nil {
		t.Fatal(err)
	}
	installation := Installation{AgentImage: "own.test/nestling:v2", ImageRepository: "k8s.test"}
	return Inputs{Installation: installation, Policy: policy.Of(&source), Offer: offer}
}

func savedWith(limits tenant.Limits) *Saved { return &Saved{Config: tenant.Config{Limits: limits}} }

func TestPodsAwaitTheNetworkUnlessThePolicyOrTheProbeSaysOtherwise(t *testing.T) {
	for _, c := range []struct {
		wait               infrav1.NetworkWait
		fencesAtOnce, want bool
	}{
		{"", false, true}, {"", true, false}, {infrav1.NetworkWaitAlways, true, true}, {infrav1.NetworkWaitNever, false, false},
	} {
		in := inputs(t, "", shares.Offer{})
		in.Policy.Enforce.NetworkWait, in.Probe.FencesAtOnce = c.wait, c.fencesAtOnce
		if got := Resolve(dev, infrav1.Workloads{}, in).Limits.AwaitNetwork; got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestOnlyAHostWithSnapshotsCountsThem(t *testing.T) {
	for _, has := range []bool{true, false} {
		in := inputs(t, "", shares.Offer{})
		in.HasSnapshots = has
		if got := Resolve(dev, infrav1.Workloads{}, in).Limits.HasSnapshots(); got != has {
			t.Errorf("a host with snapshots: %t; got %t", has, got)
		}
	}
}

func TestNestlingsOwnImagesAreAlwaysAllowed(t *testing.T) {
	images := Resolve(dev, infrav1.Workloads{}, inputs(t, "limits: {imageRepositories: [apps.test]}", shares.Offer{})).Limits.Images
	for image, want := range map[string]bool{
		"apps.test/web": true, "k8s.test/coredns/coredns:v1": true, "own.test/nestling:v1": true, "k8s.test/pause:1": false,
	} {
		if images.Has(image) != want {
			t.Errorf("%s: got %t", image, !want)
		}
	}
}

func TestAPublishedKindHasAQuotaThatOnlyThePolicyRaises(t *testing.T) {
	name := databases.QuotaName()
	for _, c := range []struct{ inPolicy, asked, want string }{
		{"", "", "100"}, {"", "5", "5"}, {"", "500", "100"}, {"300", "", "300"}, {"300", "200", "200"}, {"300", "400", "300"},
	} {
		in, asked := inputs(t, "", fullOffer), infrav1.Workloads{}
		if c.inPolicy != "" {
			in.Policy.Quota[name] = resource.MustParse(c.inPolicy)
		}
		if c.asked != "" {
			asked.Quota = corev1.ResourceList{name: resource.MustParse(c.asked)}
		}
		if got := Resolve(dev, asked, in).Limits.Quota[name]; got.String() != c.want {
			t.Errorf("%+v: got %s", c, &got)
		}
	}
}

func TestTheVersionOfAKindOutlastsItsOffer(t *testing.T) {
	in := inputs(t, "", shares.Offer{})
	in.Saved = savedWith(tenant.Limits{Resources: []tenant.Resource{databases}})
	if got := Resolve(dev, infrav1.Workloads{}, in).Limits; len(got.Resources) > 0 || got.KindVersions[databases.Name()] != "v1" {
		t.Errorf("got the kinds %v in the versions %v", got.Resources, got.KindVersions)
	}
}

func TestAPausedTenantLosesWhatIsWithdrawnAndGainsNothing(t *testing.T) {
	wide := inputs(t, "limits: {quota: {pods: 9}, storageClasses: [a, b], gateways: [{namespace: edge, name: web}]}", fullOffer)
	tight := inputs(t, "limits: {quota: {pods: 3}, storageClasses: [a]}", shares.Offer{})
	for name, c := range map[string]struct {
		before *Inputs
		now    Inputs
		isWide bool
	}{
		"unchanged":                    {&wide, wide, true},
		"tightened":                    {&wide, tight, false},
		"loosened":                     {&tight, wide, false},
		"tightened, and nothing saved": {nil, tight, false},
		"loosened, and nothing saved":  {nil, wide, true},
	} {
		if c.before != nil {
			c.now.Saved = savedWith(Resolve(dev, infrav1.Workloads{}, *c.before).Limits)
		}
		got := Narrow(Resolve(dev, infrav1.Workloads{}, c.now)).Limits
		has := []bool{
			got.Quota.Pods().Value() == 9, got.StorageClasses.Has("b"),
			len(got.Resources) > 0, len(got.Routes) > 0, len(got.PullSecrets) > 0,
		}
		if slices.Contains(has, !c.isWide) || !got.StorageClasses.Has("a") {
			t.Errorf("%s: got %+v", name, got)
		}
		// Otherwise each pass over a paused tenant would write its config.
		c.now.Saved = savedWith(got)
		if again := Narrow(Resolve(dev, infrav1.Workloads{}, c.now)).Limits; !equality.Semantic.DeepEqual(again, got) {
			t.Errorf("%s: a second pass changes %+v to %+v", name, got, again)
		}
	}
}

func TestAPausedTenantGainsNoExport(t *testing.T) {
	export := infrav1.Export{To: []meta.NamespaceName{"a", "b"}}
	export.Namespace, export.Name = "shop", "web"
	var asked infrav1.Workloads
	asked.Network.Exports = []infrav1.Export{export}
	having := func(exports ...string) *Saved { return &Saved{Exports: exports, HasExports: true} }
	for name, c := range map[string]struct {
		saved     *Saved
		allowed   string
		want      []string
		withholds bool
	}{
		"unchanged":              {having("shop/web:a", "shop/web:b"), "a, b", []string{"a", "b"}, false},
		"no longer allowed":      {having("shop/web:a", "shop/web:b"), "b", []string{"b"}, false},
		"a further namespace":    {having("shop/web:a"), "a, b", []string{"a"}, true},
		"another Service":        {having("shop/db:a"), "a, b", nil, true},
		"the first":              {having(), "a, b", nil, true},
		"saved without exports":  {&Saved{}, "a", []string{"a"}, false},
		"nothing has been saved": {nil, "a", []string{"a"}, false},
	} {
		in := inputs(t, "limits: {exportNamespaces: ["+c.allowed+"]}", shares.Offer{})
		in.Saved = c.saved
		got := Narrow(Resolve(dev, asked, in))
		if to := got.ExportedTo(export); !slices.Equal(to, c.want) || got.Withholds != c.withholds {
			t.Errorf("%s: got %v, and Withholds is %t", name, to, got.Withholds)
		}
	}
}

func TestAPausedTenantGainsNoGatewayOrKindAndSaysSo(t *testing.T) {
	offer := fullOffer
	offer.Gateways = []*gatewayv1.Gateway{{ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: "web"}}}
	in := inputs(t, "limits: {gateways: [{namespace: edge, name: web}]}", offer)
	for name, c := range map[string]struct {
		change    func(saved *tenant.Limits)
		gateways  int
		withholds bool
	}{
		"unchanged":     {func(*tenant.Limits) {}, 1, false},
		"a new Gateway": {func(saved *tenant.Limits) { saved.Gateways = tenant.Allowed{"edge/other"} }, 0, true},
		"a new kind":    {func(saved *tenant.Limits) { saved.Resources = nil }, 1, true},
	} {
		config := Resolve(dev, infrav1.Workloads{}, in)
		config.Saved = savedWith(config.Limits)
		c.change(&config.Saved.Limits)
		if got := Narrow(config); len(got.Offer.Gateways) != c.gateways || got.Withholds != c.withholds {
			t.Errorf("%s: got %d Gateways, and Withholds is %t", name, len(got.Offer.Gateways), got.Withholds)
		}
	}
}
