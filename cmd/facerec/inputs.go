package main

import (
	"errors"
	"io"
	"iter"
	"os"
	"strconv"

	"golang.org/x/term"

	"facerec/internal/hint"
	"facerec/internal/pipe"
	"facerec/preprocess"
)

// picture is an input that is not yet decoded.
type picture struct {
	source  string
	encoded preprocess.Encoded
	err     error
}

// decode returns a frame that is valid until the picture's encoded form is released.
func (p picture) decode() (*preprocess.Frame, error) {
	if p.err != nil {
		return nil, p.err
	}
	return p.encoded.Decode()
}

// orStdin returns the INPUT arguments, or "-" where there are none.
func orStdin(args []string) []string {
	if len(args) > 0 {
		return args
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		notef("facerec: reading stdin; name files or folders, or pipe them in")
	}
	return []string{"-"}
}

func numbered(source string, index int) string { return source + ":" + strconv.Itoa(index) }

// pictures yields those of each INPUT: a file, a folder, or "-". Each input yields at least once.
func pictures(inputs []string) iter.Seq[picture] {
	return func(yield func(picture) bool) {
		for _, input := range orStdin(inputs) {
			each, source, empty := picturesAt(input), input, true
			if input == "-" {
				each, source = picturesOnStdin, numbered("stdin", 0)
			}
			for p := range each {
				if empty = false; !yield(p) {
					return
				}
			}
			if empty && !yield(picture{source: source, err: hint.Errorf("facerec reads JPEG, PNG, PNM, GIF, BMP, TIFF and WebP", "there is no picture")}) {
				return
			}
		}
	}
}

func picturesOnStdin(yield func(picture) bool) {
	pipe.Widen(os.Stdin, 1<<20)
	stream := preprocess.NewStream(os.Stdin, preprocess.StreamOptions{})
	for index := 0; ; index++ {
		encoded, err := stream.Next()
		if errors.Is(err, io.EOF) || !yield(picture{numbered("stdin", index), encoded, err}) || err != nil {
			return
		}
	}
}

func picturesAt(root string) iter.Seq[picture] {
	paths := preprocess.Walk(root)
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		paths = func(yield func(string, error) bool) { yield(root, nil) }
	}
	return func(yield func(picture) bool) {
		for path, err := range paths {
			if err != nil {
				if !yield(picture{source: path, err: err}) {
					return
				}
				continue
			}
			for index, encoded := range preprocess.ReadFile(path) {
				source := path
				if index != preprocess.Still {
					source = numbered(path, index)
				}
				if !yield(picture{source: source, encoded: encoded}) {
					return
				}
			}
		}
	}
}
