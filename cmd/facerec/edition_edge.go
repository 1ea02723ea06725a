//go:build edge

package main

const edition = " (edge)"

// leftOut are the commands that only the full binary has.
var leftOut = []string{"train", "eval", "import", "pull", "methods"}
