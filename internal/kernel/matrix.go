// Package kernel holds the arithmetic that facerec spends its time in: the
// matrix product, convolution rows and vector operations.
//
// Every kernel has a plain Go twin, which is its specification and runs on
// processors without AVX2 or NEON and under -tags purego. The assembly is
// written by the program in ./gen. Shapes that disagree are the caller's bug
// and panic before any assembly runs.
package kernel

// Matrix is a row-major view of float32 values. Row i starts at Data[i*Stride].
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float32
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return View(rows, cols, make([]float32, rows*cols))
}

// View treats the first rows*cols values of data as a matrix, without copying.
func View(rows, cols int, data []float32) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Repeated returns a matrix whose rows are all the same memory.
func Repeated(row []float32, rows int) Matrix { return Matrix{Rows: rows, Cols: len(row), Data: row} }

// Row returns row i, sharing m's memory.
func (m Matrix) Row(i int) []float32 {
	start := i * m.Stride
	return m.Data[start : start+m.Cols : start+m.Cols]
}

// Slice returns the rows from fromRow up to but excluding toRow, sharing m's memory.
func (m Matrix) Slice(fromRow, toRow int) Matrix {
	if fromRow < 0 || toRow < fromRow || toRow > m.Rows {
		panic("kernel: rows out of range")
	}
	m.Rows = toRow - fromRow
	if m.Rows == 0 {
		m.Data = m.Data[:0]
		return m
	}
	m.Data = m.Data[fromRow*m.Stride:][:m.span()]
	return m
}

// Columns returns the columns from fromCol up to but excluding toCol, sharing m's memory.
func (m Matrix) Columns(fromCol, toCol int) Matrix {
	if fromCol < 0 || toCol < fromCol || toCol > m.Cols {
		panic("kernel: columns out of range")
	}
	m.Cols = toCol - fromCol
	if m.Rows > 0 {
		m.Data = m.Data[fromCol:][:m.span()]
	}
	return m
}

// Gather returns a copy of the given rows, in the given order.
func (m Matrix) Gather(rows []int) Matrix {
	out := NewMatrix(len(rows), m.Cols)
	for i, row := range rows {
		copy(out.Row(i), m.Row(row))
	}
	return out
}

// span is the number of values from the first element to the last.
func (m *Matrix) span() int {
	if m.Rows == 0 {
		return 0
	}
	return (m.Rows-1)*m.Stride + m.Cols
}

// mustBe panics unless m has this shape and Data holds all of it.
func (m *Matrix) mustBe(rows, cols int) {
	if m.Rows != rows || m.Cols != cols || m.Stride < 0 || len(m.Data) < m.span() {
		panic("kernel: matrix shapes disagree")
	}
}
