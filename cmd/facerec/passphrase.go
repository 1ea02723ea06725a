package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"facerec/internal/hint"
)

const passphraseVariable = "FACEREC_PASSPHRASE"

func passphraseFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "passphrase-file", TakesFile: true,
		Usage: "take the passphrase from the first line of `FILE`", DefaultText: "$" + passphraseVariable + ", or ask",
	}
}

// passphrase comes from a file, the environment or the terminal, and never from an argument, which
// other users could see.
func passphrase(c *cli.Context, isNew bool) (secret string, err error) {
	if path := c.String("passphrase-file"); path != "" {
		secret, err = firstLine(path)
	} else if secret = os.Getenv(passphraseVariable); secret == "" {
		secret, err = askPassphrase(isNew)
	}
	if err == nil && secret == "" {
		err = hint.Errorf("give one of several words", "the passphrase is empty")
	}
	return norm.NFC.String(secret), err
}

// firstLine reads a secret from a file, however an editor saved it.
func firstLine(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 64<<10), unicode.BOMOverride(transform.Nop)))
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		text = text[:end]
	}
	return string(text), err
}

func askPassphrase(isNew bool) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		advice := "set " + passphraseVariable + ", or pass --passphrase-file"
		if isNew {
			advice += "; --plain exports without encryption"
		}
		return "", hint.Errorf(advice, "a passphrase is needed, and there is no terminal to ask for it")
	}
	defer terminal.Close()
	// In raw mode Ctrl-C ends the prompt and not the program, so the terminal gets its echo back.
	state, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(terminal.Fd()), state) }()
	prompt := term.NewTerminal(terminal, "")
	secret, err := prompt.ReadPassword("Passphrase: ")
	again := secret
	if err == nil && isNew && secret != "" {
		again, err = prompt.ReadPassword("Once more: ")
	}
	if err != nil {
		return "", fmt.Errorf("no passphrase was given: %w", err)
	}
	if again != secret {
		return "", hint.Errorf("run it again", "the two passphrases differ")
	}
	return secret, nil
}
