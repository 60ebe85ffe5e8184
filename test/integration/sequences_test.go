package integration

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onsi/gomega"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

var (
	sequences = flag.Int("sequences", 6, "how many random sequences to run")
	firstSeed = flag.Int("seed", 1, "the seed of the first")
)

const (
	stepsInSequence = 8
	// Of so many sequences, one has a real control plane, and backs it up and restores it. The others take far less time.
	oneIsReal = 6
	// Of so many, one also checks out a cluster, which takes a second real control plane. None of the default seeds does.
	oneChecksOut = 2 * oneIsReal
)

func TestNothingIsLostWhateverPeopleDo(t *testing.T) {
	t.Parallel()
	t.Cleanup(func() { t.Logf("%d of the manager's writes were failed", host.Faults.Made()) })
	for seed := *firstSeed; seed < *firstSeed+*sequences; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := &sequence{random: rand.New(rand.NewPCG(uint64(seed), 0)), policy: "Delete", replicas: 1}
			if seed%oneIsReal == 1 {
				s.beginReal(t, seed%oneChecksOut == oneIsReal+1)
			} else {
				s.nested = newHollowTenant(t, "", "")
				s.features = []feature{newPolicies(s), newOwnerEdits(s), newShares(s), newPools(s)}
			}
			s.run()
		})
	}
}

// sequence is a tenant, and what its owner has last declared of it.
type sequence struct {
	nested
	random   *rand.Rand
	policy   string
	replicas int
	paused   bool
	deleted  map[string]bool
	// lifecycle is that field of the NestedCluster, if it has one.
	lifecycle string
	features  []feature
	// These are for a real control plane: the fields that name its store, and a backup with the ConfigMap "note".
	store, backup string
}

// feature is one more thing that people change during a sequence.
type feature struct {
	// change does one random thing, and checks what is promised at any time.
	change func()
	// check is for what is promised of a tenant that is whole and awake again.
	check func()
}

func (s *sequence) beginReal(t *testing.T, checksOut bool) {
	home := newHome(t, "")
	s.store = "backup: {" + home.backupStore() + "}"
	s.nested = home.declare("", s.store).open()
	s.bindClaim("data", "")
	s.write("note")
	s.features = []feature{newPolicies(s), newOwnerEdits(s), newShares(s), newAddons(s), newCredentials(s), newPods(s)}
	if checksOut {
		// Its check comes first, since the others expect no second cluster in the namespace.
		s.features = append([]feature{newCheckout(s)}, s.features...)
	}
	s.backup = s.ask(controlplanev1.BackupAnnotation, "first")
}

func (s *sequence) run() {
	s.deleted = map[string]bool{}
	data := s.data()
	for range stepsInSequence {
		s.failAWrite()
		s.changeParts()
		for range 2 {
			s.features[s.random.IntN(len(s.features))].change()
		}
		s.home.Expect(s.data()).To(gomega.Equal(data))
	}
	s.pause(false)
	isWhole := s.random.IntN(4) > 0 || s.backup != ""
	if isWhole {
		s.replicas = 1
		s.put(infra)
		s.put(controlPlane)
		s.home.awaitCondition(controlPlane, "Available", "True/")
		s.home.awaitCondition(infra, "AgentAvailable", "True/")
		for _, feature := range s.features {
			feature.check()
		}
		s.home.Expect(s.data()).To(gomega.Equal(data))
	}
	if s.backup != "" {
		s.await("configmap/note", "{.metadata.name}", "note")
		s.await("persistentvolumeclaim/data", "{.status.phase}", "Bound")
		// The deletion must cope with a restore that is under way.
		s.request(controlplanev1.RestoreAnnotation, s.backup+"#")
	}
	s.failAWrite()
	if isWhole && s.backup == "" && s.random.IntN(2) == 0 {
		s.expire(data)
	} else {
		s.remove(capiCluster)
	}
	s.expectDeleted(s.policy, data)
}

// oneOf logs the name of a random action and does it.
func (s *sequence) oneOf(actions map[string]func()) {
	names := slices.Sorted(maps.Keys(actions))
	name := names[s.random.IntN(len(names))]
	s.home.t.Log(name)
	actions[name]()
}

func (s *sequence) failAWrite() {
	host.Faults.FailWrite(1+s.random.IntN(10), s.random.IntN(2) == 0, s.home.namespace, string(s.id))
}
