package preprocess

import "facerec/internal/kernel"

// planesFor returns how many of the frame's planes it takes to make so many channels.
func (f *Frame) planesFor(channels int) int {
	if f.space == ycbcr && channels == 1 {
		return 1
	}
	return f.channels()
}

// convert turns a row of each plane, as planesFor counts them, into the start of row y of dst.
// Sampling is linear, so converting afterwards is as good as before, and there is less to convert.
func (f *Frame) convert(dst Planes, y int, src *[3][]float32) {
	n := len(src[0])
	first := dst.row(0, y, n)
	switch {
	case f.space == rgb && dst.C == 1:
		r, g, b := src[0], src[1][:n], src[2][:n]
		for i := range first { // In this form, a grey pixel keeps its exact value.
			first[i] = g[i] + 0.299*(r[i]-g[i]) + 0.114*(b[i]-g[i])
		}
	case f.space == rgb:
		for c := range dst.C {
			copy(dst.row(c, y, n), src[c])
		}
	case f.space == ycbcr && dst.C == 3:
		matrix := &fullRange
		if f.limited {
			matrix = &limitedRange
		}
		kernel.YCbCrToRGB(first, dst.row(1, y, n), dst.row(2, y, n), src[0], src[1], src[2], matrix)
	default:
		copy(first, src[0])
		if f.limited {
			for i, v := range first {
				first[i] = (v - 16) * lumaGain
			}
			kernel.Clamp(first, 0, 255)
		}
		for c := 1; c < dst.C; c++ {
			copy(dst.row(c, y, n), first)
		}
	}
}

const lumaGain, chromaGain = 255.0 / 219, 255.0 / 224

// BT.601, as JPEG and as video use it.
var (
	fullRange    = kernel.ColourMatrix{Gain: 1, RedCr: 1.402, GreenCb: -0.344136, GreenCr: -0.714136, BlueCb: 1.772}
	limitedRange = kernel.ColourMatrix{
		Black: 16, Gain: lumaGain,
		RedCr: 1.402 * chromaGain, GreenCb: -0.344136 * chromaGain, GreenCr: -0.714136 * chromaGain, BlueCb: 1.772 * chromaGain,
	}
)
