package kernel

import "sync"

// gemmScratch holds one slab of Gemm's operands, rearranged.
type gemmScratch struct {
	a []float32
	b Packed
}

var gemmPool = sync.Pool{New: func() any { return new(gemmScratch) }}

// Gemm sets dst = alpha·op(a)·op(b) + beta·dst on all threads, where op
// transposes if asked. With a beta of zero, dst's old values are not read.
func Gemm(dst Matrix, alpha float32, a Matrix, transA bool, b Matrix, transB bool, beta float32) {
	depth, depthOfB := a.Cols, b.Rows
	if transA {
		depth = a.Rows
	}
	if transB {
		depthOfB = b.Cols
	}
	if depth != depthOfB {
		panic("kernel: matrix shapes disagree")
	}
	var e Epilogue
	if beta != 0 {
		e.Add = dst
		for i := 0; i < dst.Rows && beta != 1; i++ {
			Scale(dst.Row(i), beta)
		}
	}
	scratch := gemmPool.Get().(*gemmScratch)
	defer gemmPool.Put(scratch)
	// Working in slabs keeps the scratch small and in cache, however long the sums are.
	const slab = 2 * blockDepth
	for k := 0; k == 0 || k < depth; k += slab {
		end := min(k+slab, depth)
		if transB {
			scratch.packT(b.Columns(k, end), alpha)
		} else {
			scratch.pack(b.Slice(k, end), alpha)
		}
		if transA {
			MulParallel(dst, scratch.transposed(a.Slice(k, end)), &scratch.b, e)
		} else {
			MulParallel(dst, a.Columns(k, end), &scratch.b, e)
		}
		e.Add = dst
	}
}

// inStrips calls do for strips of m's rows, in parallel if m is large.
func inStrips(m Matrix, do func(first int, strip Matrix)) {
	const height, minParallelValues = 4 * PanelCols, 1 << 17
	if m.Rows*m.Cols < minParallelValues {
		do(0, m)
		return
	}
	Parallel(ceilDiv(m.Rows, height), func(i int) {
		do(i*height, m.Slice(i*height, min((i+1)*height, m.Rows)))
	})
}

func (s *gemmScratch) pack(b Matrix, alpha float32) {
	s.b.resize(b.Rows, b.Cols)
	inStrips(b, func(first int, strip Matrix) {
		s.b.packRows(first, strip)
		for col := 0; col < b.Cols && alpha != 1; col += PanelCols {
			Scale(s.b.panel(col)[first*PanelCols:][:strip.Rows*PanelCols], alpha)
		}
	})
}

func (s *gemmScratch) packT(bT Matrix, alpha float32) {
	s.b.resize(bT.Cols, bT.Rows)
	inStrips(bT, func(first int, strip Matrix) {
		for i := 0; i < strip.Rows; i += PanelCols {
			s.b.packPanelT(first+i, strip.Slice(i, min(i+PanelCols, strip.Rows)))
			if alpha != 1 {
				Scale(s.b.panel(first+i), alpha)
			}
		}
	})
}

func (s *gemmScratch) transposed(a Matrix) Matrix {
	t := View(a.Cols, a.Rows, Sized(&s.a, a.Rows*a.Cols))
	inStrips(a, func(first int, strip Matrix) {
		Transpose(t.Columns(first, first+strip.Rows), strip)
	})
	return t
}
