package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// tables are added by the init function of each paper's file.
var tables []table

// A table replaces what stands between "<!-- table NAME -->" and "<!-- end -->" on the page.
type table struct {
	name   string
	header []string
	rows   [][]cell
}

// A cell is fixed text or, where it has a source, the accuracy of a pipeline.
type cell struct {
	text     string
	source   *source
	pipeline string // or the name of a preset, after "preset "
	// paper is the paper's percentage, or 0 where it has none.
	paper float64
	// difference shows how far the result is from the paper's, in place of the result.
	difference bool
	// cost shows the CPU time and memory that it took.
	cost bool
	// rank orders the work, the lowest first.
	rank int
}

func (c cell) key() string { return c.source.name + " " + c.pipeline }

func (c cell) format(recorded func(cell) *result) string {
	if c.source == nil {
		return c.text
	}
	text := "not run"
	switch r := recorded(c); {
	case r == nil:
	case c.difference:
		return fmt.Sprintf("%+.2f", 100*r.Accuracy-c.paper)
	case c.cost:
		return fmt.Sprintf("%.0f s, %d MB", r.CPUSeconds, r.PeakBytes>>20)
	default:
		if text = fmt.Sprintf("%.2f", 100*r.Accuracy); r.Stddev > 0 {
			text += fmt.Sprintf(" ± %.1f", 100*r.Stddev)
		}
	}
	if c.paper > 0 && !c.difference {
		text += fmt.Sprintf(" (%.2f)", c.paper)
	}
	return text
}

func (t table) replaceIn(page []byte, recorded func(cell) *result) ([]byte, error) {
	start, end := []byte("<!-- table "+t.name+" -->\n"), []byte("<!-- end -->")
	before, rest, _ := bytes.Cut(page, start)
	_, after, found := bytes.Cut(rest, end)
	if !found {
		return nil, fmt.Errorf("the page has no place for the table %s", t.name)
	}
	var text []byte
	line := func(cells []string) { text = fmt.Appendf(text, "| %s |\n", strings.Join(cells, " | ")) }
	line(t.header)
	line(slices.Repeat([]string{"---"}, len(t.header)))
	for _, row := range t.rows {
		cells := make([]string, len(t.header))
		for i, c := range row {
			cells[i] = c.format(recorded)
		}
		line(cells)
	}
	return slices.Concat(before, start, text, end, after), nil
}
