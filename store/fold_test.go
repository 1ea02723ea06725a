package store

import (
	"testing"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func TestFoldingAgreesWithUnicodeOnEveryCharacter(t *testing.T) {
	const lastCased = 0x1ffff
	for r, fold := rune(0), cases.Fold(); r <= lastCased; r++ {
		text := norm.NFKD.String(string(r))
		want := fold.String(text)
		if unicode.Is(unicode.Cherokee, r) {
			want = string(unicode.ToLower(r)) // Unicode folds this one script to capitals, which joins the same letters.
		}
		if got := foldCase(text); got != want {
			t.Errorf("%U folds to %+q, want %+q", r, got, want)
		}
	}
}
