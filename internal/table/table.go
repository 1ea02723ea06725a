// Package table reads rows of numbers from CSV, TSV, space-separated and LIBSVM files, gzipped or not.
//
// It works out the separator, the decimal mark and the header from the first rows. docs/input.md has the rules.
package table

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"facerec/internal/hint"
	"facerec/modelfmt"
)

// Limits on a table. Only one that is read whole is bound by MaxValues.
const (
	MaxColumns   = 1_000_000
	MaxLineBytes = 32 << 20
	MaxValues    = 500_000_000
)

// Table is a whole labelled table.
type Table struct {
	// Input describes the columns, as a model trained on them records it. Channels is a row's width.
	Input modelfmt.Input
	// Values has Input.Channels numbers for each label.
	Values []float32
	Labels []string
	// Notes tell the user of choices made for them.
	Notes []string
}

// Read reads a training table, and fails at its first bad row.
// The label column has the given name or number, from 1; by default it is the first that can hold classes.
func Read(r io.Reader, label string) (*Table, error) {
	reader := NewReader(r, modelfmt.Input{})
	t := &reader.text
	for seen := 0; t.more() && len(t.lines) < MaxLineBytes; {
		if len(t.lines) > 2*seen { // Sampling after each small read would take quadratic time.
			if seen = len(t.lines); len(t.sample(sampleRecords+1)) > sampleRecords || checkIsText(t.lines) != nil {
				break
			}
		}
	}
	if t.err != nil && !errors.Is(t.err, io.EOF) {
		return nil, t.failure()
	}
	if err := checkIsText(t.lines); err != nil {
		return nil, err
	}
	records := t.sample(sampleRecords)
	l, rows := splitSample(records)
	var err error
	if l.sparse {
		return reader.readSparse(label)
	} else if reader.input, err = l.trainingLayout(rows, label); err != nil {
		return nil, err
	}
	reader.begin(&l, records, rows)
	table, err := reader.readAll()
	if err != nil {
		return nil, err
	}
	if table.Notes = l.notes; label == "" {
		err = checkAreClasses(table.Labels)
	}
	table.noteLoneClasses()
	return table, err
}

// ReadAs reads a labelled table that has another's columns, such as a test set.
func ReadAs(r io.Reader, input modelfmt.Input) (*Table, error) { return NewReader(r, input).readAll() }

func (r *Reader) readAll() (*Table, error) {
	var values [][]float32
	var labels []string
	lastLine := 0
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for i, line := range b.Lines {
			if b.Errs[i] != nil {
				return nil, b.Errs[i]
			}
			if err := r.checkLabel(b.Labels[i], line); err != nil {
				return nil, err
			}
			lastLine = line
		}
		values, labels = append(values, b.Values), append(labels, b.Labels...)
		if len(labels) > MaxValues/r.input.Channels {
			return nil, errTooLarge()
		}
	}
	if len(labels) == 0 {
		return nil, errNoRows()
	}
	if last := labels[len(labels)-1]; slices.Contains([]string{"total", "totals", "sum", "grand total"}, strings.ToLower(last)) && slices.Index(labels, last) == len(labels)-1 {
		return nil, hint.Errorf("remove that row", "line %d is a row of totals, which would become the class %q", lastLine, last)
	}
	return &Table{Input: r.input, Values: slices.Concat(values...), Labels: labels}, mendSpellings(labels)
}

// readSparse reads LIBSVM, whose width is known only at its end.
func (r *Reader) readSparse(labelColumn string) (*Table, error) {
	if labelColumn != "" && labelColumn != "1" {
		return nil, hint.Errorf("leave out --label", "a LIBSVM table has its label first, and no column %q", labelColumn)
	}
	type entry struct {
		row, index int32
		value      float32
	}
	var entries []entry
	table := &Table{Input: modelfmt.Input{Kind: modelfmt.Table}}
	first, last := 1, 0
	r.layout = &layout{sparse: true}
	for t := &r.text; len(t.lines) > 0 || t.more(); {
		row, _ := firstRecord(t.lines, true)
		line := t.line + 1
		if t.consume(row); isBlank(row.text) || row.text[0] == '#' {
			continue
		}
		label, err := sparseRow(row.text, line, func(index int, value float32) {
			entries = append(entries, entry{int32(len(table.Labels)), int32(index), value})
			first, last = min(first, index), max(last, index)
		})
		name := r.className(label)
		if err == nil {
			err = r.checkLabel(name, line)
		}
		table.Labels = append(table.Labels, name)
		switch {
		case err != nil:
			return nil, err
		case last >= MaxColumns:
			return nil, errTooWide()
		case len(table.Labels) > MaxValues/(last+1):
			return nil, errTooLarge()
		}
	}
	if err := r.text.failure(); !errors.Is(err, io.EOF) {
		return nil, err
	}
	width := last - first + 1
	const anyTable, sparsest = 16_000_000, 1000
	if size := width * len(table.Labels); size == 0 {
		return nil, errNoRows()
	} else if size > anyTable && size/sparsest > len(entries) {
		return nil, hint.Errorf("facerec holds rows in full: remove unused indices, or reduce the features first", "the table has only %d values in %d rows of %d columns", len(entries), len(table.Labels), width)
	}
	table.Input.Channels, table.Values = width, make([]float32, width*len(table.Labels))
	for _, e := range entries {
		table.Values[int(e.row)*width+int(e.index)-first] = e.value
	}
	for i := 0; first == 0 && i < width; i++ { // The names record that indices start at zero.
		table.Input.Columns = append(table.Input.Columns, strconv.Itoa(i))
	}
	return table, mendSpellings(table.Labels)
}

func errNoRows() error {
	return hint.Errorf("a table has a row for each sample: a label and numbers, separated by commas, semicolons, tabs or spaces", "found no row with a label and numbers")
}

func errTooWide() error {
	return hint.Errorf("reduce the features first", "the table is past the limit of %d columns", MaxColumns)
}

func errTooLarge() error {
	return hint.Errorf("train on a sample of the rows", "the table is past the limit of %d million values", MaxValues/1_000_000)
}
