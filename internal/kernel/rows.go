package kernel

// Operator says how Combine joins two values.
type Operator int

// The operators.
const (
	Sum        Operator = iota // dst = x + y
	Product                    // dst = x·y
	Maximum                    // dst = max(x, y); a NaN in x may be lost
	AddProduct                 // dst += x·y
)

// Combine joins x and y value by value. Either may be dst itself, or have a
// Stride of zero, which repeats one row.
func Combine(dst, x, y Matrix, op Operator) {
	dst.mustBe(x.Rows, x.Cols)
	x.mustBe(y.Rows, y.Cols)
	y.mustBe(dst.Rows, dst.Cols)
	n, cols := whole(dst.Cols), dst.Cols
	dst.Cols = n
	combine(&dst, &x, &y, int(op))
	if n < cols && dst.Rows > 0 {
		dst.Cols, dst.Data, x.Data, y.Data = cols-n, dst.Data[n:], x.Data[n:], y.Data[n:]
		combineGo(&dst, &x, &y, int(op))
	}
}

// combineGo takes its shape from dst alone.
func combineGo(dst, x, y *Matrix, op int) {
	for r := range dst.Rows {
		out := dst.Row(r)
		left, right := x.Data[r*x.Stride:][:len(out)], y.Data[r*y.Stride:][:len(out)]
		for i := range out {
			switch Operator(op) {
			case Sum:
				out[i] = left[i] + right[i]
			case Product:
				out[i] = left[i] * right[i]
			case Maximum:
				out[i] = max(left[i], right[i])
			default:
				out[i] += left[i] * right[i]
			}
		}
	}
}

const stripRows = 8

// Transpose writes the transpose of src to dst. They must not overlap.
func Transpose(dst, src Matrix) {
	dst.mustBe(src.Cols, src.Rows)
	src.mustBe(dst.Cols, dst.Rows)
	const block = 64 // columns, so that the lines being written stay in cache
	rows, cols := src.Rows&^(stripRows-1), src.Cols&^3
	for j := 0; j < cols; j += block {
		for i := 0; i < rows; i += stripRows {
			transposeStrip(dst.Data[j*dst.Stride+i:], dst.Stride, src.Data[i*src.Stride+j:], src.Stride, min(block, cols-j))
		}
	}
	for i := range src.Rows {
		from := cols
		if i >= rows {
			from = 0
		}
		for j := from; j < src.Cols; j++ {
			dst.Data[j*dst.Stride+i] = src.Data[i*src.Stride+j]
		}
	}
}

// transposeStripGo transposes eight rows of cols values, a multiple of four.
func transposeStripGo(dst []float32, dstStride int, src []float32, srcStride, cols int) {
	for j := range cols {
		for i := range stripRows {
			dst[j*dstStride+i] = src[i*srcStride+j]
		}
	}
}

// Interleave fills dst with pixels of three channels, each taken from its
// plane, multiplied by its factor and shifted by its offset.
func Interleave(dst []float32, planes [3][]float32, factors, offsets *[3]float32) {
	count := len(dst) / 3
	n := whole(count)
	interleave(dst, planes[0][:n], planes[1][:n], planes[2][:n], factors, offsets)
	interleaveGo(dst[3*n:], planes[0][n:count], planes[1][n:], planes[2][n:], factors, offsets)
}

func interleaveGo(dst, first, second, third []float32, factors, offsets *[3]float32) {
	for i, v := range first {
		dst[3*i] = v*factors[0] + offsets[0]
		dst[3*i+1] = second[i]*factors[1] + offsets[1]
		dst[3*i+2] = third[i]*factors[2] + offsets[2]
	}
}
