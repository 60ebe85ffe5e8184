package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

const nestling = "../../bin/nestling"

// run runs kubectl or nestling in this namespace. Its error holds all that the program printed, and none of its arguments.
func (c cluster) run(input, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(c.t.Context(), program, append([]string{"--namespace", c.namespace}, args...)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig, "KUBECACHEDIR="+filepath.SplitList(c.kubeconfig)[0]+".cache")
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s%s", err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

func (c cluster) output(input, program string, args ...string) string {
	c.t.Helper()
	printed, err := c.run(input, program, args...)
	c.Expect(err).NotTo(gomega.HaveOccurred(), "%s %s", filepath.Base(program), args)
	return printed
}

func (c cluster) kubectl(args ...string) string {
	c.t.Helper()
	return c.output("", host.Kubectl, args...)
}

func (c cluster) nestling(args ...string) string {
	c.t.Helper()
	return c.output("", nestling, args...)
}

func (c cluster) try(args ...string) error {
	_, err := c.run("", host.Kubectl, args...)
	return err
}

func (c cluster) tryNestling(args ...string) error {
	_, err := c.run("", nestling, args...)
	return err
}

// submit is kubectl apply, for when its flags or its warnings matter.
func (c cluster) submit(manifest string, flags ...string) error {
	_, err := c.run(strings.ReplaceAll(manifest, "\t", ""), host.Kubectl, append([]string{"apply", "-f", "-"}, flags...)...)
	return err
}

// awaitOutput repeats a kubectl command until it prints exactly want.
func (c cluster) awaitOutput(want string, args ...string) {
	c.t.Helper()
	c.eventuallyOutput(args).Should(gomega.Equal(want), "kubectl %s", args)
}

// awaitOutputContaining is for a part of a longer text, such as a list of events.
func (c cluster) awaitOutputContaining(want string, args ...string) {
	c.t.Helper()
	c.eventuallyOutput(args).Should(hold(want), "kubectl %s", args)
}

// eventuallyOutput polls slowly, because each start of kubectl takes the CPU from what is being waited for.
func (c cluster) eventuallyOutput(args []string) gomega.AsyncAssertion {
	return c.Eventually(func() (string, error) { return c.run("", host.Kubectl, args...) }).WithPolling(time.Second)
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

// squeezed takes the padding out of a table.
func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }
