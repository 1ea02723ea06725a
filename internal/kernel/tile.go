package kernel

// Epilogue is what a product does to its sums before storing them.
type Epilogue struct {
	Bias      []float32 // one value a column, or nil
	Act       Activation
	Slope     []float32 // one value a column, for PReLU
	Low, High float32   // for Clip
	Add       Matrix    // optional residual, added before Act; it may be dst itself
	Peak      *Peak     // optional, for single panels; it sees values before Sigmoid or Tanh
}

// The activations that kernels apply to sums still in registers.
const (
	finishNone = iota
	finishPReLU
	finishClamp
	finishReLU
)

// fused returns the part of e's activation that a kernel applies.
func (e *Epilogue) fused() (finish int, low, high float32) {
	switch e.Act {
	case ReLU:
		return finishReLU, 0, infinity
	case Clip:
		return finishClamp, e.Low, e.High
	case PReLU:
		return finishPReLU, 0, 0
	default:
		return finishNone, 0, 0
	}
}

// activateRest applies an activation that no kernel does.
func (e *Epilogue) activateRest(dst Matrix) {
	switch {
	case e.Act != Sigmoid && e.Act != Tanh:
	case dst.Stride == dst.Cols:
		Activate(dst.Data[:dst.span()], e.Act)
	default:
		for i := range dst.Rows {
			Activate(dst.Row(i), e.Act)
		}
	}
}

// output tells a tile kernel how to finish one panel of sums, and where to store it.
type output struct {
	dst, add             []float32 // rows of PanelCols values; add may be nil
	bias, slope          []float32
	rows                 int
	dstStride, addStride int
	finish               int
	low, high            float32
	peak                 *Peak
}

var noBias [PanelCols]float32

// outputTo describes dst, one panel wide, which takes the columns from col on of
// a product that e finishes. The residual is that panel's alone.
func outputTo(dst *Matrix, e *Epilogue, col int) (o output) {
	dst.mustBe(dst.Rows, PanelCols)
	o.dst, o.rows, o.dstStride = dst.Data, dst.Rows, dst.Stride
	o.bias = noBias[:]
	if e.Bias != nil {
		o.bias = e.Bias[col : col+PanelCols]
	}
	if e.Act == PReLU {
		o.slope = e.Slope[col : col+PanelCols]
	}
	if e.Add.Data != nil {
		e.Add.mustBe(dst.Rows, PanelCols)
		o.add, o.addStride = e.Add.Data, e.Add.Stride
	}
	o.finish, o.low, o.high = e.fused()
	o.peak = e.Peak
	return o
}

// skip moves on by some rows.
func (o *output) skip(rows int) {
	if o.dst = o.dst[rows*o.dstStride:]; o.add != nil {
		o.add = o.add[rows*o.addStride:]
	}
}

// store finishes the sums of one row, bias included, and stores them.
func (o *output) store(row int, sums *[PanelCols]float32) {
	if o.add != nil {
		for i, v := range o.add[row*o.addStride:][:PanelCols] {
			sums[i] += v
		}
	}
	switch o.finish {
	case finishClamp, finishReLU:
		clampGo(sums[:], o.low, o.high)
	case finishPReLU:
		for i, v := range sums {
			if v < 0 {
				sums[i] = v * o.slope[i]
			}
		}
	}
	copy(o.dst[row*o.dstStride:][:PanelCols], sums[:])
	if o.peak != nil {
		o.peak.Include(maxMagnitudeGo(sums[:]))
	}
}

// floatOperands are rows of a, and one panel b. A row is made of one or more
// runs of values with gaps between them, as the window of a convolution is.
type floatOperands struct {
	a, b      []float32
	stride    int // from row to row
	run, runs int
	gapBytes  int
}

func floatTilesGo(out *output, in *floatOperands) {
	for row := range out.rows {
		sums := [PanelCols]float32(out.bias)
		for run := range in.runs {
			a := in.a[row*in.stride+run*(in.run+in.gapBytes/4):][:in.run]
			b := in.b[run*in.run*PanelCols:]
			for half := 0; half < PanelCols; half += 8 {
				addProducts((*[8]float32)(sums[half:]), a, b, half)
			}
		}
		out.store(row, &sums)
	}
}

// addProducts keeps its eight sums in variables, and so in registers.
func addProducts(s *[8]float32, a, panel []float32, col int) {
	s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
	for k, v := range a {
		w := panel[k*PanelCols+col : k*PanelCols+col+8 : k*PanelCols+col+8]
		s0 += v * w[0]
		s1 += v * w[1]
		s2 += v * w[2]
		s3 += v * w[3]
		s4 += v * w[4]
		s5 += v * w[5]
		s6 += v * w[6]
		s7 += v * w[7]
	}
	*s = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}

// Windows is a left operand whose rows lie in a picture: row i is Runs runs of
// Run values, starting at Data[i*Stride] and Pitch values apart.
type Windows struct {
	Data                     []float32
	Stride, Run, Runs, Pitch int
}

// MulPanel sets dst, PanelCols wide, to the columns from col on of
// act(a·p + bias + add). Col is a multiple of PanelCols. The bias and slopes are
// indexed by the product's columns, and must fill the panel; the residual is shaped like dst.
func (p *Packed) MulPanel(dst Matrix, a Windows, col int, e *Epilogue) {
	if dst.Rows == 0 {
		return
	}
	if a.Runs < 1 || a.Run*a.Runs != p.k || a.Stride < 0 || a.Pitch < 0 ||
		len(a.Data) < (dst.Rows-1)*a.Stride+(a.Runs-1)*a.Pitch+a.Run {
		panic("kernel: windows and weights disagree")
	}
	out := outputTo(&dst, e, col)
	floatTiles(&out, &floatOperands{a: a.Data, b: p.panel(col), stride: a.Stride, run: a.Run, runs: a.Runs, gapBytes: 4 * (a.Pitch - a.Run)})
	e.activateRest(dst)
}
