package kernel

import (
	"math"
	"sync"
	"unsafe"
)

// The integer product takes and gives float32, but multiplies in 16 bits.
//
// Sums use Winograd's identity (A New Algorithm for Inner Product, 1968):
//
//	a₀b₀ + a₁b₁ = (a₀+b₁)(a₁+b₀) − a₀a₁ − b₀b₁
//
// Half of the multiplications become additions, which more of the processor's
// units can do. The last two terms belong to a row alone and to a column alone,
// so they are summed beforehand: the row's starts the sum, and the column's goes
// into the bias. Partial sums may wrap; the total is exact.
//
// The total cannot overflow. Each column of weights is scaled to a length of
// weightNorm, so at most w = weightNorm + √K/2 once rounded, and no row is longer
// than rowNorm. By Cauchy–Schwarz their product is within rowNorm·w, and the
// column's terms within w²/2, or 4.5·w² in a split product. That is below 2³¹.
const (
	// MaxIntDepth is the largest K of an integer product. Longer sums leave too few bits.
	MaxIntDepth = 8192

	weightNorm = 8000
	rowNorm    = 229_000
)

// tiniest stands in for a smaller magnitude, whose reciprocal could overflow.
const tiniest = 1e-30

// IntShape is what both operands of an integer product must agree on.
type IntShape struct {
	k     int
	split bool
}

// NewIntShape plans a product of about m rows by n columns. K is a multiple of
// PanelCols, and at most MaxIntDepth.
func NewIntShape(m, k, n int) IntShape {
	if k <= 0 || k%PanelCols != 0 || k > MaxIntDepth {
		panic("kernel: bad depth for an integer product")
	}
	return IntShape{k, repaysSplitting(m, k, n)}
}

// limit is the largest value in a row. Added to a weight, it must also fit 16
// bits, and so must two of each in a split product.
func (s IntShape) limit() float32 {
	room := math.MaxInt16
	if s.split {
		room /= 2
	}
	return float32(math.Floor(min(float64(room-weightNorm-2), rowNorm/math.Sqrt(float64(s.k)))))
}

// PackedInts is the K×N right operand of an integer product. The zero value is ready for Repack.
type PackedInts struct {
	IntShape
	pairs []int32 // two 16-bit weights each: [panel][k/2][PanelCols]
	// A split product has seven half panels for each two, and a second set of columns for its lower rows.
	columns [][2]intColumns
}

// intColumns turns a panel's sums back into float32, as sum·scale + offset.
type intColumns struct{ scales, offsets [PanelCols]float32 }

type packScratch struct {
	weights []float32
	rounded []int16
	panels  []int32
	zeros   IntRows
}

var packPool = sync.Pool{New: func() any { return new(packScratch) }}

// Repack is PackRows for an integer product, reusing p's memory.
func (p *PackedInts) Repack(shape IntShape, n int, row func(dst []float32, i int)) {
	s := packPool.Get().(*packScratch)
	defer packPool.Put(s)
	panels, size := ceilDiv(n, PanelCols), shape.k/2*PanelCols
	p.IntShape = shape
	Sized(&p.columns, panels)
	s.zeros.setZeros(shape)
	if !p.split {
		pairs := Reuse(&p.pairs, panels*size)
		for i := range panels {
			p.packPanel(pairs[i*size:], i, n, row, s)
			p.findOffsets(i, &s.zeros)
		}
		return
	}
	pairs, two := Reuse(&p.pairs, ceilDiv(panels, 2)*len(strassen)*size/2), Reuse(&s.panels, 2*size)
	for left := 0; left < panels; left += 2 {
		end := min(left+2, panels)
		clear(two[(end-left)*size:])
		for i := left; i < end; i++ {
			p.packPanel(two[(i-left)*size:], i, n, row, s)
		}
		splitWeights(pairs[left/2*len(strassen)*size/2:], two, p.k)
		for i := left; i < end; i++ {
			p.findOffsets(i, &s.zeros)
		}
	}
}

func (p *PackedInts) packPanel(dst []int32, panel, n int, row func(dst []float32, i int), s *packScratch) {
	weights, rounded := Reuse(&s.weights, p.k), Reuse(&s.rounded, PanelCols*p.k)
	var columns intColumns
	count := min(PanelCols, n-panel*PanelCols)
	for i := range count {
		row(weights, panel*PanelCols+i)
		columns.scales[i] = roundWeights(rounded[i*p.k:][:p.k], weights)
	}
	clear(rounded[count*p.k:])
	Transpose(View(p.k/2, PanelCols, asFloats(dst)), View(PanelCols, p.k/2, asFloats(rounded)))
	p.columns[panel] = [2]intColumns{columns, columns}
}

// findOffsets multiplies by rows of zeros, which leaves the columns' own terms.
func (p *PackedInts) findOffsets(panel int, zeros *IntRows) {
	var terms [2 * PanelCols]float32
	p.multiply(&output{dst: terms[:], dstStride: PanelCols, bias: noBias[:], rows: zeros.rows}, zeros, panel)
	for half := range p.columns[panel] {
		copy(p.columns[panel][half].offsets[:], terms[half*PanelCols:])
	}
}

