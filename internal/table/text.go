package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"facerec/internal/hint"
)

// text hands out whole lines of UTF-8, and tells apart those that have arrived from those it must wait for.
type text struct {
	r       io.Reader
	source  *bufio.Reader // the bytes that r decodes, once it is open
	err     error         // what ended r
	memory  []byte
	lines   []byte // whole lines, each with its break
	partial []byte // what follows them
	line    int    // the number of lines consumed
	afterCR bool   // the lines end in CR, so an LF may still belong to the last
}

// open undoes gzip and byte order marks.
func (t *text) open() (err error) {
	t.source = bufio.NewReaderSize(t.r, readBytes)
	if head, _ := t.source.Peek(2); string(head) == "\x1f\x8b" { // An error comes again with the first read.
		var z *gzip.Reader
		z, err = gzip.NewReader(t.source)
		t.source = bufio.NewReaderSize(z, readBytes)
	}
	t.r = transform.NewReader(t.source, unicode.BOMOverride(transform.Nop))
	return err
}

// readArrived waits for some text, and then takes as much as there is without waiting again.
func (t *text) readArrived(dst []byte) (n int, err error) {
	for err == nil && n < len(dst) && (n == 0 || t.source.Buffered() > 0) {
		var got int
		got, err = t.r.Read(dst[n:])
		n += got
	}
	return n, err
}

const readBytes = 256 << 10

// more waits for at least one more line, and reports whether it came.
func (t *text) more() bool {
	if t.source == nil {
		t.err = t.open()
	}
	whole := len(t.lines)
	data := append(append(t.memory[:0], t.lines...), t.partial...)
	for whole == len(t.lines) && t.err == nil {
		if len(data)-whole > MaxLineBytes {
			t.err = hint.Errorf("check that this is a table with one row a line", "line %d is longer than the limit of %d MiB", t.line+1, MaxLineBytes>>20)
			break
		}
		start := len(data)
		data = slices.Grow(data, readBytes)
		var n int
		n, t.err = t.readArrived(data[start : start+readBytes])
		data = data[:start+n]
		if t.afterCR && n > 0 && data[start] == '\n' {
			data = slices.Delete(data, start, start+1)
		}
		if errors.Is(t.err, io.EOF) && len(data) > whole {
			data = append(data, '\n')
		}
		if last := bytes.LastIndexAny(data[start:], "\r\n"); last >= 0 {
			whole = start + last + 1
		}
		t.afterCR = len(data) > start && data[len(data)-1] == '\r'
	}
	grew := whole > len(t.lines)
	t.memory, t.lines, t.partial = data, data[:whole], data[whole:]
	return grew
}

// failure returns why no more lines come: io.EOF, or an error for the user.
func (t *text) failure() error {
	if errors.Is(t.err, io.EOF) || hint.Of(t.err) != "" {
		return t.err
	}
	return hint.Errorf("check that the file is whole and readable", "cannot read the table after line %d: %w", t.line, t.err)
}

// skipBreak returns the offset after the line break at i.
func skipBreak(lines []byte, i int) int {
	if lines[i] == '\r' && i+1 < len(lines) && lines[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}

// record is a line, or several where a quoted cell holds a line break.
type record struct {
	text  []byte // without the last break
	bytes int    // with it
	lines int
}

// firstRecord cuts a record from lines. It fails if that takes lines that may still come.
// A quote that never closes spoils its own line alone.
func firstRecord(lines []byte, final bool) (r record, ok bool) {
	const longestCell = 8 // lines
	var first record
	quotes := 0
	for r.bytes < len(lines) && r.lines < longestCell {
		end := r.bytes + bytes.IndexAny(lines[r.bytes:], "\r\n")
		quotes += bytes.Count(lines[r.bytes:end], []byte{'"'})
		r = record{lines[:end], skipBreak(lines, end), r.lines + 1}
		if r.lines == 1 {
			first = r
		}
		if quotes%2 == 0 || r.lines == 1 && !opensQuote(r.text) {
			return r, true
		}
	}
	return first, r.lines > 0 && (final || r.lines == longestCell)
}

// opensQuote tells a line's last quote at the start of a cell from one that stands for inches.
func opensQuote(line []byte) bool {
	i := bytes.LastIndexByte(line, '"')
	return i == 0 || bytes.IndexByte([]byte(separators+`"`), line[i-1]) >= 0
}

func (t *text) consume(r record) { t.lines, t.line = t.lines[r.bytes:], t.line+r.lines }

// sample returns up to n of the records that have arrived, without consuming them.
func (t *text) sample(n int) (records []record) {
	for rest := t.lines; len(records) < n; {
		r, ok := firstRecord(rest, t.err != nil)
		if !ok {
			break
		}
		if rest = rest[r.bytes:]; len(records) > 0 && isBlank(r.text) {
			last := &records[len(records)-1]
			last.bytes, last.lines = last.bytes+r.bytes, last.lines+r.lines
			continue
		}
		records = append(records, r)
	}
	return records
}

func isBlank(line []byte) bool { return len(bytes.Trim(line, " \t,;|\"\u00a0\x1a")) == 0 }
