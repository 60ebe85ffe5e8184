package differential

import (
	"regexp"
	"slices"
)

// difference is one that has to stay, because removing it would break isolation.
type difference struct {
	// documented is a part of its row in docs/compatibility.md.
	documented string
	// facts matches what is not compared, in a sequence whose script matches after.
	facts, after *regexp.Regexp
}

var allowed = []difference{{
	documented: "image changes while it waits for a volume",
	facts:      regexp.MustCompile(`^pod/[ab] (container app: .*, restarts: |own starts=)`),
	after:      regexp.MustCompile(`(?s)kubectl set image.*kind: (ConfigMap|Secret),`),
}, {
	documented: "Its time counts against `activeDeadlineSeconds`",
	facts:      regexp.MustCompile(`^pod/[ab] (condition Initialized|container init|container app):`),
	after:      regexp.MustCompile(`(?s)activeDeadlineSeconds.*"schedulingGates": null`),
}, {
	documented: "an empty `emptyDir`",
	facts:      regexp.MustCompile(`^pod/\w+ own starts=`),
	after:      regexp.MustCompile(rebootStep),
}, {
	documented: "reasons and exit codes of its own",
	facts:      regexp.MustCompile(`^pod/\w+ (container \w+: (ended|waiting) |phase: Failed|condition (DisruptionTarget|\w*Ready: False))`),
	after:      regexp.MustCompile(rebootStep),
}}

// compare returns the facts that only one side has, apart from those that may differ.
func compare(host, tenant []string, steps Sequence) (differences []string) {
	mayDiffer := func(fact string) bool {
		return slices.ContainsFunc(allowed, func(d difference) bool {
			return d.facts.MatchString(fact) && d.after.MatchString(steps.Script())
		})
	}
	onlyIn := func(side string, own, other []string) {
		other = slices.Clone(other)
		for _, fact := range own {
			if index := slices.Index(other, fact); index >= 0 {
				other = slices.Delete(other, index, index+1)
			} else if !mayDiffer(fact) {
				differences = append(differences, side+fact)
			}
		}
	}
	onlyIn("host:   ", host, tenant)
	onlyIn("tenant: ", tenant, host)
	return differences
}
