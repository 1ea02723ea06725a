// Facerec recognises faces and textures. Run `facerec help` for its commands.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/internal/hint"
	"facerec/internal/kiosk/private"
)

// version is set when a release is built.
var version string

// commands holds what each command's file adds in its init function.
var commands []*cli.Command

// The sections of the help, in the order in which they sort.
const (
	groupDoor   = "Doors"
	groupModels = "Models"
	groupPeople = "Recognition"
)

// exitCode ends the program with nothing more to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	exitFailed   exitCode = 1
	exitUsage    exitCode = 2
	exitMismatch exitCode = 3
)

type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

// usagef reports a wrong command line.
func usagef(c *cli.Context, format string, args ...any) error {
	return usageError{hint.Errorf("see `"+c.Command.HelpName+" --help`", format, args...)}
}

func main() {
	private.HideArguments()
	app := newApp()
	args, err := flagsFirst(app.Commands, os.Args)
	if err == nil {
		err = dispatch(app, args)
	}
	if err == nil && asksVerifyForHelp(args) {
		err = exitUsage
	}
	if code, silent := errors.AsType[exitCode](err); silent {
		os.Exit(int(code))
	}
	if err != nil {
		warn(err)
		if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
			os.Exit(int(exitUsage))
		}
		os.Exit(int(exitFailed))
	}
}

// asksVerifyForHelp guards `facerec verify "$badge" && open-door` against a badge that reads "-h".
func asksVerifyForHelp(args []string) bool {
	return len(args) > 1 && args[1] == "verify" && !ranAction
}

// ranAction is false where the command line only led to help or the version.
var ranAction bool

func newApp() *cli.App {
	slices.SortFunc(commands, func(a, b *cli.Command) int { return strings.Compare(a.Name, b.Name) })
	app := &cli.App{
		Name:     "facerec",
		HelpName: "facerec",
		Usage:    "face and texture recognition in one small program",
		Version:  buildVersion(),
		Description: `Guard a door:
   facerec pull
   facerec enroll ada ada1.jpg ada2.jpg ada3.jpg
   facerec identify visitor.jpg

Or train on your own folder, which has a subfolder for each class:
   facerec train photos/ --preset texture -o my.model
   cat *.png | facerec classify -m my.model`,
		Commands: commands,
		Flags:    []cli.Flag{cli.HelpFlag, cli.VersionFlag},
	}
	prepare(commands)
	return app
}

// prepare gives every command what they all share.
func prepare(list []*cli.Command) {
	for _, command := range list {
		command.Flags = append(command.Flags, cli.HelpFlag)
		prepare(command.Subcommands)
		action := command.Action
		if action == nil {
			command.Action = func(c *cli.Context) error {
				return usagef(c, "%s needs one of: %s", command.Name, strings.Join(names(command.Subcommands), ", "))
			}
			continue
		}
		command.Flags = append(command.Flags, &cli.IntFlag{Name: "threads", Usage: "use at most `N` cores", DefaultText: "all"})
		command.Action = func(c *cli.Context) error {
			ranAction = true
			if threads := c.Int("threads"); threads > 0 {
				runtime.GOMAXPROCS(min(threads, 256))
			} else if c.IsSet("threads") {
				return usagef(c, "--threads must be at least 1")
			}
			return action(c)
		}
	}
}

func buildVersion() string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		built = strings.Trim(info.Main.Version, "()")
	}
	return cmp.Or(version, built, "devel") + edition
}
