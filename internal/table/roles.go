package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"facerec/internal/hint"
)

var (
	labelNames = []string{"label", "class", "target", "outcome", "diagnosis", "species"}
	idName     = regexp.MustCompile(`[a-z]I[dD]$|(?i:(^|[ _.-])id$|^(index|idx|unnamed: 0|name|file|file[ _]?name|path|image)$)`)
)

// assignRoles marks the label and the columns that hold no feature. Those left at 0 hold one.
func (l *layout) assignRoles(rows []cells, width int, label string) (err error) {
	l.roles = make([]int, width)
	for i := range l.roles {
		switch {
		case l.name(i) != "":
		case !slices.ContainsFunc(rows, func(row cells) bool { return isFilled(row.at(i)) }):
			l.roles[i] = emptyRole
		case i == 0 && l.header != nil && isRowNames(rows, i):
			l.roles[i] = ignoredRole
		}
	}
	var column int
	if label != "" {
		column, err = labelColumn(l.header, label, width)
	} else {
		column, err = l.defaultLabel(rows)
	}
	if err != nil {
		return err
	}
	l.roles[column] = labelRole
	// Rows are often sorted by class, so a model would learn the class from their numbers.
	for i, role := range l.roles {
		if role == 0 && l.isIdentifier(rows, i) && (slices.Contains(l.roles[:i], 0) || slices.Contains(l.roles[i+1:], 0)) {
			l.roles[i] = idRole
			l.notef("%s numbers or names the rows, so it is left out", l.column(i))
		}
	}
	return nil
}

// defaultLabel is the first column, unless that can't hold classes and another plainly does.
func (l *layout) defaultLabel(rows []cells) (int, error) {
	first := max(slices.Index(l.roles, 0), 0)
	var named, worded []int
	for i, role := range l.roles {
		switch {
		case role != 0:
		case slices.Contains(labelNames, fold(l.name(i))):
			named = append(named, i)
		case i != first && isText(rows, i) && !isRowNames(rows, i):
			worded = append(worded, i)
		}
	}
	others := named
	if len(named) == 0 {
		others = worded
	}
	switch {
	case len(others) == 0 || others[0] == first:
		return first, nil
	case len(others) == 1 && checkAreClasses(columnOf(rows, first)) != nil:
		l.notef("the classes are taken from %s, as the first column holds none", l.column(others[0]))
		return others[0], nil
	case len(named) > 0 && !isText(rows, first):
		return 0, hint.Errorf(fmt.Sprintf("pass --label %d or --label %d", named[0]+1, first+1), "the classes may be in %s or in %s", l.column(named[0]), l.column(first))
	}
	return first, nil
}

func columnOf(rows []cells, column int) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = string(row.at(column))
	}
	return texts
}

func isText(rows []cells, column int) bool {
	words := 0
	for _, row := range rows {
		words += cells{row.at(column)}.words()
	}
	return 2*words > len(rows)
}

// isRowNames reports whether a column differs in every row, as the index that pandas and R write does.
func isRowNames(rows []cells, column int) bool {
	distinct, _ := tally(columnOf(rows, column))
	return len(rows) > 2 && len(distinct) == len(rows)
}

// isIdentifier recognises a first column that counts the rows, and any that is named and filled like an id.
func (l *layout) isIdentifier(rows []cells, column int) bool {
	if column == 0 && countsRows(rows) {
		return true
	}
	if !idName.MatchString(l.name(column)) {
		return false
	}
	distinct, _ := tally(columnOf(rows, column))
	return len(rows) > 2 && 10*len(distinct) >= 9*len(rows) && !slices.ContainsFunc(distinct, isFraction)
}

func countsRows(rows []cells) bool {
	const byChance = 20
	if len(rows) <= byChance {
		return false
	}
	start, _ := strconv.Atoi(string(rows[0].at(0)))
	for i, row := range rows {
		if string(row.at(0)) != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}

func labelColumn(header []string, label string, width int) (int, error) {
	if label == "" {
		return 0, nil
	}
	if n, err := strconv.Atoi(label); err == nil && n >= 1 && n <= width {
		return n - 1, nil
	}
	if place := match(header, []string{label})[0]; place >= 0 {
		return place, nil
	}
	if header == nil {
		return 0, hint.Errorf("give the label column's number, from 1 to "+strconv.Itoa(width), "the table has no header, and no column %q", label)
	}
	return 0, hint.Errorf("give a name from the header, or a number from 1 to "+strconv.Itoa(width), "the table has no column %q; it has %.200q", label, strings.Join(header, ", "))
}

func (l *layout) notef(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}
