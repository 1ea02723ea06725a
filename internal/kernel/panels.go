package kernel

import (
	"math"
	"slices"
)

// Panels is a matrix that lies in memory sixteen columns at a time, so that a
// kernel reads or writes a panel from end to end. Cols is a multiple of PanelCols.
type Panels struct {
	Rows, Cols int
	Pitch      int // from panel to panel
	Data       []float32
	Peak       *Peak // covers at least these rows; only integer products need it
}

// Panel returns the sixteen columns from col on, sharing p's memory.
func (p *Panels) Panel(col int) Matrix {
	return View(p.Rows, PanelCols, p.Data[col/PanelCols*p.Pitch:])
}

// Slice returns the rows from fromRow up to but excluding toRow, sharing p's memory.
func (p Panels) Slice(fromRow, toRow int) Panels {
	if fromRow < 0 || toRow < fromRow || toRow > p.Rows {
		panic("kernel: rows out of range")
	}
	p.Rows, p.Data = toRow-fromRow, p.Data[fromRow*PanelCols:]
	return p
}

// Windows returns p as the left operand of Packed.MulPanel.
func (p *Panels) Windows() Windows {
	return Windows{Data: p.Data, Stride: PanelCols, Run: PanelCols, Runs: p.Cols / PanelCols, Pitch: p.Pitch}
}

// Peak follows the largest magnitude that kernels store, which costs them less
// than a pass of its own would. Each lane holds the bits of a float32 without
// the sign; compared as integers, a NaN is the largest.
type Peak [8]uint32

// Include raises the peak to cover v.
func (p *Peak) Include(v float32) { p[0] = max(p[0], math.Float32bits(v)<<1) }

// Value returns the largest magnitude so far, or NaN if there was one.
func (p *Peak) Value() float32 { return math.Float32frombits(slices.Max(p[:]) >> 1) }

// MaxPool sets each pixel of dst, a panel, to the largest of two pixels of upper and the two below them.
func MaxPool(dst Matrix, upper, lower []float32, peak *Peak) {
	out := outputTo(&dst, &Epilogue{Peak: peak}, 0)
	maxPoolTiles(&out, upper[:2*dst.Rows*PanelCols], lower[:2*dst.Rows*PanelCols])
}

func maxPoolTilesGo(out *output, upper, lower []float32) {
	for x := range out.rows {
		a, b := (*[2 * PanelCols]float32)(upper[2*x*PanelCols:]), (*[2 * PanelCols]float32)(lower[2*x*PanelCols:])
		var largest [PanelCols]float32
		for c := range largest {
			largest[c] = max(a[c], a[PanelCols+c], b[c], b[PanelCols+c])
		}
		out.store(x, &largest)
	}
}
