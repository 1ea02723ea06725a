// Package table reads rows of numbers from CSV, TSV, space-separated and LIBSVM files, gzipped or not.
package table

import (
	"errors"
	"io"

	"facerec/modelfmt"
)

// Table is a whole training table.
type Table struct {
	// Input describes the columns, as a model trained on them records it. Channels is a row's width.
	Input modelfmt.Input
	// Values has Input.Channels numbers for each label.
	Values []float32
	Labels []string
}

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

// Read reads a training table, whose label column has the given name or number, from 1.
func Read(r io.Reader, label string) (*Table, error) { return nil, errors.ErrUnsupported }

// ReadAs reads a labelled table that has another's columns, such as a test set.
func ReadAs(r io.Reader, input modelfmt.Input) (*Table, error) { return nil, errors.ErrUnsupported }

// Reader reads rows for a model.
type Reader struct{}

// NewReader reads rows of the given columns from r.
func NewReader(r io.Reader, input modelfmt.Input) *Reader { return &Reader{} }

// Next returns the rows that have arrived, or io.EOF.
func (r *Reader) Next() (*Batch, error) { return nil, errors.ErrUnsupported }
