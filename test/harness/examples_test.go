package harness

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheContributorsCommandsExist(t *testing.T) {
	run := func(line string) string {
		command := exec.CommandContext(t.Context(), "sh", "-ec", line)
		command.Dir, command.Env = moduleDir(t), append(os.Environ(), "MAKEFLAGS=")
		printed, err := Output(command)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		return printed
	}
	help := "  " + run("make help")
	for line := range strings.Lines(strings.Join(Examples(t, "contributing.md", "sh"), "")) {
		// Running them in full would run this test inside itself.
		run(strings.TrimSpace(line) + " --dry-run")
		if target := strings.Fields(line)[1]; !strings.Contains(help, "  "+target+" ") {
			t.Errorf("make help lacks %s", target)
		}
	}
}
