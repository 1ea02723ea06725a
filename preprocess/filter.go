package preprocess

import (
	"math"
	"slices"

	"facerec/internal/kernel"
)

// Filters holds the scratch memory of the picture filters, for one goroutine. The zero value is ready.
// Each filter fills dst, which has src's size and must not share its memory.
type Filters struct{ padded, first, second []float32 }

// pad copies a plane into the middle of a larger one, repeating its edge pixels outward.
func pad[T any](dst, src []T, w, h, border int) {
	stride := w + 2*border
	for y := range h + 2*border {
		from, row := src[min(max(y-border, 0), h-1)*w:][:w], dst[y*stride:][:stride]
		copy(row[border:], from)
		for x := range border {
			row[x], row[border+w+x] = from[0], from[w-1]
		}
	}
}

// Median replaces each pixel by the median of the size by size pixels around it. Size is odd.
func (f *Filters) Median(dst, src Planes, size int) {
	stride := src.W + size - 1
	padded, window := kernel.Sized(&f.padded, stride*(src.H+size-1)), kernel.Sized(&f.first, size*size)
	for c := range src.C {
		pad(padded, src.Plane(c), src.W, src.H, size/2)
		for y := range src.H {
			out := dst.Plane(c)[y*src.W:][:src.W]
			if size == 3 {
				medianOfNine(out, padded[y*stride:], stride)
				continue
			}
			for x := range out {
				for row := range size {
					copy(window[row*size:], padded[(y+row)*stride+x:][:size])
				}
				slices.Sort(window)
				out[x] = window[len(window)/2]
			}
		}
	}
}

// medianOfNine sorts each column of three once, and shares it among three windows. It compares
// integers that are ordered as the floats are, which takes no branch.
func medianOfNine(dst, rows []float32, stride int) {
	flip := func(bits int32) int32 { return bits ^ bits>>31&math.MaxInt32 }
	middle := func(a, b, c int32) int32 { return max(min(a, b), min(max(a, b), c)) }
	var low0, low1, mid0, mid1, high0, high1 int32
	for x := range stride {
		a, b, c := flip(int32(math.Float32bits(rows[x]))), flip(int32(math.Float32bits(rows[stride+x]))), flip(int32(math.Float32bits(rows[2*stride+x])))
		low, mid, high := min(a, b, c), middle(a, b, c), max(a, b, c)
		if x >= 2 {
			dst[x-2] = math.Float32frombits(uint32(flip(middle(max(low0, low1, low), middle(mid0, mid1, mid), min(high0, high1, high)))))
		}
		low0, low1, mid0, mid1, high0, high1 = low1, low, mid1, mid, high1, high
	}
}

// valueRange returns the lowest and the highest value.
func valueRange(plane []float32) (low, high float32) {
	low, high = plane[0], plane[0]
	for _, v := range plane {
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	return low, high
}

// Equalize spreads each plane's values evenly from 0 to 255, by their cumulative histogram.
func (*Filters) Equalize(dst, src Planes) {
	for c := range src.C {
		plane, out := src.Plane(c), dst.Plane(c)
		// Stretching to 256 bins keeps the levels of an 8-bit picture apart, and suits any other range.
		low, high := valueRange(plane)
		scale := 255 / max(high-low, 1e-30)
		bin := func(v float32) uint8 { return uint8(int32((v-low)*scale + 0.5)) }
		var counts [256]int
		for _, v := range plane {
			counts[bin(v)]++
		}
		var levels [256]float32
		for level, above := 1, 0; level < len(levels); level++ {
			above += counts[level]
			levels[level] = float32(math.Round(255 * float64(above) / float64(max(1, len(plane)-counts[0]))))
		}
		for i, v := range plane {
			out[i] = levels[bin(v)]
		}
	}
}

// The settings that Tan and Triggs recommend.
const (
	tanGamma = 0.2
	tanAlpha = 0.1
	tanTau   = 10
)

var innerBlur, outerBlur = gaussian(1), gaussian(2)

func gaussian(sigma int) []float32 {
	taps := make([]float32, 6*sigma+1)
	var sum float32
	for i := range taps {
		x := float64(i-3*sigma) / float64(sigma)
		taps[i] = float32(math.Exp(-x * x / 2))
		sum += taps[i]
	}
	for i := range taps {
		taps[i] /= sum
	}
	return taps
}

// TanTriggs evens out lighting by gamma correction, a difference of Gaussians and contrast equalisation
// (X. Tan and B. Triggs, "Enhanced local texture feature sets for face recognition under difficult
// lighting conditions", 2010). The result runs from 0 to 255, with 127.5 for flat areas.
func (f *Filters) TanTriggs(dst, src Planes) {
	w, h, border := src.W, src.H, len(outerBlur)/2
	padded, powers := kernel.Sized(&f.padded, (w+2*border)*(h+2*border)), kernel.Sized(&f.first, w*h)
	for c := range src.C {
		plane, out := src.Plane(c), dst.Plane(c)
		if low, high := valueRange(plane); low == high { // or rounding noise would be amplified
			clear(out)
		} else {
			for i, v := range plane {
				out[i] = v - min(low, 0) + (high-low)/255 // the offset tames noise in black areas
			}
			power(powers, out, tanGamma)
			pad(padded, powers, w, h, border)
			clear(out)
			f.addBlur(out, padded, w, h, border, innerBlur, 1)
			f.addBlur(out, padded, w, h, border, outerBlur, -1)
			equalizeContrast(out, powers)
		}
		for i, v := range out {
			out[i] = 127.5 + 127.5*v
		}
	}
}

func (f *Filters) addBlur(dst, padded []float32, w, h, border int, taps []float32, sign float32) {
	stride, skip := w+2*border, border-len(taps)/2
	down := kernel.Sized(&f.second, stride*h)
	clear(down)
	for i, tap := range taps {
		kernel.Axpy(down, tap, padded[(skip+i)*stride:][:len(down)])
	}
	for y := range h {
		for i, tap := range taps {
			kernel.Axpy(dst[y*w:][:w], sign*tap, down[y*stride+skip+i:][:w])
		}
	}
}

// equalizeContrast divides x by two robust means of its size, and squashes it to between -1 and 1.
func equalizeContrast(x, powers []float32) {
	power(powers, x, tanAlpha)
	var sum, clippedSum float64
	for _, p := range powers {
		sum += float64(p)
	}
	ceiling := float32(sum / float64(len(x)) * math.Pow(tanTau, tanAlpha))
	for _, p := range powers {
		if p > ceiling {
			p = ceiling
		}
		clippedSum += float64(p)
	}
	kernel.Scale(x, float32(1.0/tanTau/max(1e-20, math.Pow(clippedSum/float64(len(x)), 1/tanAlpha))))
	kernel.Activate(x, kernel.Tanh)
}

// power sets dst to |src|^exponent, to about five digits.
func power(dst, src []float32, exponent float32) {
	const rootHalf = 0x3f3504f3 // so that the mantissa falls around 1, where the series is short
	for i, v := range src {
		bits := int32(math.Float32bits(v)&math.MaxInt32) - rootHalf
		m := math.Float32frombits(uint32(bits&(1<<23-1) + rootHalf))
		s := (m - 1) / (m + 1)
		dst[i] = exponent * (float32(bits>>23)*math.Ln2 + s*(2+s*s*(2.0/3+s*s*0.4)))
	}
	kernel.Exp(dst)
}
