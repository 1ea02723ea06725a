package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
)

// printHelp prints a command's usage, then its commands and flags under their categories.
func printHelp(command *cli.Command) error {
	usage := "[FLAGS] " + command.ArgsUsage
	if len(command.Subcommands) > 0 {
		usage = "COMMAND [FLAGS] [ARGUMENTS]"
	}
	text := fmt.Sprintf("%s: %s\n\nUsage:\n   %[1]s %[3]s\n", command.HelpName, command.Usage, strings.TrimSpace(usage))
	if command.Description != "" {
		text += "\n" + command.Description + "\n"
	}
	commandLines, flagLines := map[string]string{}, map[string]string{}
	for _, c := range command.VisibleCommands() {
		commandLines[c.Category] += fmt.Sprintf("   %s\t%s\n", strings.Join(c.Names(), ", "), c.Usage)
	}
	for _, f := range command.VisibleFlags() {
		flagLines[strings.TrimSuffix(f.(cli.CategorizableFlag).GetCategory(), ":")] += fmt.Sprintf("   %s\n", f)
	}
	const gap = 2
	out := tabwriter.NewWriter(os.Stdout, 0, 0, gap, ' ', 0)
	if _, err := fmt.Fprint(out, text, helpSections(commandLines, "Commands"), helpSections(flagLines, "Flags")); err != nil {
		return err
	}
	return out.Flush()
}

func helpSections(lines map[string]string, plainTitle string) (text string) {
	for _, category := range slices.Sorted(maps.Keys(lines)) {
		text += "\n" + cmp.Or(category, plainTitle) + ":\n" + lines[category]
	}
	return text
}
