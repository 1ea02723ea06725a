package preprocess

import (
	"math"

	"facerec/internal/kernel"
)

// Wavelet is a Daubechies wavelet, named by its number of vanishing moments, from 1 to MaxWavelet.
type Wavelet int

// Haar is the shortest Daubechies wavelet, and MaxWavelet the longest on offer.
const (
	Haar       Wavelet = 1
	MaxWavelet Wavelet = 8
)

// scalingFilters are Daubechies' orthonormal filters of extremal phase.
var scalingFilters = [MaxWavelet][]float32{
	{0.707106781, 0.707106781},
	{0.482962913, 0.836516304, 0.224143868, -0.129409523},
	{0.332670553, 0.806891509, 0.459877502, -0.13501102, -0.0854412739, 0.0352262919},
	{0.230377813, 0.714846571, 0.630880768, -0.0279837694, -0.187034812, 0.0308413818, 0.0328830117, -0.0105974018},
	{
		0.160102398, 0.60382927, 0.724308528, 0.138428146, -0.242294887, -0.0322448696, 0.0775714938, -0.00624149021,
		-0.012580752, 0.00333572529,
	},
	{
		0.111540743, 0.49462389, 0.751133908, 0.315250352, -0.226264694, -0.129766868, 0.0975016056, 0.0275228655,
		-0.0315820393, 0.000553842201, 0.00477725751, -0.00107730109,
	},
	{
		0.0778520541, 0.396539319, 0.729132091, 0.469782287, -0.143906004, -0.224036185, 0.0713092193, 0.0806126092,
		-0.0380299369, -0.0165745416, 0.0125509986, 0.000429577973, -0.0018016407, 0.0003537138,
	},
	{
		0.0544158422, 0.312871591, 0.675630736, 0.585354684, -0.0158291053, -0.284015543, 0.000472484574, 0.128747427,
		-0.017369301, -0.0440882539, 0.0139810279, 0.00874609405, -0.00487035299, -0.000391740373, 0.000675449406, -0.000117476784,
	},
}

// Band is one of the four parts into which a level of the transform splits a picture.
type Band int

// The bands. Horizontal holds horizontal edges: it is high-pass down the columns alone.
const (
	Approximation Band = iota
	Horizontal
	Vertical
	Diagonal
)

// Side returns the length that one level makes of n samples.
func (w Wavelet) Side(n int) int { return (n + 2*int(w) - 1) / 2 }

// ScratchLen is the scratch memory that BandTo needs for a picture of this width.
func (w Wavelet) ScratchLen(width int) int { return width + 4*int(w) }

// filter returns the taps in the order in which they meet the samples. The low-pass taps sum to one.
func (w Wavelet) filter(highPass bool) (taps [2 * MaxWavelet]float32) {
	scaling := scalingFilters[w-1]
	for i, tap := range scaling {
		if highPass {
			tap = scaling[len(scaling)-1-i] * float32(1-i%2*2)
		}
		taps[i] = tap / math.Sqrt2
	}
	return taps
}

// BandTo writes one band of one level of src's transform to dst, whose sides are Side of src's.
// Borders are mirrored. Values are half those of the orthonormal transform, so that an approximation
// keeps the picture's brightness, and any stage for pictures can follow.
func (w Wavelet) BandTo(dst, src Planes, band Band, scratch []float32) {
	down, across := w.filter(band&Horizontal != 0), w.filter(band&Vertical != 0)
	taps, lead := 2*int(w), 2*int(w)-2
	padded := scratch[:2*dst.W+lead]
	line := padded[lead:][:src.W]
	for c := range src.C {
		for y := range dst.H {
			clear(line)
			for i, tap := range down[:taps] {
				kernel.Axpy(line, tap, src.row(c, mirroredIndex(2*y+i-lead, src.H), src.W))
			}
			for x := range lead {
				padded[x] = line[mirroredIndex(x-lead, src.W)]
			}
			for x := lead + src.W; x < len(padded); x++ {
				padded[x] = line[mirroredIndex(x-lead, src.W)]
			}
			out := dst.row(c, y, dst.W)
			clear(out)
			for i := 0; i < taps; i += 2 {
				even, odd, from := across[i], across[i+1], padded[i:]
				for x := range out {
					out[x] += even*from[2*x] + odd*from[2*x+1]
				}
			}
		}
	}
}

// Decompose returns the four bands of each level, the finest first, indexed by Band.
// Details are signed, so they need an offset and a gain to be shown.
func (w Wavelet) Decompose(src Planes, levels int) [][4]Planes {
	bands := make([][4]Planes, levels)
	for level := range bands {
		scratch := make([]float32, w.ScratchLen(src.W))
		for band := range bands[level] {
			bands[level][band] = NewPlanes(src.C, w.Side(src.H), w.Side(src.W))
			w.BandTo(bands[level][band], src, Band(band), scratch)
		}
		src = bands[level][Approximation]
	}
	return bands
}

// mirroredIndex continues a row of n samples as ... 1 0 | 0 1 ... n-1 | n-1 n-2 ...
func mirroredIndex(i, n int) int {
	for i < 0 || i >= n {
		if i >= n {
			i -= 2 * n
		}
		i = -1 - i
	}
	return i
}
