package fit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Args are the settings of a pipeline step, such as "1000:500:epochs=30" in "dbn:1000:500:epochs=30".
// Each read uses one up. The first fault is remembered, and Err also reports settings that nobody read.
type Args struct {
	plain []string
	named []string
	err   error
}

// NewArgs holds the parts of a step that follow its name.
func NewArgs(parts ...string) *Args {
	a := new(Args)
	for _, part := range parts {
		if strings.Contains(part, "=") {
			a.named = append(a.named, part)
		} else {
			a.plain = append(a.plain, part)
		}
	}
	return a
}

// Require records a fault unless ok.
func (a *Args) Require(ok bool, format string, args ...any) {
	if !ok && a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

// Err returns the first fault.
func (a *Args) Err() error {
	left := slices.Concat(a.plain, a.named)
	a.Require(len(left) == 0, "unexpected setting %q", strings.Join(left, ":"))
	return a.err
}

// More reports whether a setting without a name is left.
func (a *Args) More() bool { return len(a.plain) > 0 }

// Text returns the setting name=VALUE or, where name is "", the next setting without a name.
func (a *Args) Text(name string) (value string, given bool) {
	if name == "" {
		if !a.More() {
			return "", false
		}
		value, a.plain = a.plain[0], a.plain[1:]
		return value, true
	}
	for i, setting := range a.named {
		if value, given = strings.CutPrefix(setting, name+"="); given {
			a.named = slices.Delete(a.named, i, i+1)
			return value, true
		}
	}
	return "", false
}

// Float returns a number from lo to hi, or fallback where it is not given. Names work as in Text.
func (a *Args) Float(name string, fallback, lo, hi float64) float64 {
	text, given := a.Text(name)
	if !given {
		return fallback
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v >= lo && v <= hi) {
		a.Require(false, "%s is not a number from %g to %g", describe(name, text), lo, hi)
		return fallback
	}
	return v
}

// Int is Float for whole numbers.
func (a *Args) Int(name string, fallback, lo, hi int) int {
	text, given := a.Text(name)
	if !given {
		return fallback
	}
	v, err := strconv.Atoi(text)
	if err != nil || v < lo || v > hi {
		a.Require(false, "%s is not a whole number from %d to %d", describe(name, text), lo, hi)
		return fallback
	}
	return v
}

// Ints returns all remaining settings without a name, or fallback where there are none.
func (a *Args) Ints(fallback []int, lo, hi int) []int {
	if !a.More() {
		return fallback
	}
	var values []int
	for a.More() {
		values = append(values, a.Int("", lo, lo, hi))
	}
	return values
}

// Size returns a setting of the form WxH, or N for a square. It is 0 by 0 where not given.
func (a *Args) Size(name string, hi int) (width, height int) {
	text, given := a.Text(name)
	if !given {
		return 0, 0
	}
	sides := NewArgs(strings.Split(text, "x")...)
	width = sides.Int("", 1, 1, hi)
	height = sides.Int("", width, 1, hi)
	a.Require(sides.Err() == nil, "%s is not a size such as 8x6, with sides from 1 to %d", describe(name, text), hi)
	return width, height
}

// Word returns one of choices, and the first where it is not given.
func (a *Args) Word(name string, choices ...string) string {
	text, given := a.Text(name)
	if !given {
		return choices[0]
	}
	a.Require(slices.Contains(choices, text), "%s is not one of %s", describe(name, text), strings.Join(choices, ", "))
	return text
}

// Flag reports whether word is among the settings without a name. Read flags before those.
func (a *Args) Flag(word string) bool {
	i := slices.Index(a.plain, word)
	if i >= 0 {
		a.plain = slices.Delete(a.plain, i, i+1)
	}
	return i >= 0
}

func describe(name, text string) string {
	if name != "" {
		text = name + "=" + text
	}
	return strconv.Quote(text)
}
