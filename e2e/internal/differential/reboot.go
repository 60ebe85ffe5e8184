package differential

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// rebootStep is a comment to the shell.
const rebootStep = "# Reboot the host's node, and put the tenant to sleep meanwhile."

// WithReboot returns the start of a seed's sequence, with a reboot before its last few steps.
func WithReboot(seed uint64) Sequence {
	const stepsAfter = 3
	steps := Generate(seed)
	// A sleep ends such a pod, as docs/compatibility.md says, and every later step would differ.
	for i := range steps {
		steps[i] = strings.ReplaceAll(steps[i], "restartPolicy: OnFailure", "restartPolicy: Never")
	}
	at := 3 + rand.New(rand.NewPCG(seed, 1)).IntN(sequenceLength-2*stepsAfter)
	return slices.Insert(steps[:at+stepsAfter], at, rebootStep)
}
