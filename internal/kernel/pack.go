package kernel

// panelCols is the width of a panel of a packed matrix, and so of a tile.
const panelCols = 16

// Packed is the K×N right operand of a product, rearranged once into panels of
// sixteen columns that the tile kernels read in order. The zero value is an
// empty matrix, ready for Repack.
type Packed struct {
	k, n int
	data []float32 // [panel][k][panelCols]; the last panel is padded with zeros
}

// K is the number of rows, the length of the sums.
func (p *Packed) K() int { return p.k }

// N is the number of columns, the width of the product.
func (p *Packed) N() int { return p.n }

// Pack packs the K×N matrix b.
func Pack(b Matrix) *Packed {
	p := new(Packed)
	p.Repack(b)
	return p
}

// PackT packs the transpose of the N×K matrix bT.
func PackT(bT Matrix) *Packed {
	p := new(Packed)
	p.RepackT(bT)
	return p
}

// PackRows is PackT for a matrix that is never whole in memory: row fills dst
// with the k values of row i, for i from 0 to n-1 in order.
func PackRows(n, k int, row func(dst []float32, i int)) *Packed {
	p := new(Packed)
	p.resize(k, n)
	rows := NewMatrix(min(n, panelCols), k)
	for j := 0; j < n; j += panelCols {
		count := min(panelCols, n-j)
		for i := range count {
			row(rows.Row(i), j+i)
		}
		p.packPanelT(j, rows.Slice(0, count))
	}
	return p
}

// Repack replaces p with the K×N matrix b, reusing its memory.
func (p *Packed) Repack(b Matrix) {
	p.resize(b.Rows, b.Cols)
	for j := 0; j < p.n; j += panelCols {
		panel, count := p.panel(j), min(panelCols, p.n-j)
		for k := range p.k {
			dst := panel[k*panelCols:][:panelCols]
			clear(dst[copy(dst, b.Data[k*b.Stride+j:][:count]):])
		}
	}
}

// RepackT replaces p with the transpose of the N×K matrix bT, reusing its memory.
func (p *Packed) RepackT(bT Matrix) {
	p.resize(bT.Cols, bT.Rows)
	for j := 0; j < p.n; j += panelCols {
		p.packPanelT(j, bT.Slice(j, min(j+panelCols, p.n)))
	}
}

func (p *Packed) packPanelT(col int, rows Matrix) {
	panel := View(p.k, panelCols, p.panel(col))
	if rows.Rows < panelCols {
		clear(panel.Data)
	}
	Transpose(panel.Columns(0, rows.Rows), rows)
}

func (p *Packed) resize(k, n int) {
	p.k, p.n = k, n
	p.data = grow(p.data, k*roundUp(n, panelCols))
}

// panel returns the panel that starts at column col.
func (p *Packed) panel(col int) []float32 {
	return p.data[col*p.k:][:panelCols*p.k]
}

// Transpose writes the transpose of src to dst. They must not overlap.
func Transpose(dst, src Matrix) {
	dst.mustBe(src.Cols, src.Rows)
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}

// grow returns n elements with any contents, in buf's memory if it has room.
func grow[T any](buf []T, n int) []T {
	if cap(buf) < n {
		return make([]T, n)
	}
	return buf[:n]
}
