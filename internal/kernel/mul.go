package kernel

// Epilogue is what a product does to its sums before storing them.
type Epilogue struct {
	Bias  []float32 // one value a column, or nil
	Act   Activation
	Slope []float32 // one value a column, for PReLU
	Add   Matrix    // optional residual, added before Act; it may be dst itself
}

// Mul sets dst = act(a·b + bias + add) on the calling goroutine, without allocating.
func Mul(dst, a Matrix, b *Packed, e Epilogue) {
	a.mustBe(dst.Rows, b.k)
	dst.mustBe(a.Rows, b.n)
	for j := 0; j < b.n; j += panelCols {
		panel := b.panel(j)
		for i := range a.Rows {
			var s [panelCols]float32
			for k, v := range a.Row(i) {
				w := (*[panelCols]float32)(panel[k*panelCols:])
				for c := 0; c < panelCols; c += 4 {
					s[c] += v * w[c]
					s[c+1] += v * w[c+1]
					s[c+2] += v * w[c+2]
					s[c+3] += v * w[c+3]
				}
			}
			out := dst.Row(i)[j:min(j+panelCols, b.n)]
			for c := range out {
				if e.Bias != nil {
					s[c] += e.Bias[j+c]
				}
				if e.Add.Data != nil {
					s[c] += e.Add.Row(i)[j+c]
				}
				if e.Act == PReLU && s[c] < 0 {
					s[c] *= e.Slope[j+c]
				}
				out[c] = s[c]
			}
			if e.Act != PReLU {
				Activate(out, e.Act)
			}
		}
	}
}

// MulParallel is Mul on all threads, with the same result to the bit.
func MulParallel(dst, a Matrix, b *Packed, e Epilogue) {
	Parallel(ceilDiv(a.Rows, 48), func(i int) {
		from, to := i*48, min(i*48+48, a.Rows)
		part := e
		if e.Add.Data != nil {
			part.Add = e.Add.Slice(from, to)
		}
		Mul(dst.Slice(from, to), a.Slice(from, to), b, part)
	})
}

// Gemm sets dst = alpha·op(a)·op(b) + beta·dst, where op transposes if asked.
func Gemm(dst Matrix, alpha float32, a Matrix, transA bool, b Matrix, transB bool, beta float32) {
	var p Packed
	if transB {
		p.RepackT(b)
	} else {
		p.Repack(b)
	}
	Scale(p.data, alpha)
	if transA {
		t := NewMatrix(a.Cols, a.Rows)
		Transpose(t, a)
		a = t
	}
	var e Epilogue
	if beta != 0 {
		for i := range dst.Rows {
			Scale(dst.Row(i), beta)
		}
		e.Add = dst
	}
	MulParallel(dst, a, &p, e)
}
