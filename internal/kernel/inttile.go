package kernel

const (
	intTileRows = 4
	// A block is a tile's rows of one panel, as pairs of 16-bit values.
	blockPairs = intTileRows * PanelCols / 2
)

// pairAt is the place in a block of a row's pair of channels 2i and 2i+1, in
// the order that AVX2 packs them. Pair i is an a₀, and pair i+4 its a₁.
func pairAt(row, i int) int { return row/2*16 + i/2*4 + row%2*2 + i%2 }

type intOperands struct {
	a       []int32 // [tile][panel][blockPairs]
	terms   []int32 // −Σ a₀a₁ of each row
	b       []int32
	scale   float32
	columns *intColumns // nil leaves the output alone
	carries *intCarries // may be nil

	// The assembly fetches the next panel as it goes, this many bytes for each block.
	prefetchStep int
	// It keeps the columns here, with the scale and the bias applied.
	finish intColumns //nolint:unused // only the assembly uses it
}

// intCarries are panels of sums to add, to subtract, and to store the total in. Any may be nil.
type intCarries struct{ plus, alsoPlus, minus, keep []int32 }

func intTilesGo(out *output, in *intOperands) {
	panels := len(in.b) / (8 * PanelCols)
	for row := range out.rows {
		var finished [PanelCols]float32
		for c := range finished {
			sum := in.terms[row]
			for panel := range panels {
				a, b := in.a[(row/intTileRows*panels+panel)*blockPairs:], in.b[panel*8*PanelCols+c:]
				for i := range 4 {
					a0, a1 := a[pairAt(row%intTileRows, i)], a[pairAt(row%intTileRows, i+4)]
					sum += multiplyPairs(addPairs(a0, b[(i+4)*PanelCols], 1), addPairs(a1, b[i*PanelCols], 1))
				}
			}
			if in.carries != nil {
				sum = in.carries.apply(sum, row*PanelCols+c)
			}
			if in.columns != nil {
				finished[c] = float32(sum)*(in.scale*in.columns.scales[c]) + (in.scale*in.columns.offsets[c] + out.bias[c])
			}
		}
		if in.columns != nil {
			out.store(row, &finished)
		}
	}
}

func (c *intCarries) apply(sum int32, at int) int32 {
	for i, carry := range [3][]int32{c.plus, c.alsoPlus, c.minus} {
		if carry != nil {
			sum += [3]int32{1, 1, -1}[i] * carry[at]
		}
	}
	if c.keep != nil {
		c.keep[at] = sum
	}
	return sum
}

// eachStep visits the place of every a₀ and its a₁ in a matrix of blocks.
func eachStep(rows, cols int, visit func(row, col, first, second int)) {
	for row := range rows {
		for col := 0; col < cols; col += PanelCols {
			block := (row/intTileRows*cols + col) / PanelCols * blockPairs
			for i := range 4 {
				visit(row, col+2*i, block+pairAt(row%intTileRows, i), block+pairAt(row%intTileRows, i+4))
			}
		}
	}
}

// quantizeGo rounds factor·src, which lies in panels, to blocks, and sums the
// term of each row. The rows make whole tiles.
func quantizeGo(dst, terms []int32, src []float32, cols, pitch int, factor float32) {
	clear(terms)
	eachStep(len(terms), cols, func(row, col, first, second int) {
		var v [10]int16
		roundGo(v[:], src[col/PanelCols*pitch+row*PanelCols+col%PanelCols:], factor)
		dst[first], dst[second] = pairOf(v[0], v[1]), pairOf(v[8], v[9])
		terms[row] -= multiplyPairs(dst[first], dst[second])
	})
}

// addBlocksGo is quantizeGo for x + sign·y, where the sign is 1 or -1.
func addBlocksGo(dst, terms, x, y []int32, cols, sign int) {
	clear(terms)
	eachStep(len(terms), cols, func(row, _, first, second int) {
		dst[first], dst[second] = addPairs(x[first], y[first], int16(sign)), addPairs(x[second], y[second], int16(sign))
		terms[row] -= multiplyPairs(dst[first], dst[second])
	})
}

func pairOf(low, high int16) int32 { return int32(uint16(low)) | int32(high)<<16 }

func addPairs(x, y int32, sign int16) int32 {
	return pairOf(int16(x)+sign*int16(y), int16(x>>16)+sign*int16(y>>16))
}

func multiplyPairs(x, y int32) int32 { return int32(int16(x))*int32(int16(y)) + (x>>16)*(y>>16) }
