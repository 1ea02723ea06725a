package kernel

// SplitFixed truncates each gain·src[i], which must be within ±127.25·65536, to the integer
// 65536·coarse[i] + fine[i].
func SplitFixed(coarse []int8, fine []int16, src []float32, gain float32) {
	coarse, fine = coarse[:len(src)], fine[:len(src)]
	n := whole(len(src))
	splitFixed(coarse, fine, src[:n], gain)
	splitFixedGo(coarse[n:], fine[n:], src[n:], gain)
}

func splitFixedGo(coarse []int8, fine []int16, src []float32, gain float32) {
	for i, v := range src {
		fixed := int32(v * gain)
		coarse[i], fine[i] = int8((fixed+32768)>>16), int16(fixed)
	}
}
