package kernel

import (
	"math"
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
// weightNorm, so at most w = weightNorm + √K/2 once rounded, and the rows so that
// no value passes 2¹⁸/√K. By Cauchy–Schwarz the total is within 2¹⁸·w + w²/2 < 2³¹.
const (
	// MaxIntDepth is the largest K of an integer product. Longer sums leave too few bits.
	MaxIntDepth = 8192

	weightNorm  = 8000
	intTileRows = 4
	// A block is a tile's rows of one panel, as pairs of 16-bit values.
	blockPairs = intTileRows * PanelCols / 2
)

// rowLimit also keeps a value plus a weight within 16 bits.
func rowLimit(k int) float32 {
	return float32(math.Floor(min(math.MaxInt16-weightNorm-2, (1<<18)/math.Sqrt(float64(k)))))
}

// tiniest stands in for a smaller magnitude, whose reciprocal could overflow.
const tiniest = 1e-30

// PackedInts is the K×N right operand of an integer product.
type PackedInts struct {
	k       int
	pairs   []int32 // two 16-bit weights each: [panel][k/2][PanelCols]
	columns []intColumns
}

// intColumns turns a panel's sums back into float32, as sum·scale + offset.
type intColumns struct{ scales, offsets [PanelCols]float32 }

// PackInts is PackRows for an integer product. K is a multiple of PanelCols,
// and at most MaxIntDepth.
func PackInts(n, k int, row func(dst []float32, i int)) *PackedInts {
	if k <= 0 || k%PanelCols != 0 || k > MaxIntDepth {
		panic("kernel: bad depth for an integer product")
	}
	panels := ceilDiv(n, PanelCols)
	p := &PackedInts{k: k, pairs: Lasting[int32](panels*PanelCols*k/2), columns: make([]intColumns, panels)}
	weights, rounded := Lasting[float32](k), Lasting[int16](PanelCols*k)
	zeros := IntRows{k: k, pairs: Lasting[int32](intTileRows*k/2), terms: make([]int32, intTileRows), scale: -1}
	for panel := range p.columns {
		columns, col := &p.columns[panel], panel*PanelCols
		count := min(PanelCols, n-col)
		for i := range count {
			row(weights, col+i)
			columns.scales[i] = roundWeights(rounded[i*k:][:k], weights)
		}
		clear(rounded[count*k:])
		Transpose(View(k/2, PanelCols, asFloats(p.pairs[col*k/2:])), View(PanelCols, k/2, asFloats(rounded)))
		// The product with a row of zeros is the columns' own terms.
		p.multiply(&output{dst: columns.offsets[:], bias: noBias[:], rows: 1}, &zeros, col)
	}
	return p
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
	rows, k int
	scale   float32
	pairs   []int32   // [tile][panel][blockPairs]
	terms   []int32   // −Σ a₀a₁ of each row
	last    []float32 // a partial tile
}

// Set rounds a to 16 bits, reusing r's memory. A NaN or an infinity in a's peak
// leaves no finite product.
func (r *IntRows) Set(a Panels) {
	k := a.Cols
	if k <= 0 || k%PanelCols != 0 || a.Pitch < 0 || len(a.Data) < (k/PanelCols-1)*a.Pitch+a.Rows*PanelCols {
		panic("kernel: bad rows for an integer product")
	}
	padded, wholeRows := roundUp(a.Rows, intTileRows), a.Rows&^(intTileRows-1)
	largest, limit := max(a.Peak.Value(), tiniest), rowLimit(k)
	r.rows, r.k, r.scale = a.Rows, k, largest/limit+(largest-largest) // NaN for an infinity, which Clip would hide
	pairs, terms := Reuse(&r.pairs, padded*k/2), Reuse(&r.terms, padded)
	quantize(pairs, terms[:wholeRows], a.Data, k, a.Pitch, limit/largest)
	if wholeRows < a.Rows {
		last := Reuse(&r.last, intTileRows*k)
		for col := 0; col < k; col += PanelCols {
			copy(last[col*intTileRows:], a.Panel(col).Data[wholeRows*PanelCols:])
		}
		quantize(pairs[wholeRows*k/2:], terms[wholeRows:], last, k, intTileRows*PanelCols, limit/largest)
	}
}

// MulPanel is Packed.MulPanel in integers.
func (p *PackedInts) MulPanel(dst Matrix, a *IntRows, col int, e *Epilogue) {
	if a.k != p.k || a.rows != dst.Rows {
		panic("kernel: matrix shapes disagree")
	}
	out := outputTo(&dst, e, col)
	p.multiply(&out, a, col)
	e.activateRest(dst)
}

func (p *PackedInts) multiply(out *output, a *IntRows, col int) {
	intTiles(out, &intOperands{
		a: a.pairs, b: p.pairs[col*p.k/2 : (col+PanelCols)*p.k/2], terms: a.terms, scale: a.scale, columns: &p.columns[col/PanelCols],
		prefetchStep: min(cacheLine, ceilDiv(2*PanelCols*PanelCols, out.rows/intTileRows+1)),
	})
}

type intOperands struct {
	a, b, terms []int32
	scale       float32
	columns     *intColumns
	// The assembly fetches the next panel as it goes, this many bytes for each block.
	prefetchStep int
	finish       intColumns // and keeps the columns here, with the scale and the bias applied
}

// pairAt is the place in a block of a row's pair of channels 2i and 2i+1, in
// the order that AVX2 packs them. Pair i is an a₀, and pair i+4 its a₁.
func pairAt(row, i int) int { return row/2*16 + i/2*4 + row%2*2 + i%2 }

func intTilesGo(out *output, in *intOperands) {
	panels := len(in.b) / (8 * PanelCols)
	for row := range out.rows {
		var sums [PanelCols]float32
		for c := range sums {
			sum := in.terms[row]
			for panel := range panels {
				a, b := in.a[(row/intTileRows*panels+panel)*blockPairs:], in.b[panel*8*PanelCols+c:]
				for i := range 4 {
					a0, a1 := a[pairAt(row%intTileRows, i)], a[pairAt(row%intTileRows, i+4)]
					sum += multiplyPairs(addPairs(a0, b[(i+4)*PanelCols]), addPairs(a1, b[i*PanelCols]))
				}
			}
			sums[c] = float32(sum)*(in.scale*in.columns.scales[c]) + (in.scale*in.columns.offsets[c] + out.bias[c])
		}
		out.store(row, &sums)
	}
}

// quantizeGo rounds factor·src, which lies in panels, to blocks, and sums the
// term of each row. The rows make whole tiles.
func quantizeGo(dst, terms []int32, src []float32, cols, pitch int, factor float32) {
	panels := cols / PanelCols
	for row := range terms {
		terms[row] = 0
		for panel := range panels {
			var v [PanelCols]int16
			roundGo(v[:], src[panel*pitch+row*PanelCols:], factor)
			block := dst[(row/intTileRows*panels+panel)*blockPairs:]
			for i := range 4 {
				a0, a1 := pairOf(v[2*i], v[2*i+1]), pairOf(v[2*i+8], v[2*i+9])
				block[pairAt(row%intTileRows, i)], block[pairAt(row%intTileRows, i+4)] = a0, a1
				terms[row] -= multiplyPairs(a0, a1)
			}
		}
	}
}

func pairOf(low, high int16) int32 { return int32(uint16(low)) | int32(high)<<16 }

func addPairs(x, y int32) int32 { return pairOf(int16(x)+int16(y), int16(x>>16)+int16(y>>16)) }

func multiplyPairs(x, y int32) int32 { return int32(int16(x))*int32(int16(y)) + (x>>16)*(y>>16) }
