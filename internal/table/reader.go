package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"facerec/internal/hint"
	"facerec/modelfmt"
)

// Batch is a run of consecutive rows.
type Batch struct {
	// First is the number of rows before this batch.
	First int
	// Values has a row for each of Lines; a bad row's is zero.
	Values []float32
	// Lines are the rows' line numbers, from 1.
	Lines []int
	// Labels are empty strings where rows have none.
	Labels []string
	// Errs is nil for each good row.
	Errs []error
}

// Reader reads rows for a model.
type Reader struct {
	text   text
	input  modelfmt.Input
	layout *layout
	rows   int
	labels map[string]string // from a label as written to its class name
	cells  cells
}

// NewReader reads rows of the given columns from r.
func NewReader(r io.Reader, input modelfmt.Input) *Reader {
	return &Reader{text: text{r: r}, input: input, labels: map[string]string{}}
}

// Next waits for a row, and returns it with those that have already arrived; after the last, io.EOF.
// The batch is the caller's to keep. An error is about the whole table, and final.
func (r *Reader) Next() (*Batch, error) {
	if r.layout == nil {
		if err := r.matchColumns(); err != nil {
			return nil, err
		}
	}
	const batchRows, batchValues = 480, 1 << 20 // small enough for a short table to fill the threads
	width := r.input.Channels
	for {
		room := min(batchRows, max(batchValues/width, 1), r.rowsAtMost())
		b := &Batch{r.rows, make([]float32, room*width), make([]int, room), make([]string, room), make([]error, room)}
		n := 0
		for n < room && r.readRow(b, n) {
			n++
		}
		if r.rows += n; n > 0 {
			return &Batch{b.First, b.Values[:n*width], b.Lines[:n], b.Labels[:n], b.Errs[:n]}, nil
		}
		if !r.text.more() && len(r.text.lines) == 0 {
			return nil, r.text.failure()
		}
	}
}

// rowsAtMost counts the lines that have arrived, so that a row typed alone doesn't cost a whole batch's memory.
func (r *Reader) rowsAtMost() int {
	return max(bytes.Count(r.text.lines, []byte{'\n'}), bytes.Count(r.text.lines, []byte{'\r'}))
}

// matchColumns reads no further than the first row.
func (r *Reader) matchColumns() error {
	if r.input.Channels <= 0 {
		return errors.New("the model has no columns")
	}
	for {
		ended := !r.text.more()
		records := r.text.sample(sampleRecords)
		if err := checkIsText(r.text.lines); err != nil {
			return err
		}
		l, rows := splitSample(records)
		ok, err := l.sparse, error(nil)
		if !ok {
			ok, err = l.layoutFor(records, rows, r.input)
		}
		switch {
		case err != nil:
			return err
		case ok:
			r.begin(&l, records, rows)
			return nil
		case ended && (len(records) == 0 || !errors.Is(r.text.err, io.EOF)):
			return r.text.failure()
		case ended && l.header != nil:
			return io.EOF
		case ended || len(records) == sampleRecords || len(r.text.lines) > MaxLineBytes:
			return hint.Errorf("give rows like those of the training table, with or without the label", "found no row of %d numbers", r.input.Channels)
		}
	}
}

func (r *Reader) begin(l *layout, records []record, rows []cells) {
	if !l.sparse {
		l.chooseMark(rows)
	}
	for _, title := range records[:l.skip] {
		r.text.consume(title)
	}
	r.layout = l
}

// readRow fills row i of the batch, and reports false if no row has arrived.
func (r *Reader) readRow(b *Batch, i int) bool {
	t, l := &r.text, r.layout
	values := b.Values[i*r.input.Channels:][:r.input.Channels]
	for len(t.lines) > 0 {
		b.Lines[i] = t.line + 1
		if !l.sparse && t.lines[0] != '#' {
			if label, end := l.plainRow(values, t.lines); end >= 0 {
				t.consume(record{bytes: skipBreak(t.lines, end), lines: 1})
				b.Labels[i] = r.className(label)
				return true
			}
		}
		row, ok := firstRecord(t.lines, t.err != nil)
		if !ok {
			break
		}
		t.consume(row)
		if isBlank(row.text) {
			continue
		}
		label, err := r.parse(values, row.text, b.Lines[i])
		if err != nil {
			clear(values)
		}
		if r.isRemark(row.text, err) {
			continue
		}
		b.Labels[i], b.Errs[i] = r.className(label), err
		return true
	}
	return false
}

func (r *Reader) parse(values []float32, text []byte, line int) (label []byte, err error) {
	if !r.layout.sparse {
		r.cells = split(r.cells[:0], text, r.layout.separator)
		return r.layout.readRow(values, r.cells, line)
	}
	first := 1
	if len(r.input.Columns) > 0 && r.input.Columns[0] == "0" {
		first = 0
	}
	clear(values)
	below := false
	label, err = sparseRow(text, line, func(index int, value float32) {
		// A higher index is a feature that was zero throughout training, so the model has no use for it.
		if below = below || index < first; index >= first && index-first < len(values) {
			values[index-first] = value
		}
	})
	if below {
		return nil, hint.Errorf("number the features from 1, as in training", "line %d has index 0", line)
	}
	return label, err
}

// isRemark tells a comment, a code fence, or the header again where files were joined, from a row that gave err.
func (r *Reader) isRemark(text []byte, err error) bool {
	l := r.layout
	if l.sparse {
		return text[0] == '#'
	}
	if err == nil {
		return false
	}
	return text[0] == '#' && 2*r.cells.numbers() < r.input.Channels || bytes.HasPrefix(text, []byte("# ")) || string(text) == "```" ||
		l.header != nil && slices.Equal(r.cells.names(), l.header)
}

const saveAsUTF8 = `save it as "CSV UTF-8"`

func checkIsText(lines []byte) error {
	head := lines[:min(len(lines), 512)]
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return hint.Errorf(saveAsUTF8, "this is a spreadsheet or an archive, not a table in text")
	case bytes.Count(head, []byte{0}) > 2, bytes.HasPrefix(head, []byte("\x89PNG")), bytes.HasPrefix(head, []byte("P5\n")) && !utf8.Valid(head):
		return hint.Errorf("a table is CSV, TSV, space-separated or LIBSVM text: "+saveAsUTF8, "this is not a table: it is not UTF-8 text, nor UTF-16 with a byte order mark")
	}
	return nil
}
