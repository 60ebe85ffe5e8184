package apiconfig

import (
	"slices"
	"testing"

	"k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/audit/policy"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"nestling.example/nestling/tenant"
)

func TestNoAuditPolicyHidesActivityOrLosesARecord(t *testing.T) {
	const agent = "dev-k3x6q2mzt7ab"
	own, err := Audit("the test", []byte(`{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived], rules: [
  {level: None, users: [alice]},
  {level: None, verbs: [list]},
  {level: Request, verbs: [watch], omitStages: [ResponseComplete]},
  {level: RequestResponse, verbs: [create]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		own              []byte
		user, verb, path string
		want             audit.Level
	}{
		{own, "alice", "create", "", audit.LevelMetadata},
		{own, "bob", "list", "", audit.LevelMetadata},
		{own, "bob", "watch", "", audit.LevelMetadata},
		{own, "bob", "get", "", audit.LevelMetadata},
		{own, "bob", "create", "", audit.LevelRequestResponse},
		{own, agent, "create", "", audit.LevelRequestResponse},
		{own, agent, "list", "", audit.LevelNone},
		{own, agent, "get", "", audit.LevelNone},
		{own, agent, "get", tenant.HeartbeatPath, audit.LevelMetadata},
		{nil, "bob", "get", "/version", audit.LevelMetadata},
		{nil, "bob", "get", "/readyz", audit.LevelNone},
		{nil, user.KubeControllerManager, "update", "", audit.LevelNone},
	} {
		merged, err := policy.LoadPolicyFromBytes(WithActivity(c.own, agent))
		if err != nil {
			t.Fatal(err)
		}
		got := policy.NewPolicyRuleEvaluator(merged).EvaluatePolicyRule(authorizer.AttributesRecord{
			User: &user.DefaultInfo{Name: c.user}, Verb: c.verb, Path: c.path, ResourceRequest: c.path == "", Resource: "pods",
		})
		isOnce := slices.Equal(got.OmitStages, []audit.Stage{audit.StageRequestReceived})
		if got.Level != c.want || c.want != audit.LevelNone && !isOnce {
			t.Errorf("%s %s %s: got %+v, want %s", c.user, c.verb, c.path, got, c.want)
		}
	}
}
