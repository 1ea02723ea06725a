package table

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"facerec/modelfmt"
)

// findStart returns the header's index, or -1, and that of the first row, for rows of so many numbers.
// What comes before both is a title. A faulty first row is still a row, so that it is reported.
func findStart(rows []cells, features int) (header, first int) {
	clean := slices.IndexFunc(rows, func(row cells) bool { return row.numbers() >= features })
	if clean < 0 {
		clean = len(rows)
	}
	header, most := -1, 0
	for i, row := range rows[:clean] {
		names := row.names()
		slices.Sort(names)
		if distinct := len(slices.Compact(names)); row.count(isFilled) >= features && row.words() > row.numbers() && distinct > most && !sharesLabel(row, rows[clean:]) {
			header, most = i, distinct
		}
	}
	if header >= 0 {
		return header, header + 1
	}
	first = slices.IndexFunc(rows[:clean], func(row cells) bool {
		return 2*row.numbers() >= features || row.numbers() > 2 || row.count(isFilled) >= features && sharesLabel(row, rows[clean:])
	})
	if first < 0 {
		first = clean
	}
	return -1, first
}

// sharesLabel reports whether a word of row comes again in its column, beside numbers. A header's don't.
func sharesLabel(row cells, below []cells) bool {
	return slices.ContainsFunc(below, func(other cells) bool {
		for i, cell := range row {
			if isFilled(cell) && bytes.Equal(cell, other.at(i)) && !isNumber(cell) {
				return other.numbers() > other.words()
			}
		}
		return false
	})
}

// isNumberedHeader recognises a header whose names are numbers, as pandas writes for an unnamed array.
func isNumberedHeader(rows []cells, label int) bool {
	name := rows[0].at(label)
	others := rows[1:]
	if len(others) == 0 || slices.ContainsFunc(others, func(row cells) bool { return bytes.Equal(row.at(label), name) }) {
		return false
	}
	if slices.Contains([]string{"label", "class", "target", "category"}, fold(string(name))) {
		return true
	}
	counting := 0
	for _, cell := range rows[0] {
		if string(cell) == strconv.Itoa(counting) {
			counting++
		}
	}
	return counting >= max(rows[0].count(isFilled)-1, 4) ||
		len(others) >= 10 && len(name) > 0 && !isNumber(name) && !slices.ContainsFunc(others, func(row cells) bool { return !isNumber(row.at(label)) })
}

// fold makes names equal that differ by case, width, spacing or underscores.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// match returns the place in header of each name, or -1. Exact matches come first, and equal names keep their order.
func match(header, names []string) []int {
	places, taken := slices.Repeat([]int{-1}, len(names)), make([]bool, len(header))
	for _, key := range []func(string) string{func(s string) string { return s }, fold} {
		free := map[string][]int{}
		for i, name := range header {
			if !taken[i] {
				free[key(name)] = append(free[key(name)], i)
			}
		}
		for i, name := range names {
			if list := free[key(name)]; places[i] < 0 && len(list) > 0 {
				places[i], taken[list[0]], free[key(name)] = list[0], true, list[1:]
			}
		}
	}
	return places
}

// tryHeader is matchHeader under each separator, as a title may have suggested the wrong one.
func (l *layout) tryHeader(r record, below []cells, input modelfmt.Input) (absent string) {
	for i, separator := range append([]byte{l.separator}, separators...) {
		names := splitCells(r.text, separator).names()
		if len(names) == commonest(below, cells.width)-1 && separator == ' ' && isRowNames(below, 0) {
			names = slices.Insert(names, 0, "")
		}
		if name := l.matchHeader(names, input); name == "" {
			l.separator = separator
			return ""
		} else if i == 0 {
			absent = name
		}
	}
	return absent
}

// matchHeader sets the roles from a header, or returns the quoted name of a column that it lacks.
func (l *layout) matchHeader(header []string, input modelfmt.Input) (absent string) {
	if len(header) < min(input.Channels, 2) && len(input.Columns) > 1 {
		return strconv.Quote(input.Columns[0])
	}
	places := match(header, append(slices.Clip(input.Columns), input.LabelName))
	roles := slices.Repeat([]int{ignoredRole}, len(header))
	for i, place := range places {
		switch {
		case i < input.Channels && place < 0:
			return strconv.Quote(input.Columns[i])
		case i < input.Channels:
			roles[place] = i
		case place >= 0:
			roles[place] = labelRole
		}
	}
	l.header, l.roles = header, roles
	return ""
}
