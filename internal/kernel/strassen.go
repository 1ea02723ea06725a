package kernel

// A large integer product is split once by Strassen's method (Gaussian
// Elimination is not Optimal, 1969): seven products of quadrants stand in for
// eight. In integers that changes no result. The quadrants of the weights come
// from two neighbouring panels. Of an odd number of rows, both halves have the
// middle one.

// repaysSplitting weighs the saving against mixing the rows, and against fetching 7/4 of the weights.
func repaysSplitting(m, k, n int) bool {
	return k%(2*PanelCols) == 0 && n >= 128 && (k >= 256 && m >= 48 || k >= 128 && m >= 128)
}

// The quadrants, by row and column.
const (
	q11 = iota
	q12
	q21
	q22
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
}{
	{a: mix{first: q22}, b: mix{q21, -1, q11}, keep: m4},
	{a: mix{q11, 1, q12}, b: mix{first: q22}, keep: m5},
	{a: mix{q11, 1, q22}, b: mix{q11, 1, q22}, plus: m4, minus: m5, keep: shared},
	{a: mix{q12, -1, q22}, b: mix{q21, 1, q22}, plus: shared},
	{a: mix{q21, 1, q22}, b: mix{first: q11}, plus: m4, keep: c21},
	{a: mix{first: q11}, b: mix{q12, -1, q22}, plus: m5, keep: c12},
	{a: mix{q21, -1, q11}, b: mix{q11, 1, q12}, plus: shared, alsoPlus: c12, minus: c21},
}

const (
	leftSteps  = 5
	splitParts = len(strassen) + 2
)

// The rows have a part for each product. Two are quadrants as they are; the
// other two quadrants only pass through parts of their own.
var quadrantParts = [4]int{q11: 5, q12: splitParts - 2, q21: splitParts - 1, q22: 0}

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
func (r *IntRows) setSplit(a *Panels, factor float32) {
	const quadrantValues = 2048
	half, cols := ceilDiv(a.Rows, 2), a.Cols/2
	height := roundUp(ceilDiv(quadrantValues, cols), intTileRows)
	quadrant := Panels{Cols: cols, Pitch: a.Pitch}
	for row := 0; row < half; row += height {
		quadrant.Rows = min(height, half-row)
		var rounded [4][]int32
		for q, part := range quadrantParts {
			from := row
			if part >= len(strassen) {
				from = 0
			}
			pairs, terms := r.part(part, from)
			rounded[q], quadrant.Data = pairs, a.Data[(row+q/2*(a.Rows-half))*PanelCols+q%2*cols/PanelCols*a.Pitch:]
			r.round(pairs, terms, &quadrant, factor)
		}
		for i := range strassen {
			if m := &strassen[i].a; m.sign != 0 {
				pairs, terms := r.part(i, row)
				addBlocks(pairs, terms[:roundUp(quadrant.Rows, intTileRows)], rounded[m.first], rounded[m.second], cols, m.sign)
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
	var slots [1 + keptSlots][]int32
	for i := range keptSlots {
		slots[1+i] = a.kept[i*rows*PanelCols:][:rows*PanelCols]
	}
	var carries intCarries
	var in intOperands
	out.rows, in.scale, in.carries, in.prefetchStep = rows, a.scale, &carries, a.prefetchStep
	for i := first; i < end; i++ {
		step := &strassen[i]
		in.a, in.terms = a.part(i, 0)
		in.b = p.pairs[(panel/2*len(strassen)+i)*size:][:size]
		carries.plus, carries.alsoPlus, carries.minus, carries.keep = slots[step.plus], slots[step.alsoPlus], slots[step.minus], slots[step.keep]
		// A panel's last two steps complete its upper half, and then its lower.
		if half := i - (end - 2); half >= 0 {
			in.columns = &p.columns[panel][half]
			out.skip(half * (a.rows - rows))
		}
		intTiles(out, &in)
	}
}
