package kernel

import (
	"math"
	"unsafe"
)

// The integer product takes and gives float32, but multiplies in 16 bits.
//
// Each column of weights is scaled to the length weightNorm, and each group of
// rows so that its largest value is rowLimit(K) ≤ 2¹⁸/√K. By Cauchy–Schwarz a
// sum is then at most 2¹⁸·(weightNorm + √K/2), which is below 2³¹ for any input.
//
// Sums use Winograd's identity (A New Algorithm for Inner Product, 1968):
//
//	a₀b₀ + a₁b₁ = (a₀+b₁)(a₁+b₀) − a₀a₁ − b₀b₁
//
// The last two terms belong to a row alone and to a column alone, so they are
// summed beforehand. Half of the multiplications become additions, which more
// of the processor's units can do. Partial sums may wrap; the total is exact.
const (
	// MaxIntDepth is the largest K of an integer product. Longer sums leave too few bits.
	MaxIntDepth = 8192

	weightNorm  = 8000
	intTileRows = 4
)

// rowLimit also keeps a value plus a weight within 16 bits.
func rowLimit(k int) float32 {
	return float32(math.Floor(min(math.MaxInt16-weightNorm-2, (1<<18)/math.Sqrt(float64(k)))))
}

// tiniest stands in for a smaller magnitude, whose reciprocal could overflow.
const tiniest = 1e-30

// PackedInts is the K×N right operand of an integer product.
type PackedInts struct {
	k      int
	pairs  []int32 // two 16-bit weights each: [panel][k/2][PanelCols]
	terms  []int32 // −Σ b₀b₁ of each column
	scales []float32
}

// PackInts is PackRows for an integer product. K is a multiple of PanelCols,
// and at most MaxIntDepth.
func PackInts(n, k int, row func(dst []float32, i int)) *PackedInts {
	if k <= 0 || k%PanelCols != 0 || k > MaxIntDepth {
		panic("kernel: bad depth for an integer product")
	}
	cols := roundUp(n, PanelCols)
	p := &PackedInts{k: k, pairs: make([]int32, cols*k/2), terms: make([]int32, cols), scales: make([]float32, cols)}
	rows, pairs := NewMatrix(intTileRows, k), make([]int32, PanelCols*k/2)
	for col := 0; col < cols; col += PanelCols {
		for first := 0; first < PanelCols; first += intTileRows {
			for i := range intTileRows {
				if j := col + first + i; j < n {
					row(rows.Row(i), j)
					p.scales[j] = normalizeWeights(rows.Row(i))
				} else {
					clear(rows.Row(i))
				}
			}
			quantize(pairs[first*k/2:], p.terms[col+first:][:intTileRows], rows.Data, k, 1)
		}
		Transpose(View(k/2, PanelCols, asFloats(p.pairs[col*k/2:])), View(PanelCols, k/2, asFloats(pairs)))
	}
	return p
}

// normalizeWeights scales w to the length weightNorm, and returns the factor that undoes it.
func normalizeWeights(w []float32) float32 {
	squares, undo := dot(w, w), float32(1)
	if !(squares > tiniest && squares < 1/tiniest) {
		undo = max(maxMagnitude(w), tiniest)
		scale(w, 1/undo)
		squares = max(dot(w, w), 1)
	}
	factor := weightNorm / float32(math.Sqrt(float64(squares)))
	scale(w, factor)
	return undo / factor
}

// asFloats lets Transpose move pairs, whose bits it doesn't change.
func asFloats(x []int32) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(x))), len(x))
}

// IntRows is the left operand of an integer product. The zero value is ready for Set.
type IntRows struct {
	rows, k int
	pairs   []int32   // [row][k/2]
	terms   []int32   // −Σ a₀a₁ of each row
	scales  []float32 // one for each tile of rows
	last    []float32 // a partial tile, filled up with zeros
}

