//go:build !edge

package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/train"
	"facerec/train/fit"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "methods",
		Category: groupModels,
		Usage:    "list the presets, and the steps that a pipeline can have",
		Description: `A pipeline is steps separated by commas, ending with a classifier.

Example:
   facerec train people/ --pipeline median:3,equalize,wavelet:2,2dpca:20,dbn:1000:500 -o dbn.model`,
		Action: runMethods,
	})
}

func runMethods(*cli.Context) error {
	var text strings.Builder
	text.WriteString("PRESETS\n")
	for _, p := range train.Presets() {
		fmt.Fprintf(&text, "  %s: %s\n      pictures: %s\n", p.Name, p.Summary, p.Pictures)
		if p.Tables != "" {
			fmt.Fprintf(&text, "      tables:   %s\n", p.Tables)
		}
	}
	for role, title := range []string{fit.Fitted: "FITTED STEPS", fit.Fixed: "FIXED STEPS", fit.Classifier: "CLASSIFIERS"} {
		fmt.Fprintf(&text, "\n%s\n", title)
		for _, m := range train.Methods() {
			if m.Role == fit.Role(role) {
				fmt.Fprintf(&text, "  %s\n      %s\n", m.Usage, m.Summary)
			}
		}
	}
	text.WriteString("\nThe word embed marks the output that a gallery stores.\n")
	_, err := fmt.Print(text.String())
	return err
}
