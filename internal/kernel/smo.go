package kernel

import "math"

// Descend is the first half of a step of sequential minimal optimisation. It subtracts step·(a-b) from
// gradient, and returns the first index at which gradient+noRise is greatest, and the least of gradient+noFall.
// The masks are 0 for a variable that may move that way, and otherwise -Inf (noRise) or +Inf (noFall).
func Descend(gradient, a, b, noRise, noFall []float32, step float32) (highest int, least float32) {
	n := len(gradient)
	a, b, noRise, noFall = a[:n], b[:n], noRise[:n], noFall[:n]
	most, least := float32(math.Inf(-1)), float32(math.Inf(1))
	for i, g := range gradient {
		g -= step * (a[i] - b[i])
		gradient[i] = g
		if v := g + noRise[i]; v > most {
			most, highest = v, i
		}
		if v := g + noFall[i]; v < least {
			least = v
		}
	}
	return highest, least
}

// Partner is the second half: it returns the first index that maximises d·|d|/max(curvature, MinCurvature),
// where d is top-(gradient+noFall), and the curvature is self+diagonal-2·row.
func Partner(gradient, noFall, diagonal, row []float32, top, self float32) (best int) {
	n := len(gradient)
	noFall, diagonal, row = noFall[:n], diagonal[:n], row[:n]
	most := float32(math.Inf(-1))
	for i, g := range gradient {
		d := top - (g + noFall[i])
		curvature := self + diagonal[i] - 2*row[i]
		if curvature < MinCurvature {
			curvature = MinCurvature
		}
		if gain := d * math.Float32frombits(math.Float32bits(d)&^(1<<31)) / curvature; gain > most {
			most, best = gain, i
		}
	}
	return best
}

// MinCurvature stands in for a curvature that is not positive, as between two equal samples.
const MinCurvature = 1e-12
