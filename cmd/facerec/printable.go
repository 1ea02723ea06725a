package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unprintable reports whether a character could break a line or a column, or steer a terminal.
func unprintable(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' ||
		r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069' // these reverse the text that follows
}

// printable spells out tabs, newlines, escape codes and invalid bytes in users' text, as \t, \n and \x1b.
func printable(text string) string {
	return replaceUnprintable(text, func(character string) string {
		quoted := strconv.QuoteToASCII(character)
		return quoted[1 : len(quoted)-1]
	})
}

func replaceUnprintable(text string, spell func(character string) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unprintable(r) || r == utf8.RuneError && size == 1 {
			safe.WriteString(spell(text[:size]))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// jsonLine encodes a value on one line that is safe for a terminal, with its newline.
func jsonLine(value any) (string, error) {
	data, err := json.Marshal(value)
	return replaceUnprintable(string(data), func(character string) string {
		return fmt.Sprintf(`\u%04x`, []rune(character)[0])
	}) + "\n", err
}
