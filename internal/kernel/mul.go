package kernel

import "runtime"

// A product is cut into blocks of blockRows×blockDepth values of a, which stay
// in the second-level cache while each panel of b stays in the first. Sums are
// cut at the same depths whatever the other sizes, so a row's result never
// depends on its batch or on the number of threads.
const (
	blockRows  = 96
	blockDepth = 384

	// minParallelWork is the number of multiply-adds that repay waking a thread.
	minParallelWork = 1 << 21
)

// Mul sets dst = act(a·b + bias + add) on the calling goroutine, without allocating.
func Mul(dst, a Matrix, b *Packed, e Epilogue) {
	checkProduct(dst, a, b, &e)
	for row := 0; row < a.Rows; row += blockRows {
		mulBlock(dst, a, b, e, row, 0, b.n)
	}
}

// MulParallel is Mul on all threads, with the same result to the bit.
func MulParallel(dst, a Matrix, b *Packed, e Epilogue) {
	threads := runtime.GOMAXPROCS(0)
	if threads == 1 || int64(a.Rows)*int64(b.k)*int64(b.n) < minParallelWork {
		Mul(dst, a, b, e)
		return
	}
	checkProduct(dst, a, b, &e)
	down := ceilDiv(a.Rows, blockRows)
	width := roundUp(ceilDiv(b.n, ceilDiv(4*threads, down)), PanelCols)
	across := ceilDiv(b.n, width)
	shared := e // only this copy moves to the heap
	Parallel(down*across, func(i int) {
		col := i % across * width
		mulBlock(dst, a, b, shared, i/across*blockRows, col, min(col+width, b.n))
	})
}

func checkProduct(dst, a Matrix, b *Packed, e *Epilogue) {
	a.mustBe(dst.Rows, b.k)
	dst.mustBe(a.Rows, b.n)
	if e.Add.Data != nil {
		e.Add.mustBe(a.Rows, b.n)
	}
}

// mulBlock computes up to blockRows rows of the columns from fromCol to toCol.
func mulBlock(dst, a Matrix, b *Packed, e Epilogue, row, fromCol, toCol int) {
	if fromCol == toCol {
		return
	}
	end := min(row+blockRows, a.Rows)
	dst, a = dst.Slice(row, end), a.Slice(row, end)
	if e.Add.Data != nil {
		e.Add = e.Add.Slice(row, end)
	}
	wholeCols := toCol &^ (PanelCols - 1)
	ofPanel := e
	for k := 0; k == 0 || k < b.k; k += blockDepth {
		for col := fromCol; col < wholeCols; col += PanelCols {
			panel := dst.Columns(col, col+PanelCols)
			if e.Add.Data != nil {
				ofPanel.Add = e.Add.Columns(col, col+PanelCols)
			}
			mulDepth(&panel, &a, b.panel(col), k, &ofPanel, col)
		}
	}
	if wholeCols < toCol {
		mulLastColumns(dst, a, b, &e, wholeCols)
	}
	e.activateRest(dst.Columns(fromCol, toCol))
}

// mulDepth adds the block of terms that starts at depth k to one panel of dst.
// The first block brings the bias and the residual, and the last activates.
func mulDepth(dst, a *Matrix, panel []float32, k int, e *Epilogue, col int) {
	out := outputTo(dst, e, col)
	depth := min(blockDepth, a.Cols-k)
	if k > 0 {
		out.bias, out.add, out.addStride = noBias[:], out.dst, out.dstStride
	}
	if k+depth < a.Cols {
		out.finish = finishNone
	}
	floatTiles(&out, &floatOperands{a: a.Data[k:], b: panel[k*PanelCols:], stride: a.Stride, run: depth, runs: 1})
}

// mulLastColumns computes a partial panel by way of a whole one on the stack.
func mulLastColumns(dst, a Matrix, b *Packed, e *Epilogue, col int) {
	const height = 24
	var (
		bias, slope [PanelCols]float32
		sums        [height * PanelCols]float32
	)
	padded := Epilogue{Bias: bias[:], Slope: slope[:], Act: e.Act, Low: e.Low, High: e.High}
	if e.Bias != nil {
		copy(bias[:], e.Bias[col:b.n])
	}
	if e.Act == PReLU {
		copy(slope[:], e.Slope[col:b.n])
	}
	for row := 0; row < a.Rows; row += height {
		rows := a.Slice(row, min(row+height, a.Rows))
		panel := View(rows.Rows, PanelCols, sums[:])
		if e.Add.Data != nil {
			for i := range rows.Rows {
				copy(panel.Row(i), e.Add.Row(row + i)[col:])
			}
			padded.Add = panel
		}
		for k := 0; k == 0 || k < b.k; k += blockDepth {
			mulDepth(&panel, &rows, b.panel(col), k, &padded, 0)
		}
		for i := range rows.Rows {
			copy(dst.Row(row + i)[col:], panel.Row(i))
		}
	}
}
