package kernel

import "math"

// DotBytes sets dst[i] to the dot product of query with row i of rows. The
// length of query is a multiple of 16. Sums wrap around, so the caller keeps
// 128·Σ|query| below 2³¹.
func DotBytes(dst []int32, query []int16, rows []int8) {
	DotBytesStrided(dst, query, rows, len(query))
}

// DotBytesStrided is DotBytes for rows that start stride values apart.
func DotBytesStrided(dst []int32, query []int16, rows []int8, stride int) {
	if len(dst) == 0 {
		return
	}
	if len(query)%16 != 0 || stride < 0 || len(rows) < (len(dst)-1)*stride+len(query) {
		panic("kernel: query and rows disagree")
	}
	dotBytes(dst, query, rows, stride)
}

// Widen sets dst[i] = factor·src[i].
func Widen(dst []float32, src []int8, factor float32) {
	n := whole(len(dst))
	widen(dst[:n], src[:n], factor)
	widenGo(dst[n:], src[n:], factor)
}

// Round sets dst[i] to the integer nearest to factor·src[i], which must fit.
// The length of dst is a multiple of 16.
func Round(dst []int16, src []float32, factor float32) {
	if len(dst)%16 != 0 {
		panic("kernel: bad length to round")
	}
	round(dst, src[:len(dst)], factor)
}

func roundGo(dst []int16, src []float32, factor float32) {
	const rounder = 3 << 22 // adding it leaves the nearest integer in the low bits
	for i := range dst {
		dst[i] = int16(math.Float32bits(float32(src[i]*factor) + rounder))
	}
}

func dotBytesGo(dst []int32, query []int16, rows []int8, stride int) {
	for i := range dst {
		var sum int32
		for k, v := range rows[i*stride:][:len(query)] {
			sum += int32(v) * int32(query[k])
		}
		dst[i] = sum
	}
}

func widenGo(dst []float32, src []int8, factor float32) {
	for i := range dst {
		dst[i] = factor * float32(src[i])
	}
}
