package table

import (
	"bytes"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// cells is a record, split.
type cells [][]byte

func (c cells) count(test func([]byte) bool) (n int) {
	for _, cell := range c {
		if test(cell) {
			n++
		}
	}
	return n
}

func (c cells) numbers() int { return c.count(isNumber) }

func (c cells) words() int { return c.count(isFilled) - c.numbers() }

func isFilled(cell []byte) bool { return len(cell) > 0 }

// width leaves out empty cells at the end.
func (c cells) width() int {
	for len(c) > 0 && len(c[len(c)-1]) == 0 {
		c = c[:len(c)-1]
	}
	return len(c)
}

func (c cells) at(i int) []byte {
	if i < len(c) {
		return c[i]
	}
	return nil
}

// names reads the cells as a header, which numpy writes as a comment.
func (c cells) names() []string {
	names := make([]string, c.width())
	for i := range names {
		names[i] = norm.NFC.String(string(c[i]))
	}
	if len(names) > 1 && strings.HasPrefix(names[0], "# ") {
		names[0] = names[0][2:]
	}
	return names
}

// separators are in order of preference.
const separators = "\t;,| "

// splitCells also drops the mark before a space-separated header that numpy wrote.
func splitCells(line []byte, separator byte) cells {
	row := split(nil, line, separator)
	if separator == ' ' && len(row) > 1 && string(row[0]) == "#" {
		return row[1:]
	}
	return row
}

// split appends a record's cells to dst, unquoted and trimmed. A space separates as any run of blanks.
func split(dst [][]byte, line []byte, separator byte) [][]byte {
	blanks, ends := " ", string(separator)
	if separator == ' ' {
		blanks, ends = " \t", " \t"
		line = bytes.TrimSpace(line)
	}
	for more := true; more; {
		line = bytes.TrimLeft(line, blanks)
		cell, rest, quoted := cutQuoted(line)
		end := bytes.IndexAny(rest, ends)
		if more = end >= 0; !more {
			end = len(rest)
		}
		if !quoted || len(bytes.TrimSpace(rest[:end])) > 0 {
			cell = line[:len(line)-len(rest)+end]
		}
		dst = append(dst, bytes.TrimSpace(cell))
		line = rest[min(end+1, len(rest)):]
	}
	return dst
}

func cutQuoted(line []byte) (cell, rest []byte, ok bool) {
	if len(line) == 0 || line[0] != '"' {
		return nil, line, false
	}
	doubled := false
	for i := 1; i < len(line); i++ {
		switch {
		case line[i] != '"':
		case i+1 < len(line) && line[i+1] == '"':
			doubled = true
			i++
		case doubled:
			return bytes.ReplaceAll(line[1:i], []byte(`""`), []byte(`"`)), line[i+1:], true
		default:
			return line[1:i], line[i+1:], true
		}
	}
	return nil, line, false
}
