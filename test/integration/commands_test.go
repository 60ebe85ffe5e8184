package integration

import (
	"path/filepath"
	"strings"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

const nestling = "../../bin/nestling"

func (c cluster) run(input, program string, args ...string) (string, error) {
	return c.view().Run(input, program, args...)
}

func (c cluster) output(input, program string, args ...string) string {
	c.t.Helper()
	printed, err := c.run(input, program, args...)
	c.Expect(err).NotTo(gomega.HaveOccurred(), "%s %s", filepath.Base(program), args)
	return printed
}

func (c cluster) kubectl(args ...string) string {
	c.t.Helper()
	return c.view().Kubectl(c.t, args...)
}

func (c cluster) nestling(args ...string) string {
	c.t.Helper()
	return c.view().Nestling(c.t, args...)
}

func (c cluster) try(args ...string) error {
	_, err := c.view().Try(args...)
	return err
}

func (c cluster) tryNestling(args ...string) error {
	_, err := c.view().TryNestling(args...)
	return err
}

// submit is kubectl apply, for when its flags or its warnings matter.
func (c cluster) submit(manifest string, flags ...string) error {
	_, err := c.view().TryApply(manifest, flags...)
	return err
}

func (c cluster) awaitOutput(want string, args ...string) {
	c.t.Helper()
	c.view().AwaitOutput(c.t, want, args...)
}

func (c cluster) awaitOutputContaining(want string, args ...string) {
	c.t.Helper()
	c.view().AwaitOutputContaining(c.t, want, args...)
}

// canI returns kubectl's answer to a question such as "list pods -A".
func (c cluster) canI(user, question string) string {
	answer, _ := c.run("", host.Kubectl, append([]string{"auth", "can-i", "--as", user}, strings.Fields(question)...)...)
	return answer
}

func hold(wants ...string) types.GomegaMatcher {
	var all []types.GomegaMatcher
	for _, want := range wants {
		all = append(all, gomega.ContainSubstring(want))
	}
	return gomega.SatisfyAll(all...)
}

func failWith(wants ...string) types.GomegaMatcher { return gomega.MatchError(hold(wants...)) }
