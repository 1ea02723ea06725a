package kernel

// DepthwiseFilter is a 3×3 filter for each of PanelCols channels, by position.
type DepthwiseFilter [9][PanelCols]float32

// Apply filters rows of pixels, each pixel PanelCols values, with a pixel of
// zeros beyond either end of a row. The window moves by step, 1 or 2, both ways.
// The first and last rows are borders. Dst has a row for each place, and e is as
// for Packed.MulPanel.
func (f *DepthwiseFilter) Apply(dst Matrix, rows [][]float32, step, col int, e *Epilogue) {
	width := len(rows[0]) / PanelCols
	across, down := ceilDiv(width, step), (len(rows)-3)/step+1
	for _, row := range rows {
		if len(row) != width*PanelCols || len(rows) < 3 || dst.Rows != across*down {
			panic("kernel: depthwise rows disagree")
		}
	}
	out := outputTo(&dst, e, col)
	out.rows = across
	if step == 1 {
		depthwiseStep1(&out, rows, f)
	} else {
		depthwiseStep2(&out, rows, f)
	}
	e.activateRest(dst)
}

func depthwiseStep1Go(out *output, rows [][]float32, f *DepthwiseFilter) { f.applyGo(out, rows, 1) }

func depthwiseStep2Go(out *output, rows [][]float32, f *DepthwiseFilter) { f.applyGo(out, rows, 2) }

func (f *DepthwiseFilter) applyGo(out *output, rows [][]float32, step int) {
	type pixel = [PanelCols]float32
	width, place := len(rows[0])/PanelCols, 0
	for y := 0; y+3 <= len(rows); y += step {
		for x := 0; x < width; x += step {
			sums := pixel(out.bias)
			for at := max(x-1, 0); at < min(x+2, width); at++ {
				a, m, b := (*pixel)(rows[y][at*PanelCols:]), (*pixel)(rows[y+1][at*PanelCols:]), (*pixel)(rows[y+2][at*PanelCols:])
				wa, wm, wb := &f[at-x+1], &f[at-x+4], &f[at-x+7]
				for c := range sums {
					sums[c] = sums[c] + a[c]*wa[c] + m[c]*wm[c] + b[c]*wb[c]
				}
			}
			out.store(place, &sums)
			place++
		}
	}
}
