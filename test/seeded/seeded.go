// Package seeded fixes the seed of property tests, so that they never fail by chance. A test imports it
// for that effect; -rapid.seed and -rapid.checks still explore further.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // It defines the flags.
)

func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
