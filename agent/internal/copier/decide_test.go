package copier

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

const (
	copied, others = "MARK, annotations: {SOURCE: s}", "MARK, annotations: {SOURCE: earlier}"
	operators      = others + ", ownerReferences: [{kind: Cluster, controller: true}]"
	plain, foreign = "name: s", "name: s"
	fresh, deleted = "finalizers: [OURS]", "DELETED, finalizers: [OURS]"
	recorded       = ", annotations: {COPIED: s/h}"
	held           = "DELETED, finalizers: [OURS, team.test/keep]"
)

var shorthands = strings.NewReplacer(
	"OURS", objects.HostFinalizer, "COPIED", copiedAnnotation, "POLICY", PropagationAnnotation, "SOURCE", tenant.SourceUIDAnnotation,
	"MARK", "labels: {"+tenant.Label+": dev}", "DELETED", "deletionTimestamp: '2026-01-01T00:00:00Z'")

// objectWith takes the fields of metadata, and returns nil for none.
func objectWith(t *testing.T, uid, metadata string) *metav1.PartialObjectMetadata {
	t.Helper()
	if metadata == "" {
		return nil
	}
	parsed := &metav1.PartialObjectMetadata{}
	if err := yaml.UnmarshalStrict([]byte("metadata: {uid: "+uid+", "+shorthands.Replace(metadata)+"}"), parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// A row has the metadata of both sides, and words for what the kind's rules say. Without any, the source wants a new copy.
type row struct {
	source, host, rules string
	want                action
}

func check(t *testing.T, class class, rows map[string]row) {
	t.Helper()
	for name, c := range rows {
		says := func(word string) bool { return strings.Contains(c.rules, word) }
		s := observe("dev", class, objectWith(t, "s", c.source), objectWith(t, "h", c.host), says("was copied"))
		s.isRefused, s.isWithdrawn, s.isCurrent, s.mustKeep = says("refused"), says("withdrawn"), says("current"), says("keep")
		s.isWanted = s.hasSource && !s.isRefused && !says("unwanted")
		if got := decide(s); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyTheTenantsOwnCopyIsChangedOrRemoved(t *testing.T) {
	check(t, disposable, map[string]row{
		"a new source":          {plain, "", "", create},
		"a refused one":         {plain, "", "refused", refuse},
		"a withdrawn one":       {plain, "", "refused, withdrawn", refuse},
		"one that needs none":   {plain, "", "unwanted", leave},
		"nothing":               {"", "", "", doNothing},
		"a foreign object":      {plain, foreign, "", reportNameTaken},
		"foreign, and refused":  {plain, foreign, "refused, withdrawn", refuse},
		"foreign, and unwanted": {plain, foreign, "unwanted", leave},
		"foreign, and alone":    {"", foreign, "", doNothing},
		"an earlier source's":   {plain, others, "", removeOrphan},
		"earlier, and refused":  {plain, others, "refused", removeOrphan},
		"earlier, and unwanted": {plain, others, "unwanted", removeOrphan},
		"earlier, and alone":    {"", others, "", removeOrphan},
		"an operator's, alone":  {"", operators, "", doNothing},
		"its copy":              {plain, copied, "", update},
		"an up-to-date copy":    {plain, copied, "current", leave},
		"a tightened policy":    {plain, copied, "refused", refuse},
		"a withdrawn copy":      {plain, copied, "refused, withdrawn", remove},
		"a copy without a use":  {plain, copied, "unwanted", remove},
	})
}

func TestACopyWithDataIsMadeOnceAndAnyOtherFinalizerKeepsIt(t *testing.T) {
	check(t, withData, map[string]row{
		"a new source":           {plain, "", "", addFinalizer},
		"a refused one":          {plain, "", "refused", refuse},
		"with the finalizer":     {fresh, "", "", create},
		"its copy":               {fresh, copied, "current", leave},
		"the finalizer is taken": {plain, copied, "current", leave},
		"an earlier source's":    {fresh, others, "was copied", reportNameTaken},
		"a foreign object":       {fresh, foreign, "", reportNameTaken},
		"a lost copy":            {fresh, "", "was copied, refused", reportLost},
		"a missing source":       {"", others, "", reportLeftOver},

		"deleted":                      {deleted, copied, "current", deleteAndRelease},
		"deleted, and to be kept":      {deleted, copied, "current, keep", release},
		"deleted without a copy":       {deleted, "", "was copied", release},
		"the copy is another source's": {deleted, others, "", release},
		"held by the team":             {held, copied, "current", leave},
		"held by the collector":        {"DELETED, finalizers: [OURS, orphan]", copied, "current", leave},
		"held, and never copied":       {held, "", "", doNothing},
		"deleted before the finalizer": {"DELETED, finalizers: [team.test/keep]", copied, "current", doNothing},
	})
}

func TestAnOperatorsCopyIsMadeOnceAndDeletedOnlyAsItsSourceIs(t *testing.T) {
	const orphaning, foreground = "DELETED, finalizers: [OURS, orphan]", "DELETED, finalizers: [OURS, foregroundDeletion]"
	check(t, withOperator, map[string]row{
		"a new source":                {plain, "", "", addFinalizer},
		"with the finalizer":          {fresh, "", "", create},
		"made from another's YAML":    {fresh + ", annotations: {COPIED: other/h}", "", "", create},
		"a new copy":                  {fresh, copied, "", recordCopy},
		"a recorded copy":             {fresh + recorded, copied, "", update},
		"a refused change":            {fresh + recorded, copied, "refused, withdrawn", refuse},
		"a foreign object":            {fresh, foreign, "", reportNameTaken},
		"an operator's object":        {fresh, operators, "", reportNameTaken},
		"a left-over copy":            {fresh, others, "", update},
		"one that is going":           {fresh, others + ", DELETED", "", awaitEarlier},
		"a lost copy":                 {fresh + recorded, "", "", reportLost},
		"a lost copy of format v2":    {fresh, "", "was copied", reportLost},
		"the admin has put it back":   {fresh + ", annotations: {COPIED: s/lost}", copied, "", recordCopy},
		"a later source has taken it": {fresh + recorded, others, "", update},
		"a later source has another":  {fresh + ", annotations: {COPIED: s/lost}", others, "", reportLost},
		"a missing source":            {"", others, "", reportLeftOver},
		"an operator's, alone":        {"", operators, "", doNothing},

		"deleted":                      {deleted, copied, "", deleteCopy},
		"deleted before the finalizer": {"DELETED, finalizers: [team.test/keep]", copied, "", doNothing},
		"held by the team":             {held + recorded, copied, "", update},
		"held, and never copied":       {held, "", "", doNothing},
		"held, and lost":               {held + recorded, "", "", reportLost},
		"asking to keep its data":      {deleted, copied, "keep", refuseDeletion},
		"the operator is at work":      {deleted, copied + ", DELETED", "", awaitOperator},
		"the copy has gone":            {deleted, "", "", cleanUpAndRelease},
		"the copy is another source's": {deleted, others, "", release},
		"the object is foreign":        {deleted, "annotations: {SOURCE: s}", "", release},

		"orphaning":                 {orphaning, copied, "", recordPropagation},
		"orphaning, while held":     {"DELETED, finalizers: [OURS, orphan, team.test/keep]", copied, "", recordPropagation},
		"orphaning, recorded":       {orphaning + ", annotations: {POLICY: Orphan}", copied, "", deleteCopy},
		"orphaned":                  {deleted + ", annotations: {POLICY: Orphan}", "", "", release},
		"in the foreground":         {foreground, copied, "", recordPropagation},
		"foreground, and orphaning": {orphaning + ", annotations: {POLICY: Foreground}", copied, "", recordPropagation},
		"orphaning, and foreground": {foreground + ", annotations: {POLICY: Orphan}", "", "", release},
	})
}

func TestInNoStateIsDataDeletedUnaskedOrALostCopyMadeAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := state{
			class: rapid.SampledFrom([]class{withData, withOperator}).Draw(t, "class"),
			owner: rapid.SampledFrom([]owner{nobody, stranger, earlierSource, thisSource}).Draw(t, "owner"),
		}
		for _, flag := range []*bool{
			&s.hasSource, &s.isDeleted, &s.hasFinalizer, &s.isHeld, &s.isOperators, &s.isHostDeleted, &s.isRecorded, &s.isLost,
			&s.isWanted, &s.isCurrent, &s.isRefused, &s.isWithdrawn, &s.mustKeep,
		} {
			*flag = rapid.Bool().Draw(t, "flag")
		}
		isAsked := s.hasSource && s.isDeleted && s.hasFinalizer && !s.isHeld && !s.mustKeep && s.owner == thisSource
		next := decide(s)
		deletes := next == deleteCopy || next == deleteAndRelease
		if next == remove || next == removeOrphan || deletes && !isAsked || next == create && (s.isLost || !s.hasFinalizer) {
			t.Fatalf("%+v: %s", s, next)
		}
	})
}
