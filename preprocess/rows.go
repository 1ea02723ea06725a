package preprocess

func ycbcrToRGB(r, g, b, y, cb, cr []float32, m *[6]float32) {
	for i := range r {
		l, u, v := y[i]*m[0]+m[1], cb[i]-128, cr[i]-128
		r[i], g[i], b[i] = clampSample(l+m[2]*v), clampSample(l+m[3]*u+m[4]*v), clampSample(l+m[5]*u)
	}
}

func blendRows(dst []float32, src []byte, stride int, weights []float32) {
	clear(dst)
	for k, w := range weights {
		for i, v := range src[k*stride:][:len(dst)] {
			dst[i] += w * float32(v)
		}
	}
}

func blendColumns(dst, src []float32, starts []int32, weights []float32, taps int) {
	for i := range dst {
		var sum float32
		for k, w := range weights[i*taps:][:taps] {
			sum += w * src[int(starts[i])+k]
		}
		dst[i] = sum
	}
}
