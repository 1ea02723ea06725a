package table

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"facerec/internal/hint"
)

// className makes one name of the ways to write a label: "6.0" is "6", and accents are composed.
func (r *Reader) className(label []byte) string {
	if len(label) == 0 {
		return ""
	}
	if name, ok := r.labels[string(label)]; ok {
		return name
	}
	if len(r.labels) > 1<<16 { // An endless stream may have a new one in each row.
		clear(r.labels)
	}
	trimmed := bytes.TrimSpace(label)
	name := norm.NFC.String(string(trimmed))
	if v, err := strconv.ParseFloat(string(bytes.Replace(trimmed, []byte(","), []byte("."), 1)), 64); err == nil &&
		bytes.ContainsAny(trimmed, ".,") && v == math.Trunc(v) && math.Abs(v) < 1e15 {
		name = strconv.FormatInt(int64(v), 10)
	}
	r.labels[string(label)] = name
	return name
}

func (r *Reader) checkLabel(label string, line int) error {
	if label != "" && utf8.ValidString(label) {
		return nil
	}
	column := slices.Index(r.layout.roles, labelRole)
	switch {
	case label != "":
		return hint.Errorf(saveAsUTF8, "%s: the label %.40q is not UTF-8 text", r.layout.place(line, max(column, 0)), label)
	case column < 0:
		return hint.Errorf("add the label column", "line %d has no label", line)
	}
	return hint.Errorf("fill in the label, or remove the row", "%s: the label is empty", r.layout.place(line, column))
}

// tally returns the distinct labels, in order of appearance, and how often each comes.
func tally(labels []string) (distinct []string, counts map[string]int) {
	counts = map[string]int{}
	for _, label := range labels {
		if counts[label]++; counts[label] == 1 {
			distinct = append(distinct, label)
		}
	}
	return distinct, counts
}

// wordOf is what the ways to type a word have in common. Single letters differ by case, as in handwriting.
func wordOf(label string) string {
	if unsigned, ok := strings.CutPrefix(label, "+"); ok && isNumber([]byte(unsigned)) {
		return unsigned
	}
	word := strings.Join(strings.Fields(strings.TrimRight(norm.NFKC.String(label), ".\x00")), " ")
	if utf8.RuneCountInString(word) < 2 || !strings.ContainsFunc(word, unicode.IsLetter) {
		return label
	}
	return strings.ToLower(word)
}

// mendSpellings gives a stray "OAK" or "oak." to the class "oak". Two common spellings may be two classes.
func mendSpellings(labels []string) error {
	distinct, counts := tally(labels)
	slices.SortStableFunc(distinct, func(a, b string) int { return counts[b] - counts[a] })
	usual, mended := map[string]string{}, map[string]string{}
	for _, label := range distinct {
		name, seen := usual[wordOf(label)]
		switch {
		case !seen:
			usual[wordOf(label)] = label
		case counts[label] <= counts[name]/10 || counts[label] == 1 && counts[name] > 1:
			mended[label] = name
		default:
			return errSpelling(name, label)
		}
	}
	for i := 0; i < len(labels) && len(mended) > 0; i++ {
		if name, stray := mended[labels[i]]; stray {
			labels[i] = name
		}
	}
	return nil
}

// CheckSpellings refuses two labels that may be one word, such as "Ada" and "ada".
func CheckSpellings(labels []string) error {
	distinct, _ := tally(labels)
	usual := map[string]string{}
	for _, label := range distinct {
		if name, seen := usual[wordOf(label)]; seen {
			return errSpelling(name, label)
		}
		usual[wordOf(label)] = label
	}
	return nil
}

func errSpelling(a, b string) error {
	return hint.Errorf("spell one class one way; give two classes names that differ by more", "the labels %.40q and %.40q may be one class or two", a, b)
}

func isFraction(text string) bool {
	value, _, ok := number([]byte(text))
	return ok && float64(value) != math.Trunc(float64(value))
}

// noteLoneClasses tells of classes of one row among larger ones: often a typing slip, or the wrong column.
func (t *Table) noteLoneClasses() {
	distinct, counts := tally(t.Labels)
	lone := slices.DeleteFunc(distinct, func(label string) bool { return counts[label] > 1 })
	if len(lone) > 0 && len(t.Labels) > 3*len(counts) {
		t.Notes = append(t.Notes, fmt.Sprintf("a single row makes %d of the %d classes, such as %.40q; check their spelling, and that --label names the right column", len(lone), len(counts), lone[0]))
	}
}

// checkAreClasses refuses a first column of measurements or row numbers, which nobody meant as the label.
func checkAreClasses(labels []string) error {
	const few = 10
	distinct, _ := tally(labels)
	fractions := slices.DeleteFunc(slices.Clone(distinct), func(label string) bool { return !isFraction(label) })
	if len(fractions) > few || len(labels) > few && len(distinct) == len(labels) {
		return hint.Errorf("name the column of classes with --label", "the first column does not look like classes: it has %d different values in %d rows", len(distinct), len(labels))
	}
	return nil
}
