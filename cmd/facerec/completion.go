package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "completion",
		Usage:     "print a completion script for bash, zsh or fish",
		ArgsUsage: "SHELL",
		Description: `Examples:
   source <(facerec completion bash)
   facerec completion zsh > ~/.zfunc/_facerec
   facerec completion fish > ~/.config/fish/completions/facerec.fish`,
		Action: runCompletion,
	})
}

// The scripts are static. The cli package's own completion runs the command with a special flag and
// exits 0, which verify must never do.
const (
	bashCompletion = `_facerec() {
  local word=${COMP_WORDS[COMP_CWORD]} commands= flags=
  case "${COMP_WORDS[*]:1:COMP_CWORD-1} " in
%s  esac
  if [[ $word == -* ]]; then commands=$flags; fi
  COMPREPLY=($(compgen -W "$commands" -- "$word"))
}
complete -o default -F _facerec facerec
`
	zshCompletion = `#compdef facerec
_facerec() {
  local commands= flags=
  case "${words[2,CURRENT-1]} " in
%s  esac
  if [[ $PREFIX == -* ]]; then commands=$flags; fi
  if [[ -n $commands ]]; then compadd -- ${=commands}; else _files; fi
}
if [[ $funcstack[1] == _facerec ]]; then _facerec "$@"; else compdef _facerec facerec; fi
`
)

func runCompletion(c *cli.Context) error {
	var script string
	var err error
	switch cases := completionCases("", c.App.Commands, c.App.Flags); c.Args().First() {
	case "bash":
		script = fmt.Sprintf(bashCompletion, cases)
	case "zsh":
		script = fmt.Sprintf(zshCompletion, cases)
	case "fish":
		script, err = fishCompletion(c)
	default:
		err = usagef(c, "completion needs a shell: bash, zsh or fish")
	}
	if err == nil {
		_, err = fmt.Print(script)
	}
	return err
}

// completionCases writes a shell case for each command, the most specific first.
func completionCases(prefix string, list []*cli.Command, flags []cli.Flag) string {
	var cases strings.Builder
	for _, c := range list {
		cases.WriteString(completionCases(prefix+c.Name+" ", c.Subcommands, c.Flags))
	}
	var options []string
	for _, flag := range flags {
		options = append(options, "--"+flag.Names()[0])
	}
	fmt.Fprintf(&cases, "    %q*) commands=%q flags=%q ;;\n", prefix, strings.Join(names(list), " "), strings.Join(options, " "))
	return cases.String()
}
