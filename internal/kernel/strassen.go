package kernel

// A large integer product is split once by Strassen's method (Gaussian
// Elimination is not Optimal, 1969): seven products of quadrants stand in for
// eight. In integers that changes no result. The quadrants of the weights come
// from two neighbouring panels. Of an odd number of rows, both halves have the
// middle one.

func repaysSplitting(m, k, n int) bool {
	return k%(2*PanelCols) == 0 && m >= 48 && k >= 128 && n >= 128
}

// The quadrants, by row and column.
const (
	q11 = iota
	q12
	q21
	q22
	noQuadrant
)

// mix is first + sign·second.
type mix struct{ first, sign, second int }

// The sums that wait for a later step.
const (
	noSlot = iota
	m4
	m5
	shared // M1 + M4 − M5
	c21
	c12
	keptSlots = c12
)

// strassen lists the seven products. The first five make the left panel.
var strassen = [7]struct {
	a, b                        mix
	plus, alsoPlus, minus, keep int
	completes                   int
}{
	{a: mix{first: q22}, b: mix{q21, -1, q11}, keep: m4, completes: noQuadrant},
	{a: mix{q11, 1, q12}, b: mix{first: q22}, keep: m5, completes: noQuadrant},
	{a: mix{q11, 1, q22}, b: mix{q11, 1, q22}, plus: m4, minus: m5, keep: shared, completes: noQuadrant},
	{a: mix{q12, -1, q22}, b: mix{q21, 1, q22}, plus: shared, completes: q11},
	{a: mix{q21, 1, q22}, b: mix{first: q11}, plus: m4, keep: c21, completes: q21},
	{a: mix{first: q11}, b: mix{q12, -1, q22}, plus: m5, keep: c12, completes: q12},
	{a: mix{q21, -1, q11}, b: mix{q11, 1, q12}, plus: shared, alsoPlus: c12, minus: c21, completes: q22},
}

const (
	leftSteps = 5
	// The rows have a part for each product, and two for the quadrants that none takes alone.
	splitParts = len(strassen) + 2
)

// splitWeights turns two panels of depth k into the seven half panels.
func splitWeights(dst, panels []int32, k int) {
	size := len(panels) / 4
	quadrant := func(q int) []int32 { return panels[(q%2*2+q/2)*size:][:size] }
	var unused [PanelCols]int32
	for i, step := range strassen {
		if half := dst[i*size:][:size]; step.b.sign == 0 {
			copy(half, quadrant(step.b.first))
		} else {
			addBlocks(half, unused[:], quadrant(step.b.first), quadrant(step.b.second), k/2, step.b.sign)
		}
	}
}

// setSplit works on a few rows at a time, so that the quadrants are mixed in the first-level cache.
func (r *IntRows) setSplit(a Panels, factor float32) {
	const quadrantValues = 1024
	half, cols := ceilDiv(a.Rows, 2), a.Cols/2
	height := roundUp(ceilDiv(quadrantValues, cols), intTileRows)
	for row := 0; row < half; row += height {
		rows := min(height, half-row)
		quadrants := [4]intBlocks{q11: r.part(leftSteps, row), q12: r.part(splitParts-2, 0), q21: r.part(splitParts-1, 0), q22: r.part(0, row)}
		for q := range quadrants {
			start := (row+q/2*(a.Rows-half))*PanelCols + q%2*cols/PanelCols*a.Pitch
			r.round(quadrants[q], Panels{Rows: rows, Cols: cols, Pitch: a.Pitch, Data: a.Data[start:]}, factor)
		}
		for i := range strassen {
			if m := &strassen[i].a; m.sign != 0 {
				dst := r.part(i, row)
				addBlocks(dst.pairs, dst.terms[:roundUp(rows, intTileRows)], quadrants[m.first].pairs, quadrants[m.second].pairs, cols, m.sign)
			}
		}
	}
}

func (p *PackedInts) multiplySplit(out *output, a *IntRows, panel int) {
	first, end := 0, leftSteps
	if panel%2 == 0 {
		a.keptLeft = panel
	} else if first, end = leftSteps, len(strassen); a.keptLeft != panel-1 {
		panic("kernel: panels out of order")
	}
	size, rows := p.k/4*PanelCols, ceilDiv(a.rows, 2)
	slot := func(i int) []int32 {
		if i == noSlot {
			return nil
		}
		return a.kept[(i-1)*rows*PanelCols:][:rows*PanelCols]
	}
	halves := [2]output{*out, *out}
	halves[0].rows, halves[1].rows = rows, rows
	halves[1].dst = out.dst[(a.rows-rows)*out.dstStride:]
	if out.add != nil {
		halves[1].add = out.add[(a.rows-rows)*out.addStride:]
	}
	var carries intCarries
	in := intOperands{scale: a.scale, carries: &carries, prefetchStep: prefetchStep(rows)}
	for i := first; i < end; i++ {
		step, half := &strassen[i], 0
		in.a, in.b, in.columns = a.part(i, 0), p.pairs[(panel/2*len(strassen)+i)*size:][:size], nil
		carries = intCarries{slot(step.plus), slot(step.alsoPlus), slot(step.minus), slot(step.keep)}
		if step.completes != noQuadrant {
			half = step.completes / 2
			in.columns = &p.columns[panel][half]
		}
		intTiles(&halves[half], &in)
	}
}
