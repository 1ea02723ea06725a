package store

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Limits on a person's text, in characters.
const (
	MaxName = 256
	MaxNote = 4096
)

// reserved are the labels of results that name nobody.
var reserved = []string{"unknown", "no-face", "spoof", "error"}

// CleanName returns name as a gallery spells it, trimmed and in Unicode's composed form, or says why
// nobody can be enrolled under it.
func CleanName(name string) (string, error) {
	if !utf8.ValidString(name) {
		return "", failure(ErrInvalid, "spell the name in UTF-8", "the name %.80q is not valid UTF-8", name)
	}
	name = norm.NFC.String(strings.TrimSpace(strings.TrimPrefix(name, "\ufeff")))
	switch key := NameKey(name); {
	case strings.ContainsFunc(name, steersDisplay):
		return "", failure(ErrInvalid, "leave out tabs, line breaks and escape codes", "the name %.80q holds a control character", name)
	case key == "":
		return "", failure(ErrInvalid, "give the person a name", "the name is empty")
	case utf8.RuneCountInString(name) > MaxName:
		return "", failure(ErrInvalid, "shorten it, and put the rest in the note", "the name %.40q... is longer than %d characters", name, MaxName)
	case slices.Contains(reserved, key):
		return "", failure(ErrInvalid, "choose another name: "+strings.Join(reserved, ", ")+" stand for results that name nobody",
			"%q is a reserved label", name)
	}
	return name, nil
}

// steersDisplay reports whether r breaks a line, drives a terminal, or reverses the text after it.
func steersDisplay(r rune) bool {
	return unicode.IsControl(r) || r >= '\u2028' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// NameKey is equal for names that mean one person: those that differ only by case, Unicode form,
// spacing or invisible characters.
func NameKey(name string) string {
	if isPlain(name) {
		return strings.ToLower(name)
	}
	visible := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, name)
	folded := norm.NFKC.String(foldCase(norm.NFKD.String(visible)))
	return strings.Join(strings.Fields(folded), " ")
}

// foldCase is Unicode's full case folding, for text in NFKD, where only ß folds to several letters.
// Package cases would bring its tables of languages into the edge binary.
func foldCase(text string) string {
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		if unicode.SimpleFold(r) == r { // such as the dotless ı, whose capital is also that of i
			return r
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, text), "ß", "ss")
}

// isPlain reports whether name is printable ASCII, with single spaces between its words only.
func isPlain(name string) bool {
	previous := byte(' ')
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == ' ' && previous == ' ' {
			return false
		}
		previous = c
	}
	return previous != ' '
}