// roundWeights scales w to the length weightNorm, and returns the factor that undoes it.
func roundWeights(dst []int16, w []float32) float32 {
	squares, undo := dot(w, w), float32(1)
	if !(squares > tiniest && squares < 1/tiniest) {
		undo = max(maxMagnitude(w), tiniest)
		scale(w, 1/undo)
		squares = max(dot(w, w), 1)
	}
	factor := weightNorm / float32(math.Sqrt(float64(squares)))
	Round(dst, w, factor)
	return undo / factor
}

// asFloats lets Transpose move pairs, whose bits it doesn't change.
func asFloats[T int16 | int32](x []T) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(x))), len(x)*int(unsafe.Sizeof(x[0]))/4)
}

// IntRows is the left operand of an integer product. The zero value is ready for Set.
type IntRows struct {
	IntShape
	rows               int
	partRows, partCols int // the rows in whole tiles
	prefetchStep       int
	scale              float32
	pairs, terms       []int32   // of each part
	last               []float32 // a partial tile
	// For a split product: sums that wait for a later step, and the panel that those belong to.
	kept     []int32
	keptLeft int
}

// Set rounds a to 16 bits, reusing r's memory. A NaN or an infinity in a's peak
// leaves no finite product.
func (r *IntRows) Set(shape IntShape, a Panels) {
	if a.Cols != shape.k || a.Pitch < 0 || len(a.Data) < (a.Cols/PanelCols-1)*a.Pitch+a.Rows*PanelCols {
		panic("kernel: bad rows for an integer product")
	}
	r.resize(shape, a.Rows)
	largest, limit := max(a.Peak.Value(), tiniest), shape.limit()
	r.scale = largest/limit + (largest - largest) // NaN for an infinity, which Clip would hide
	if r.split {
		r.setSplit(&a, limit/largest)
	} else {
		r.round(r.pairs, r.terms, &a, limit/largest)
	}
}

func (r *IntRows) setZeros(shape IntShape) {
	r.resize(shape, 2)
	r.scale = -1
	clear(r.pairs)
	clear(r.terms)
}

func (r *IntRows) resize(shape IntShape, rows int) {
	r.IntShape, r.rows, r.keptLeft = shape, rows, -1
	parts := 1
	r.partRows, r.partCols = roundUp(rows, intTileRows), r.k
	if r.split {
		parts, r.partRows, r.partCols = splitParts, roundUp(ceilDiv(rows, 2), intTileRows), r.k/2
		Reuse(&r.kept, keptSlots*r.partRows*PanelCols)
	}
	Reuse(&r.pairs, parts*r.partRows*r.partCols/2)
	Reuse(&r.terms, parts*r.partRows)
	// Between them, the tiles fetch one panel of weights.
	r.prefetchStep = min(cacheLine, ceilDiv(2*PanelCols*PanelCols, max(1, r.partRows/intTileRows)))
}

// part returns one of r's matrices, from a row on. A plain product has only one.
func (r *IntRows) part(i, fromRow int) (pairs, terms []int32) {
	from := i*r.partRows + fromRow
	return r.pairs[from*r.partCols/2:], r.terms[from:]
}

func (r *IntRows) round(pairs, terms []int32, a *Panels, factor float32) {
	whole := a.Rows &^ (intTileRows - 1)
	quantize(pairs, terms[:whole], a.Data, a.Cols, a.Pitch, factor)
	if whole < a.Rows {
		last := Reuse(&r.last, intTileRows*a.Cols)
		for col := 0; col < a.Cols; col += PanelCols {
			copy(last[col*intTileRows:], a.Data[col/PanelCols*a.Pitch:][whole*PanelCols:a.Rows*PanelCols])
		}
		quantize(pairs[whole*a.Cols/2:], terms[whole:][:intTileRows], last, a.Cols, intTileRows*PanelCols, factor)
	}
}

// MulPanel is Packed.MulPanel in integers. Panels must be taken in order, and
// the residual must not be dst.
func (p *PackedInts) MulPanel(dst Matrix, a *IntRows, col int, e *Epilogue) {
	if a.IntShape != p.IntShape || a.rows != dst.Rows {
		panic("kernel: matrix shapes disagree")
	}
	if dst.Rows > 0 {
		out := outputTo(&dst, e, col)
		p.multiply(&out, a, col/PanelCols)
		e.activateRest(dst)
	}
}

func (p *PackedInts) multiply(out *output, a *IntRows, panel int) {
	if p.split {
		p.multiplySplit(out, a, panel)
		return
	}
	size := p.k / 2 * PanelCols
	var in intOperands
	in.a, in.terms, in.b = a.pairs, a.terms, p.pairs[panel*size:][:size]
	in.scale, in.columns, in.prefetchStep = a.scale, &p.columns[panel][0], a.prefetchStep
	intTiles(out, &in)
}
