//go:build edge

package main

import (
	"fmt"
	"os"

	"golang.org/x/image/font"
	"golang.org/x/image/font/inconsolata"
)

// The edge binary does without the libraries for progress bars and outline fonts, for their size.

type tally struct {
	name  string
	total int
}

func newMeter(name string, total int) meter { return tally{name, total} }

func (t tally) Set(done int) error {
	_, err := fmt.Fprintf(os.Stderr, "\r%s %d of %d", t.name, done, t.total)
	return err
}

func (tally) Clear() error {
	_, err := os.Stderr.WriteString("\r\x1b[K")
	return err
}

func labelFont(int) (font.Face, error) { return inconsolata.Bold8x16, nil }
