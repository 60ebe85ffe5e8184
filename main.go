// Nestling is a Cluster API provider whose clusters are pods in a host cluster. This one program is its
// manager, its vn-agent and its command line.
package main

import (
	"os"

	"nestling.example/nestling/cli"
)

func main() { os.Exit(cli.Main()) }
