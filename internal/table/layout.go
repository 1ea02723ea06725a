package table

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"facerec/internal/hint"
	"facerec/modelfmt"
)

// A column's role is the index of the feature that it holds, or one of these.
const (
	labelRole = -1 - iota
	ignoredRole
	emptyRole
	// idRole is ignored too, and the model records its place, as rows without a header will have it.
	idRole
)

// layout says how to read a table's rows.
type layout struct {
	separator byte
	mark      byte // the decimal mark, or zero until one is seen
	sparse    bool // LIBSVM
	roles     []int
	// otherRoles are those of a row that has a label where the rest have none, or the reverse.
	otherRoles []int
	header     []string
	skip       int // the records before the first row
	notes      []string
}

// A table is judged by so many records at most.
const sampleRecords = 200

// splitSample picks the separator that yields the most numbers.
func splitSample(records []record) (l layout, rows []cells) {
	const enough = 20_000 // numbers, to keep wide tables quick
	best := -1
	for _, separator := range []byte(separators) {
		var candidate []cells
		score := 0
		for i, r := range records {
			if score > enough && i > 2 {
				records = records[:i]
				break
			}
			row := splitCells(r.text, separator)
			if candidate = append(candidate, row); len(row) > 1 {
				score += row.numbers()
			}
		}
		if score > best {
			best, l.separator, rows = score, separator, candidate
		}
	}
	pairs := 0
	for _, r := range records {
		if n := cells(bytes.Fields(r.text)).count(isPair); n > 0 {
			pairs += n + 1
		}
	}
	l.sparse = pairs > 0 && pairs >= best
	return l, rows
}

// chooseMark takes the decimal mark from the first number in the feature columns that leaves no doubt.
func (l *layout) chooseMark(rows []cells) {
	for _, row := range rows[l.skip:] {
		for i, role := range l.roles {
			if _, mark, ok := number(row.at(i)); role >= 0 && ok && mark != 0 && !mayBeThousands(row[i]) {
				l.mark = mark
				return
			}
		}
	}
}

// commonest returns the value that most rows with a number in them have, and the earliest of equals.
func commonest(rows []cells, value func(cells) int) (best int) {
	votes := map[int]int{}
	for _, row := range rows {
		if row.numbers() > 0 {
			v := value(row)
			if votes[v] += row.numbers(); votes[v] > votes[best] {
				best = v
			}
		}
	}
	return best
}

// trainingLayout works out a table's columns from its first rows.
func (l *layout) trainingLayout(rows []cells, label string) (input modelfmt.Input, err error) {
	width := commonest(rows, cells.width)
	if width < 2 {
		return input, errNoRows()
	}
	header, first := findStart(rows, max(commonest(rows, func(row cells) int { return min(row.numbers(), row.count(isFilled)-1) }), 1))
	if first == len(rows) {
		return input, errNoRows()
	}
	if header < 0 {
		column, err := labelColumn(rows[first].names(), label, width)
		if _, notNumber := strconv.Atoi(label); err == nil && (label != "" && notNumber != nil || isNumberedHeader(rows[first:], column)) {
			header, first = first, first+1
		}
	}
	if l.skip = first; header >= 0 {
		l.header = rows[header].names()
		if len(l.header) == width-1 && rows[header].count(isFilled) == width-1 && isRowNames(rows[first:], 0) {
			l.header = slices.Insert(l.header, 0, "") // R leaves out the row names' own name.
		}
		width = max(width, len(l.header))
	}
	if width > MaxColumns {
		return input, errTooWide()
	}
	if err := l.assignRoles(rows[first:], width, label); err != nil {
		return input, err
	}
	input = modelfmt.Input{Kind: modelfmt.Table}
	place := 0
	for i, role := range l.roles {
		switch role {
		case emptyRole, ignoredRole:
			continue
		case idRole:
			input.Ignored = append(input.Ignored, place)
		case labelRole:
			input.LabelName, input.LabelIndex = l.name(i), input.Channels
		case 0:
			l.roles[i] = input.Channels
			if input.Channels++; header >= 0 {
				input.Columns = append(input.Columns, l.name(i))
			}
		}
		place++
	}
	if input.Channels == 0 {
		return input, errNoRows()
	}
	if !utf8.ValidString(strings.Join(l.header, ",")) {
		return input, hint.Errorf(saveAsUTF8, "the header is not UTF-8 text")
	}
	return input, nil
}

func (l *layout) name(column int) string {
	if column < len(l.header) {
		return l.header[column]
	}
	return ""
}

// layoutFor matches a table to a model's columns. It reports false if the rows so far cannot tell.
func (l *layout) layoutFor(records []record, rows []cells, input modelfmt.Input) (bool, error) {
	n := input.Channels
	header, first := findStart(rows, n)
	if len(input.Columns) == n {
		start := slices.IndexFunc(rows[first:], func(row cells) bool { return row.numbers() > 0 })
		absent := ""
		for i, r := range records[:min(first+max(start, 0)+1, len(rows))] {
			if name := l.tryHeader(r, rows[i+1:], input); name == "" {
				l.skip = i + 1
				return l.skip < len(rows), nil
			} else if i == header {
				absent = name
			}
		}
		if start < 0 {
			return false, nil
		} else if absent != "" {
			return false, hint.Errorf("columns are matched by name: use the training table's names, or remove the header", "the table has no column %s", absent)
		}
	}
	if first == len(rows) {
		return false, nil
	}
	l.skip, l.header = first, nil
	rows = rows[first:]
	labelled := headerlessRoles(input, commonest(rows, cells.width) > n)
	place := slices.Index(labelled, labelRole)
	unlabelled := slices.Delete(slices.Clone(labelled), place, place+1)
	n = len(unlabelled)
	if header < 0 && len(rows[0]) >= n+1 && isNumberedHeader(rows, place) {
		l.skip, rows = l.skip+1, rows[1:]
	}
	width := commonest(rows, cells.width)
	// One row that ends in a separator may have a label and lack its last value.
	if l.roles, l.otherRoles = labelled, unlabelled; width == n && (len(rows) > 1 || len(rows[0]) == n) && (place == n || isNumber(rows[0].at(place))) {
		l.roles, l.otherRoles = unlabelled, labelled
	} else if isNumber(rows[0].at(place)) {
		l.otherRoles = nil // A short row would pass for one without a label.
	}
	return true, nil
}

// headerlessRoles are those of the training table's columns, with or without its ids.
func headerlessRoles(input modelfmt.Input, withIDs bool) []int {
	roles := make([]int, input.Channels)
	for i := range roles {
		roles[i] = i
	}
	roles = slices.Insert(roles, min(max(input.LabelIndex, 0), len(roles)), labelRole)
	for i := 0; withIDs && i < len(input.Ignored); i++ {
		roles = slices.Insert(roles, min(max(input.Ignored[i], 0), len(roles)), idRole)
	}
	return roles
}
