package kernel

// PanelCols is the width of a panel of a packed matrix, and so of a tile.
const PanelCols = 16

// Packed is the K×N right operand of a product, rearranged once into panels of
// sixteen columns that the tile kernels read in order. The zero value is an
// empty matrix, ready for Repack.
type Packed struct {
	k, n int
	data []float32 // [panel][k][PanelCols]; the last panel is padded with zeros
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
// with the k values of row i, for i from 0 to n-1 in order. Its memory is Lasting.
func PackRows(n, k int, row func(dst []float32, i int)) *Packed {
	p := new(Packed)
	p.RepackRows(n, k, row)
	return p
}

// RepackRows is PackRows, reusing p's memory.
func (p *Packed) RepackRows(n, k int, row func(dst []float32, i int)) {
	s := packPool.Get().(*packScratch)
	defer packPool.Put(s)
	p.k, p.n, p.data = k, n, p.data[:cap(p.data)]
	p.data = Reuse(&p.data, k*roundUp(n, PanelCols))
	rows := View(min(n, PanelCols), k, Reuse(&s.weights, min(n, PanelCols)*k))
	for j := 0; j < n; j += PanelCols {
		count := min(PanelCols, n-j)
		for i := range count {
			row(rows.Row(i), j+i)
		}
		p.packPanelT(j, rows.Slice(0, count))
	}
}

// Repack replaces p with the K×N matrix b, reusing its memory.
func (p *Packed) Repack(b Matrix) {
	p.resize(b.Rows, b.Cols)
	p.packRows(0, b)
}

// packRows fills the rows of p from the first on. It reads a few rows of b at a
// time, as whole columns would miss the cache at every value.
func (p *Packed) packRows(first int, b Matrix) {
	const block = 16
	for from := 0; from < b.Rows; from += block {
		to := min(from+block, b.Rows)
		for j := 0; j < p.n; j += PanelCols {
			panel := p.panel(j)[first*PanelCols:]
			for k := from; k < to; k++ {
				dst, src := (*[PanelCols]float32)(panel[k*PanelCols:]), b.Data[k*b.Stride+j:]
				if j+PanelCols <= p.n {
					values := [PanelCols]float32(src) // by way of a variable, the copy is inlined
					*dst = values
				} else {
					clear(dst[copy(dst[:], src[:p.n-j]):])
				}
			}
		}
	}
}

// RepackT replaces p with the transpose of the N×K matrix bT, reusing its memory.
func (p *Packed) RepackT(bT Matrix) {
	p.resize(bT.Cols, bT.Rows)
	for j := 0; j < p.n; j += PanelCols {
		p.packPanelT(j, bT.Slice(j, min(j+PanelCols, p.n)))
	}
}

func (p *Packed) packPanelT(col int, rows Matrix) {
	panel := View(p.k, PanelCols, p.panel(col))
	if rows.Rows < PanelCols {
		clear(panel.Data)
	}
	Transpose(panel.Columns(0, rows.Rows), rows)
}

func (p *Packed) resize(k, n int) {
	p.k, p.n = k, n
	Sized(&p.data, k*roundUp(n, PanelCols))
}

// panel returns the panel that starts at column col.
func (p *Packed) panel(col int) []float32 {
	return p.data[col*p.k:][:PanelCols*p.k]
}
