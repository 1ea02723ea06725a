package main

import (
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"
)

// dispatch runs a command line from flagsFirst. It stands in for App.Run, whose help templates call
// methods by name: the linker then keeps every method of every package, a fifth of the edge binary.
func dispatch(app *cli.App, args []string) error {
	command := &cli.Command{HelpName: app.HelpName, Usage: app.Usage, Description: app.Description, Flags: app.Flags, Subcommands: app.Commands}
	for args = args[1:]; len(args) > 0; args = args[1:] {
		i := slices.IndexFunc(command.Subcommands, func(c *cli.Command) bool { return c.HasName(args[0]) })
		if i < 0 {
			break
		}
		command.Subcommands[i].HelpName = command.HelpName + " " + command.Subcommands[i].Name
		command = command.Subcommands[i]
	}
	set := flag.NewFlagSet(command.HelpName, flag.ContinueOnError)
	c := cli.NewContext(app, set, nil)
	c.Command = command
	if err := parseFlags(set, command.Flags, args); err != nil {
		return usagef(c, "%w", err)
	}
	switch {
	case command.Action == nil && c.Bool("version"):
		_, err := fmt.Println(app.Name, "version", app.Version)
		return err
	case command.Action == nil, c.Bool("help"):
		return printHelp(command)
	}
	for _, f := range command.Flags {
		if checked, ok := f.(cli.ActionableFlag); ok && c.IsSet(f.Names()[0]) {
			if err := checked.RunAction(c); err != nil {
				return err
			}
		}
	}
	return command.Action(c)
}

func parseFlags(set *flag.FlagSet, flags []cli.Flag, args []string) error {
	set.SetOutput(io.Discard)
	for _, f := range flags {
		if err := f.Apply(set); err != nil {
			return err
		}
		for _, alias := range f.Names()[1:] {
			set.Lookup(alias).Value = set.Lookup(f.Names()[0]).Value
		}
	}
	return set.Parse(args)
}
