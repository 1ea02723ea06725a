package preprocess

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
		ycbcrToRGB(first, dst.row(1, y, n), dst.row(2, y, n), src[0], src[1], src[2], matrix)
	default:
		copy(first, src[0])
		if f.limited {
			for i, v := range first {
				first[i] = clampSample((v - 16) * lumaGain)
			}
		}
		for c := 1; c < dst.C; c++ {
			copy(dst.row(c, y, n), first)
		}
	}
}

const lumaGain, chromaGain = 255.0 / 219, 255.0 / 224

// BT.601 as luma's gain and offset, then Cr's share of red, Cb's and Cr's of green, and Cb's of blue.
var (
	fullRange    = [6]float32{1, 0, 1.402, -0.344136, -0.714136, 1.772}
	limitedRange = [6]float32{lumaGain, -16 * lumaGain, 1.402 * chromaGain, -0.344136 * chromaGain, -0.714136 * chromaGain, 1.772 * chromaGain}
)

func clampSample(v float32) float32 {
	if v < 0 {
		return 0
	}
	if v > 255 {
		return 255
	}
	return v
}
