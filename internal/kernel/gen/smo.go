package main

import "math"

func init() {
	families = append(families, family{name: "smo", emit: func(a *asm) {
		emitDescend(a)
		emitPartner(a)
		emitArcCosine(a)
	}})
}

func bitwiseAnd(a *asm, d, x, y vec) {
	if a.neon {
		a.ARM("and %s.16b, %s.16b, %s.16b", d, x, y)
	} else {
		a.X86("VPAND %s, %s, %s", y, x, d)
	}
}

// argMax follows the greatest of the vectors that it sees, and its last index.
// Finish stores them in the results "most" and "at".
func argMax(a *asm) (see func(v vec), finish func()) {
	index, stride := a.Loaded(a.Arg("lanes_base"), 0), a.ConstBits(uint32(a.Lanes()))
	most, at := a.Const(float32(math.Inf(-1))), a.Vec()
	a.Zero(at)
	later := func(d, x, y vec) { a.Op("VPMAXSD", "smax", d, x, y) }
	whereAtLeast := func(d, x, y, value vec) {
		a.Op("VCMPPS $13,", "fcmge", d, x, y)
		bitwiseAnd(a, d, d, value)
	}
	see = func(v vec) {
		found := a.Vec()
		whereAtLeast(found, v, most, index)
		later(at, at, found)
		a.Max(most, v, most)
		a.Op("VPADDD", "add", index, index, stride)
	}
	return see, func() {
		a.Move(index, most)
		a.Reduce(a.Param("most"), index, a.Max)
		whereAtLeast(index, most, a.Splat(a.Param("most")), at)
		a.Reduce(a.Param("at"), index, later)
	}
}

func emitDescend(a *asm) {
	a.Func("descend(gradient, p, q, noRise, noFall []float32, lanes []int32, step float32) (at int32, most, least float32)", func() {
		gradient, p, q, n := a.Arg("gradient_base"), a.Arg("p_base"), a.Arg("q_base"), a.Arg("gradient_len")
		noRise, noFall := a.Arg("noRise_base"), a.Arg("noFall_base")
		step, least := a.Splat(a.Param("step")), a.Const(float32(math.Inf(1)))
		see, finish := argMax(a)
		a.EachVector(n, 4, []reg{gradient, p, q, noRise, noFall}, func(_, offset int) {
			g, change := a.Loaded(gradient, offset), a.Loaded(q, offset)
			a.Sub(change, change, a.Loaded(p, offset))
			a.MulAdd(g, step, change)
			a.Store(g, gradient, offset)
			rising, falling := a.Loaded(noRise, offset), a.Loaded(noFall, offset)
			a.Add(rising, rising, g)
			a.Add(falling, falling, g)
			a.Min(least, falling, least)
			see(rising)
		})
		a.Reduce(a.Param("least"), least, a.Min)
		finish()
	})
}

func emitPartner(a *asm) {
	a.Func("partner(gradient, noFall, diagonal, row []float32, lanes []int32, top, self float32) (at int32, most float32)", func() {
		gradient, noFall, n := a.Arg("gradient_base"), a.Arg("noFall_base"), a.Arg("gradient_len")
		diagonal, row := a.Arg("diagonal_base"), a.Arg("row_base")
		top, self := a.Splat(a.Param("top")), a.Splat(a.Param("self"))
		minusTwo, minCurvature, unsigned := a.Const(-2), a.Const(1e-12), a.ConstBits(math.MaxInt32)
		see, finish := argMax(a)
		a.EachVector(n, 4, []reg{gradient, noFall, diagonal, row}, func(_, offset int) {
			d, gain, curvature := a.Loaded(gradient, offset), a.Loaded(noFall, offset), a.Loaded(diagonal, offset)
			a.Add(d, d, gain)
			a.Sub(d, top, d)
			bitwiseAnd(a, gain, d, unsigned)
			a.Mul(gain, gain, d)
			a.Add(curvature, curvature, self)
			a.MulAdd(curvature, minusTwo, a.Loaded(row, offset))
			a.Max(curvature, curvature, minCurvature)
			a.Div(gain, gain, curvature)
			see(gain)
		})
		finish()
	})
}

func emitArcCosine(a *asm) {
	a.Func("arcCosine(cosines, lengths []float32, cross, own, base float32)", func() {
		cosines, lengths, n := a.Arg("cosines_base"), a.Arg("lengths_base"), a.Arg("cosines_len")
		cross, own, base := a.Splat(a.Param("cross")), a.Splat(a.Param("own")), a.Splat(a.Param("base"))
		one, halfPi, unsigned := a.Const(1), a.Const(math.Pi/2), a.ConstBits(math.MaxInt32)
		var terms []vec
		for _, term := range []float32{0.001540703, 0.00028326565, 0.0084051558, 0.046948074, 0.94282248} {
			terms = append(terms, a.Const(term))
		}
		a.EachVector(n, 1, []reg{cosines, lengths}, func(_, offset int) {
			angular, t, sum, next := a.Loaded(cosines, offset), a.Vec(), a.Vec(), a.Vec()
			bitwiseAnd(a, t, angular, unsigned)
			a.Add(angular, angular, t)
			a.Mul(angular, angular, halfPi)
			a.Sub(t, one, t)
			bitwiseAnd(a, t, t, unsigned)
			a.Move(sum, terms[0])
			for _, term := range terms[1:] {
				a.Move(next, term)
				a.MulAdd(next, sum, t)
				sum, next = next, sum
			}
			a.Unary("VSQRTPS", "fsqrt", next, t)
			a.Mul(t, t, next)
			a.MulAdd(angular, t, sum)
			length := a.Loaded(lengths, offset)
			a.Mul(angular, angular, cross)
			a.MulAdd(angular, own, length)
			a.Move(sum, base)
			a.MulAdd(sum, angular, length)
			a.Store(sum, cosines, offset)
		})
	})
}
