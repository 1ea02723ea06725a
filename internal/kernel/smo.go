package kernel

import "math"

// MinCurvature stands in for a curvature that is not positive, as between two equal samples.
const MinCurvature = 1e-12

var laneNumbers = [vectorStep]int32{0, 1, 2, 3, 4, 5, 6, 7}

// Descend is the first half of a step of sequential minimal optimisation. It subtracts step·(p-q) from
// gradient, and returns the last index at which gradient+noRise is greatest, and the least of gradient+noFall.
// The masks are 0 for a variable that may move that way, and otherwise -Inf (noRise) or +Inf (noFall).
// With a NaN anywhere, the index is any that is in range.
func Descend(gradient, p, q, noRise, noFall []float32, step float32) (highest int, least float32) {
	n := whole(len(gradient))
	at, most, least := descend(gradient[:n], p[:n], q[:n], noRise[:n], noFall[:n], laneNumbers[:], step)
	tailAt, tailMost, tailLeast := descendGo(gradient[n:], p[n:], q[n:], noRise[n:], noFall[n:], nil, step)
	if n < len(gradient) && tailMost >= most {
		at = int32(n) + tailAt
	}
	return int(at), min(least, tailLeast)
}

// Partner is the second half: it returns the last index that maximises d·|d|/max(curvature, MinCurvature),
// where d is top-(gradient+noFall), and the curvature is self+diagonal-2·row.
func Partner(gradient, noFall, diagonal, row []float32, top, self float32) int {
	n := whole(len(gradient))
	at, most := partner(gradient[:n], noFall[:n], diagonal[:n], row[:n], laneNumbers[:], top, self)
	tailAt, tailMost := partnerGo(gradient[n:], noFall[n:], diagonal[n:], row[n:], nil, top, self)
	if n < len(gradient) && tailMost >= most {
		at = int32(n) + tailAt
	}
	return int(at)
}

// ArcCosine turns the cosines between x and each y into cross·a(x,y) + own·(‖x‖² + ‖y‖²), where a is the
// arc-cosine kernel ‖x‖‖y‖(sin θ + (π-θ)cos θ)/2π. Length is ‖x‖, and lengths has each ‖y‖.
func ArcCosine(cosines, lengths []float32, length, cross, own float32) {
	n, cross, base := whole(len(cosines)), cross*length/(2*math.Pi), own*length*length
	arcCosine(cosines[:n], lengths[:n], cross, own, base)
	arcCosineGo(cosines[n:], lengths[n:], cross, own, base)
}

func descendGo(gradient, p, q, noRise, noFall []float32, _ []int32, step float32) (at int32, most, least float32) {
	most, least = -infinity, infinity
	for i, g := range gradient {
		g += step * (q[i] - p[i])
		gradient[i] = g
		if v := g + noRise[i]; v >= most {
			most, at = v, int32(i)
		}
		if v := g + noFall[i]; v < least {
			least = v
		}
	}
	return at, most, least
}

func partnerGo(gradient, noFall, diagonal, row []float32, _ []int32, top, self float32) (at int32, most float32) {
	most = -infinity
	for i, g := range gradient {
		d, curvature := top-(g+noFall[i]), self+diagonal[i]-2*row[i]
		if curvature < MinCurvature {
			curvature = MinCurvature
		}
		if gain := d * absolute(d) / curvature; gain >= most {
			most, at = gain, int32(i)
		}
	}
	return at, most
}

// With t = 1-|cos θ|, sin θ + (π-θ)cos θ is π·max(cos θ, 0) + t√t·P(t), for a P so smooth that a quartic is within 4e-7.
func arcCosineGo(cosines, lengths []float32, cross, own, base float32) {
	for j, c := range cosines {
		t := absolute(1 - absolute(c))
		p := 0.94282248 + t*(0.046948074+t*(0.0084051558+t*(0.00028326565+t*0.001540703)))
		angular := math.Pi/2*(c+absolute(c)) + t*float32(math.Sqrt(float64(t)))*p
		cosines[j] = base + lengths[j]*(cross*angular+own*lengths[j])
	}
}

func absolute(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
