package kernel

// DepthwiseFilter is a 3×3 filter for each of PanelCols channels.
type DepthwiseFilter struct {
	// The assembly expects these three first, in this order.
	taps        [9][PanelCols]float32
	bias, slope [PanelCols]float32

	finish    int
	low, high float32
}

// NewDepthwiseFilter takes the channels from col on of taps, which has a row
// for each of the nine positions, and of e's bias and slopes. E has no
// residual, and its activation is None, ReLU, PReLU or Clip.
func NewDepthwiseFilter(taps Matrix, col int, e *Epilogue) (f DepthwiseFilter) {
	if e.Act == Sigmoid || e.Act == Tanh || e.Add.Data != nil {
		panic("kernel: a depthwise filter can't apply this epilogue")
	}
	for i := range f.taps {
		copy(f.taps[i][:], taps.Row(i)[col:])
	}
	if e.Bias != nil {
		copy(f.bias[:], e.Bias[col:])
	}
	if e.Act == PReLU {
		copy(f.slope[:], e.Slope[col:])
	}
	f.finish, f.low, f.high = e.fused()
	return f
}

// Row filters the middle of three rows of pixels, each pixel PanelCols values,
// with a pixel of zeros beyond either end. It writes every pixel, or with a step
// of 2 every other one, dstStride values apart.
func (f *DepthwiseFilter) Row(dst []float32, dstStride int, above, middle, below []float32, step int) {
	last := len(middle)/PanelCols - 1
	if step == 2 {
		last >>= 1
	}
	if last < 0 || len(middle)%PanelCols != 0 || len(above) < len(middle) || len(below) < len(middle) ||
		dstStride < 0 || len(dst) < last*dstStride+PanelCols {
		panic("kernel: depthwise rows disagree")
	}
	if step == 2 {
		depthwiseStride2(dst, dstStride, above, middle, below, f)
	} else {
		depthwiseStride1(dst, dstStride, above, middle, below, f)
	}
}

func depthwiseStride1Go(dst []float32, dstStride int, above, middle, below []float32, f *DepthwiseFilter) {
	f.rowGo(dst, dstStride, above, middle, below, 1)
}

func depthwiseStride2Go(dst []float32, dstStride int, above, middle, below []float32, f *DepthwiseFilter) {
	f.rowGo(dst, dstStride, above, middle, below, 2)
}

func (f *DepthwiseFilter) rowGo(dst []float32, dstStride int, above, middle, below []float32, step int) {
	type pixel = [PanelCols]float32
	width := len(middle) / PanelCols
	for x := 0; x < width; x += step {
		sums := f.bias
		for at := max(x-1, 0); at < min(x+2, width); at++ {
			a, m, b := (*pixel)(above[at*PanelCols:]), (*pixel)(middle[at*PanelCols:]), (*pixel)(below[at*PanelCols:])
			wa, wm, wb := &f.taps[at-x+1], &f.taps[at-x+4], &f.taps[at-x+7]
			for c := range sums {
				sums[c] = sums[c] + a[c]*wa[c] + m[c]*wm[c] + b[c]*wb[c]
			}
		}
		finishGo(sums[:], f.finish, f.low, f.high, f.slope[:])
		copy(dst[x/step*dstStride:][:PanelCols], sums[:])
	}
}
