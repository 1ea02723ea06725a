package table

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"facerec/internal/hint"
)

// plainRow reads the first of lines in one pass, if it has no quoted numbers, padding or faults.
// It returns the offset of the line's break, or -1 to leave the line to readRow.
func (l *layout) plainRow(values []float32, lines []byte) (label []byte, end int) {
	separator, mark := l.separator, l.mark
	i := 0
	for column, role := range l.roles {
		if column > 0 {
			if lines[i] != separator {
				return nil, -1
			}
			i++
		}
		for lines[i] == ' ' {
			i++
		}
		if role >= 0 {
			// Many tables are of small whole numbers, which need no call. A line break follows any digit.
			if d := lines[i] - '0'; d <= 9 && lines[i+1] == separator {
				values[role], i = float32(d), i+1
			} else if values[role], i = scanNumber(lines, i, mark); i < 0 {
				return nil, -1
			}
			continue
		}
		if cell, rest, quoted := cutQuoted(lines[i:]); quoted && role != emptyRole && !bytes.ContainsAny(cell, "\r\n") { // R quotes all text.
			if i = len(lines) - len(rest); role == labelRole {
				label = cell
			}
			continue
		}
		start := i
		for ; lines[i] != separator && lines[i] != '\n' && lines[i] != '\r'; i++ {
			if lines[i] == '"' || lines[i] == '\t' || role == emptyRole {
				return nil, -1
			}
		}
		if role == labelRole {
			label = lines[start:i]
		}
	}
	for lines[i] == ' ' {
		i++
	}
	if lines[i] != '\n' && lines[i] != '\r' {
		return nil, -1
	}
	return label, i
}

// readRow reads a row's cells, or says what is wrong with them.
func (l *layout) readRow(values []float32, row cells, line int) (label []byte, err error) {
	roles := l.roles
	if other := l.otherRoles; other != nil && len(row) == len(other) && row.width() == len(other) {
		if place := slices.Index(other, labelRole); place < 0 && row.words() == 0 || place >= 0 && !isNumber(row[place]) {
			roles = other
		}
	}
	if len(row) < len(roles) || row.width() > len(roles) {
		column := min(len(row), len(roles)) + 1
		return nil, hint.Errorf("every row needs the same columns; quote any cell that holds the separator",
			"%s: the row has %d columns instead of %d", l.place(line, column-1), min(len(row), max(row.width(), len(roles))), len(roles))
	}
	for column, role := range roles {
		switch cell := row[column]; {
		case role == labelRole:
			label = cell
		case role == emptyRole && len(cell) > 0:
			return nil, hint.Errorf("fill the column in every row, or remove it", "%s: %.40q is in a column that starts empty", l.place(line, column), cell)
		case role >= 0:
			if values[role], err = l.value(cell); err != nil {
				return nil, fmt.Errorf("%s: %w", l.place(line, column), err)
			}
		}
	}
	return label, nil
}

func (l *layout) place(line, column int) string {
	return fmt.Sprintf("line %d, %s", line, l.column(column))
}

func (l *layout) column(column int) string {
	if name := l.name(column); name != "" {
		return fmt.Sprintf("column %d (%.40q)", column+1, name)
	}
	return fmt.Sprint("column ", column+1)
}

func (l *layout) value(cell []byte) (float32, error) {
	const fillIn = "fill in a number, or remove the row"
	value, mark, ok := number(cell)
	switch {
	case len(cell) == 0:
		return 0, hint.Errorf(fillIn, "the cell is empty")
	case !ok:
		return 0, notNumber(cell)
	case mark == 0 || mark == l.mark:
	case l.mark != 0:
		return 0, hint.Errorf(plainNumbers, "%.40q has a %q where the table's decimal mark is %q", cell, mark, l.mark)
	case mark == ',' && l.separator != ';' && mayBeThousands(cell):
		return 0, hint.Errorf(plainNumbers, "the comma in %.40q may mark decimals or thousands", cell)
	default:
		l.mark = mark
	}
	return value, nil
}

const plainNumbers = "save numbers with a decimal point, and without thousands separators or units"

func notNumber(cell []byte) error {
	if _, err := strconv.ParseFloat(string(cell), 32); err == nil || strings.Contains(err.Error(), "range") {
		return hint.Errorf("fill in a number between -3e38 and 3e38, or remove the row", "%.40q is not a finite decimal number", cell)
	}
	advice := "every column but the label must hold numbers; --label names the label column"
	if first, _ := utf8.DecodeRune(cell); !unicode.IsLetter(first) && bytes.ContainsAny(cell, "0123456789") {
		advice = plainNumbers
	}
	return hint.Errorf(advice, "%.40q is not a number", cell)
}

// pair reads LIBSVM's index:value.
func pair(field []byte) (index int, value float32, ok bool) {
	i := 0
	for ; i < len(field) && field[i]-'0' <= 9; i++ {
		index = min(index*10+int(field[i]-'0'), 1e8)
	}
	if i == 0 || i == len(field) || field[i] != ':' {
		return 0, 0, false
	}
	value, end := scanNumber(field, i+1, '.')
	return index, value, end == len(field)
}

func isPair(field []byte) bool {
	_, _, ok := pair(field)
	return ok || bytes.HasPrefix(field, []byte("qid:"))
}

// sparseRow reads a line of LIBSVM: a label if any, then pairs in rising order, then perhaps a comment.
func sparseRow(text []byte, line int, set func(index int, value float32)) (label []byte, err error) {
	text, _, _ = bytes.Cut(text, []byte(" #"))
	column, last := 0, -1
	for field := range bytes.FieldsSeq(text) {
		column++
		switch index, value, ok := pair(field); {
		case ok && index > last:
			set(index, value)
			last = index
		case ok:
			return nil, hint.Errorf("list each row's indices once, in rising order", "line %d, column %d: index %d follows %d", line, column, index, last)
		case column == 1 && !bytes.Contains(field, []byte(":")):
			label = field
		case !bytes.HasPrefix(field, []byte("qid:")):
			return nil, hint.Errorf("a LIBSVM row is a label, then index:value pairs with finite values", "line %d, column %d: %.40q is not index:value", line, column, field)
		}
	}
	return label, nil
}
