//go:build edge

package main

import "github.com/urfave/cli/v2"

const edition = " (edge)"

// leftOut are the commands that only the full binary has.
var leftOut = []string{"train", "eval", "import", "pull", "methods"}

// The cli package writes fish's script from a template, which the edge binary must not link: see dispatch.
func fishCompletion(c *cli.Context) (string, error) {
	return "", usagef(c, "the edge binary has no completion for fish; the full binary prints it")
}
