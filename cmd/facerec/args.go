package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/internal/hint"
)

// flagsFirst rewrites a command line as PROGRAM COMMAND FLAGS -- ARGUMENTS, since the cli package
// stops reading flags at the first argument.
func flagsFirst(available []*cli.Command, args []string) ([]string, error) {
	path, rest := slices.Clone(args[:1]), args[1:]
	var flags, arguments []string
	scope := available
	for len(rest) > 0 {
		arg := rest[0]
		rest = rest[1:]
		switch {
		case arg == "--":
			arguments, rest = append(arguments, rest...), nil
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			if !takesValue(scope, strings.TrimLeft(arg, "-")) {
				continue
			}
			if len(rest) == 0 {
				return nil, usageError{hint.Errorf("see `facerec help`", "%s needs a value", arg)}
			}
			flags, rest = append(flags, rest[0]), rest[1:]
		case len(path) == 1 && arg == "help":
			flags = append(flags, "--help")
		case len(available) == 0:
			arguments = append(arguments, arg)
		default:
			i := slices.IndexFunc(available, func(c *cli.Command) bool { return c.HasName(arg) })
			if i < 0 {
				return nil, unknownCommand(arg, available)
			}
			path, scope, available = append(path, arg), available[i:i+1], available[i].Subcommands
		}
	}
	if len(arguments) > 0 && len(available) > 0 {
		return nil, usageError{hint.Errorf("see `facerec help`", "the command must come before --")}
	}
	if len(arguments) == 0 || slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		return append(path, flags...), nil
	}
	return slices.Concat(path, flags, []string{"--"}, arguments), nil
}

// takesValue reports whether any of the commands, or of theirs, has such a flag.
func takesValue(list []*cli.Command, name string) bool {
	return slices.ContainsFunc(list, func(c *cli.Command) bool {
		return takesValue(c.Subcommands, name) || slices.ContainsFunc(c.Flags, func(flag cli.Flag) bool {
			documented, ok := flag.(cli.DocGenerationFlag)
			return ok && documented.TakesValue() && slices.Contains(flag.Names(), name)
		})
	})
}

func unknownCommand(name string, available []*cli.Command) error {
	if slices.Contains(leftOut, name) {
		return usageError{hint.Errorf("run it with the full binary, and copy the model here", "the edge binary has no %s command", name)}
	}
	return usageError{hint.Errorf("the commands are "+strings.Join(names(available), ", "), "there is no command %q", name)}
}

func names(list []*cli.Command) []string {
	var visible []string
	for _, c := range list {
		if !c.Hidden {
			visible = append(visible, c.Name)
		}
	}
	return visible
}

// repeated collects a flag's values. The cli package's own kind would split a pipeline or a name at its commas.
type repeated []string

func (r *repeated) Set(value string) error {
	*r = append(*r, value)
	return nil
}

func (r *repeated) String() string { return strings.Join(*r, " ") }

func noArguments(c *cli.Context) error {
	if c.NArg() > 0 {
		return usagef(c, "%s takes no arguments", c.Command.Name)
	}
	return nil
}
