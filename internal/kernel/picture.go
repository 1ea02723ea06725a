package kernel

// pictureBlock is a multiple of every vector's width. The kernels of this file take whole blocks,
// and a row's tail goes to the plain twin.
const pictureBlock = 8

func wholeBlocks(n int) int { return n &^ (pictureBlock - 1) }

// BlendRows sets dst to the weighted sum of rows of bytes that lie stride apart.
func BlendRows(dst []float32, src []byte, stride int, weights []float32) {
	if len(dst) == 0 || len(weights) == 0 {
		clear(dst)
		return
	}
	_ = src[(len(weights)-1)*stride:][len(dst)-1]
	if len(dst) < pictureBlock {
		blendRowsGo(dst, src, stride, weights)
		return
	}
	blendRows(dst[:wholeBlocks(len(dst))], src, stride, weights)
	if tail := len(dst) - pictureBlock; tail%pictureBlock != 0 { // With many rows, overlapping beats the twin.
		blendRows(dst[tail:], src[tail:], stride, weights)
	}
}

func blendRowsGo(dst []float32, src []byte, stride int, weights []float32) {
	clear(dst)
	for k, w := range weights {
		for i, v := range src[k*stride:][:len(dst)] {
			dst[i] += w * float32(v)
		}
	}
}

// TapGroup is the number of weights that a ColumnFilter takes at a time.
const TapGroup = 4

// ColumnFilter resamples a row.
type ColumnFilter struct {
	starts      []int32
	weights     []float32
	taps, reach int
}

// NewColumnFilter makes output i the sum of weights[i*taps+k] * src[starts[i]+k], for taps a multiple
// of TapGroup. It keeps the slices, which must not change while it is in use.
func NewColumnFilter(starts []int32, weights []float32, taps int) ColumnFilter {
	var last uint32
	for _, start := range starts {
		last = max(last, uint32(start))
	}
	if taps <= 0 || taps%TapGroup != 0 || len(weights) != len(starts)*taps || int32(last) < 0 {
		panic("kernel: malformed column filter")
	}
	return ColumnFilter{starts, weights, taps, int(last) + taps}
}

// Apply filters src into dst.
func (f *ColumnFilter) Apply(dst, src []float32) {
	dst, _ = dst[:len(f.starts)], src[f.reach-1]
	n := len(dst) &^ (TapGroup - 1)
	blendColumns(dst[:n], src, f.starts, f.weights, f.taps)
	blendColumnsGo(dst[n:], src, f.starts[n:], f.weights[n*f.taps:], f.taps)
}

func blendColumnsGo(dst, src []float32, starts []int32, weights []float32, taps int) {
	for i := range dst {
		var sum float32
		samples := src[starts[i]:][:taps]
		for k, w := range weights[i*taps:][:taps] {
			sum += w * samples[k]
		}
		dst[i] = sum
	}
}

// ColourMatrix gives (Y-Black)*Gain plus shares of Cb-128 and Cr-128.
type ColourMatrix struct{ Black, Gain, RedCr, GreenCb, GreenCr, BlueCb float32 }

// YCbCrToRGB converts len(r) pixels, and holds them between 0 and 255.
func YCbCrToRGB(r, g, b, y, cb, cr []float32, m *ColourMatrix) {
	all, n := len(r), wholeBlocks(len(r))
	ycbcrToRGBGo(r[n:], g[n:all], b[n:all], y[n:all], cb[n:all], cr[n:all], m)
	ycbcrToRGB(r[:n], g, b, y, cb, cr, m)
}

func ycbcrToRGBGo(r, g, b, y, cb, cr []float32, m *ColourMatrix) {
	for i := range r {
		l, u, v := (y[i]-m.Black)*m.Gain, cb[i]-128, cr[i]-128
		r[i], g[i], b[i] = within(l+m.RedCr*v, 255), within(l+m.GreenCb*u+m.GreenCr*v, 255), within(l+m.BlueCb*u, 255)
	}
}

// within holds v between zero and high, and makes zero of NaN.
func within(v, high float32) float32 {
	if v > high {
		return high
	}
	if v > 0 {
		return v
	}
	return 0
}

// RoundToBytes rounds len(dst) values, held between 0 and 255. NaN gives 0.
func RoundToBytes(dst []byte, src []float32) {
	n := wholeBlocks(len(dst))
	roundToBytesGo(dst[n:], src[n:len(dst)])
	roundToBytes(dst[:n], src)
}

func roundToBytesGo(dst []byte, src []float32) {
	for i := range dst {
		dst[i] = byte(within(src[i]+0.5, 255))
	}
}

// BytePlane is a picture's channel, whose sample (x, y) is Pix[y*Stride+x*Step].
type BytePlane struct {
	Pix                []byte
	W, H, Stride, Step int
}

// sampleLine is Interpolate's arguments as the assembly reads them.
type sampleLine struct {
	index                        [pictureBlock]float32 // of the first points; it must come first
	right, lowerLeft, lowerRight int                   // from a sample to the words that hold its neighbours
	x, xStep, xLast              float32
	y, yStep, yLast              float32
	xLastCell, xBytes            int32
	yLastCell, yBytes            int32
	offsets                      [pictureBlock]int32 //nolint:unused // only the assembly uses it
}

// Interpolate sets dst[i] to the bilinear value at (x+i*dx, y+i*dy), repeating the plane's edges outward.
func (p *BytePlane) Interpolate(dst []float32, x, y, dx, dy float32) {
	_ = p.Pix[(p.H-1)*p.Stride+(p.W-1)*p.Step]
	l := sampleLine{
		index: [...]float32{0, 1, 2, 3, 4, 5, 6, 7},
		right: p.Step, lowerLeft: p.Stride - 3, lowerRight: p.Stride + p.Step - 3,
		x: x, xStep: dx, xLast: float32(p.W - 1), xLastCell: int32(max(p.W-2, 0)), xBytes: int32(p.Step),
		y: y, yStep: dy, yLast: float32(p.H - 1), yLastCell: int32(max(p.H-2, 0)), yBytes: int32(p.Stride),
	}
	if p.W >= 2 && p.H >= 2 && p.Stride >= 3 && p.Step >= 1 {
		n := wholeBlocks(len(dst))
		interpolate(dst[:n], p.Pix, &l)
		dst, l.index[0] = dst[n:], float32(n)
	}
	interpolateGo(dst, p.Pix, &l)
}

func interpolateGo(dst []float32, pix []byte, l *sampleLine) {
	right, below := int(min(l.xLast, 1))*int(l.xBytes), int(min(l.yLast, 1))*int(l.yBytes)
	for i := range dst {
		index := l.index[0] + float32(i)
		x, y := within(l.x+index*l.xStep, l.xLast), within(l.y+index*l.yStep, l.yLast)
		column, row := min(int32(x), l.xLastCell), min(int32(y), l.yLastCell)
		across, down := x-float32(column), y-float32(row)
		p := pix[row*l.yBytes+column*l.xBytes:]
		upper := float32(p[0]) + across*(float32(p[right])-float32(p[0]))
		lower := float32(p[below]) + across*(float32(p[below+right])-float32(p[below]))
		dst[i] = upper + down*(lower-upper)
	}
}