// Set rounds a to 16 bits, reusing r's memory. A has no gaps between rows, and
// its width is a multiple of PanelCols. A NaN or an infinity leaves no finite
// product in the rows that share its scale.
func (r *IntRows) Set(a Matrix) {
	k := a.Cols
	if k <= 0 || k%PanelCols != 0 || a.Stride != k {
		panic("kernel: bad rows for an integer product")
	}
	padded := roundUp(a.Rows, intTileRows)
	r.rows, r.k = a.Rows, k
	r.pairs, r.terms, r.scales = grow(r.pairs, padded*k/2), grow(r.terms, padded), grow(r.scales, padded/intTileRows)
	// A group is read twice, so it should fit the first-level cache.
	const groupValues = 3072
	group, limit := max(groupValues/k&^(intTileRows-1), intTileRows), rowLimit(k)
	wholeRows := a.Rows &^ (intTileRows - 1)
	for row := 0; row < wholeRows; row += group {
		end := min(row+group, wholeRows)
		r.setGroup(row, end, a.Data[row*k:end*k], limit)
	}
	if wholeRows < a.Rows {
		r.last = grow(r.last, intTileRows*k)
		clear(r.last[copy(r.last, a.Data[wholeRows*k:a.Rows*k]):])
		r.setGroup(wholeRows, padded, r.last, limit)
	}
}

func (r *IntRows) setGroup(from, to int, values []float32, limit float32) {
	largest := max(maxMagnitude(values), tiniest)
	quantize(r.pairs[from*r.k/2:to*r.k/2], r.terms[from:to], values, r.k, limit/largest)
	undo := largest/limit + (largest - largest) // NaN for an infinity, which Clip would hide
	for tile := from / intTileRows; tile < to/intTileRows; tile++ {
		r.scales[tile] = undo
	}
}

// MulPanel is Packed.MulPanel in integers.
func (p *PackedInts) MulPanel(dst Matrix, a *IntRows, col int, e *Epilogue) {
	if a.k != p.k || a.rows != dst.Rows {
		panic("kernel: matrix shapes disagree")
	}
	out := outputTo(&dst, e, col)
	intTiles(&out, &intOperands{
		a: a.pairs, b: p.pairs[col*p.k/2 : (col+PanelCols)*p.k/2], pairs: p.k / 2,
		rowTerms: a.terms, columnTerms: p.terms[col:], rowScales: a.scales, columnScales: p.scales[col:],
	})
	e.activateRest(dst)
}

type intOperands struct {
	a, b                    []int32
	pairs                   int // in a row
	rowTerms, columnTerms   []int32
	rowScales, columnScales []float32
}

func intTilesGo(out *output, in *intOperands) {
	for row := range out.rows {
		a := in.a[row*in.pairs:][:in.pairs]
		var sums [PanelCols]float32
		for c := range sums {
			sum := in.rowTerms[row] + in.columnTerms[c]
			for k := 0; k < len(a); k += 2 {
				b0, b1 := in.b[k*PanelCols+c], in.b[(k+1)*PanelCols+c]
				sum += multiplyPairs(addPairs(a[k], b1), addPairs(a[k+1], b0))
			}
			sums[c] = float32(sum)*(in.rowScales[row/intTileRows]*in.columnScales[c]) + out.bias[c]
		}
		out.store(row, &sums)
	}
}

// quantizeGo rounds factor·src to pairs, and sums each row's term. There is a
// multiple of four rows. Each sixteen values end up in the order that AVX2 packs
// them in, which does no harm, as both operands share it.
func quantizeGo(dst, terms []int32, src []float32, cols int, factor float32) {
	round := func(v float32) int16 { return int16(math.RoundToEven(float64(v * factor))) }
	for row := range terms {
		terms[row] = 0
		for at := row * cols; at < (row+1)*cols; at += 16 {
			for i, from := range [4]int{0, 8, 4, 12} {
				v := src[at+from:]
				first, second := pairOf(round(v[0]), round(v[1])), pairOf(round(v[2]), round(v[3]))
				dst[at/2+2*i], dst[at/2+2*i+1] = first, second
				terms[row] -= multiplyPairs(first, second)
			}
		}
	}
}

func pairOf(low, high int16) int32 { return int32(uint16(low)) | int32(high)<<16 }

func addPairs(x, y int32) int32 { return pairOf(int16(x)+int16(y), int16(x>>16)+int16(y>>16)) }

func multiplyPairs(x, y int32) int32 { return int32(int16(x))*int32(int16(y)) + (x>>16)*(y>>16) }
