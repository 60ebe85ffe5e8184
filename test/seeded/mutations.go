package seeded

import (
	"math/rand/v2"
	"strings"
	"testing"
)

const mutationsPerExample = 300

// Corpus gives a fuzz target the examples, and always the same mutations of them. So every `go test` is a
// short run of it, and `make fuzz` goes on from there.
func Corpus(f *testing.F, examples ...string) {
	random := rand.New(rand.NewPCG(1, 1))
	splices := append([]string{
		"", "/", "..", "%2F", "%2e%2e", "-", "--", ".", "\n", "\r\n", "---\n", ": ", "{", "[", "&", "*a", "\x00", "é",
		strings.Repeat("a", 64),
	}, examples...)
	for _, example := range examples {
		f.Add(example)
		for range mutationsPerExample {
			mutant := example
			for range 1 + random.IntN(3) {
				start := random.IntN(len(mutant) + 1)
				mutant = mutant[:start] + splices[random.IntN(len(splices))] + mutant[min(start+random.IntN(4), len(mutant)):]
			}
			f.Add(mutant)
		}
	}
}
