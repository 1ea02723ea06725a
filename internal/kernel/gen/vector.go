package main

import "math"

func init() {
	families = append(families, family{name: "vector", emit: func(a *asm) {
		emitDot(a)
		emitAxpy(a)
		emitMaxMagnitude(a)
		emitMap(a, "scale(x []float32, alpha float32)", 4, func() func(vec) {
			alpha := a.Splat(a.Param("alpha"))
			return func(x vec) { a.Mul(x, x, alpha) }
		})
		emitMap(a, "clamp(x []float32, low, high float32)", 4, func() func(vec) {
			low, high := a.Splat(a.Param("low")), a.Splat(a.Param("high"))
			return func(x vec) { a.Clamp(x, low, high) }
		})
		emitMap(a, "sqrt(x []float32)", 1, func() func(vec) {
			return func(x vec) { a.Unary("VSQRTPS", "fsqrt", x, x) }
		})
		emitMap(a, "exp(x []float32)", 1, func() func(vec) {
			exp, _ := exponential(a)
			return exp
		})
		emitMap(a, "sigmoid(x []float32)", 1, func() func(vec) {
			exp, one := exponential(a)
			return func(x vec) {
				a.Scope(func() {
					zero := a.Vec()
					a.Zero(zero)
					a.Sub(x, zero, x)
				})
				exp(x)
				a.Add(x, x, one)
				a.Div(x, one, x)
			}
		})
		emitMap(a, "tanh(x []float32)", 1, func() func(vec) {
			exp, one := exponential(a)
			return func(x vec) {
				a.Add(x, x, x)
				exp(x)
				a.Add(x, x, one)
				a.Div(x, one, x)
				a.Add(x, x, x)
				a.Sub(x, one, x)
			}
		})
	}})
}

// emitMap emits a kernel that changes x in place. Setup loads the constants
// and returns what to do to each vector.
func emitMap(a *asm, declaration string, unroll int, setup func() func(x vec)) {
	a.Func(declaration, func() {
		x, n := a.Arg("x_base"), a.Arg("x_len")
		apply := setup()
		a.EachVector(n, unroll, []reg{x}, func(_, offset int) {
			v := a.Loaded(x, offset)
			apply(v)
			a.Store(v, x, offset)
		})
	})
}

// exponential follows expOf in package kernel.
func exponential(a *asm) (exp func(x vec), one vec) {
	low, high := a.Const(-88), a.Const(89)
	log2e, rounder := a.Const(math.Log2E), a.Const(3<<22+127)
	ln2High, ln2Low := a.Const(-0.693359375), a.Const(0.693359375-math.Ln2)
	var terms []vec
	for _, factorial := range []float32{720, 120, 24, 6, 2, 1} {
		terms = append(terms, a.Const(1/factorial))
	}
	one = terms[len(terms)-1]
	return func(x vec) {
		power, sum, next := a.Vec(), a.Vec(), a.Vec()
		a.Clamp(x, low, high)
		a.Move(power, rounder)
		a.MulAdd(power, x, log2e)
		a.Sub(next, power, rounder)
		a.MulAdd(x, next, ln2High)
		a.MulAdd(x, next, ln2Low)
		a.Move(sum, terms[0])
		for _, term := range append(terms[1:], one) {
			a.Move(next, term)
			a.MulAdd(next, sum, x)
			sum, next = next, sum
		}
		if a.neon {
			a.ARM("shl %s.4s, %[1]s.4s, #23", power)
		} else {
			a.X86("VPSLLD $23, %s, %[1]s", power)
		}
		a.Mul(x, sum, power)
	}, one
}

func emitDot(a *asm) {
	a.Func("dot(x, y []float32) (sum float32)", func() {
		x, y, n := a.Arg("x_base"), a.Arg("y_base"), a.Arg("x_len")
		sums := a.Vecs(4)
		a.Zero(sums...)
		a.EachVector(n, len(sums), []reg{x, y}, func(i, offset int) {
			a.MulAdd(sums[i], a.Loaded(x, offset), a.Loaded(y, offset))
		})
		a.Reduce(a.Param("sum"), foldFour(sums, a.Add), a.Add)
	})
}

func foldFour(v []vec, op func(d, x, y vec)) vec {
	op(v[0], v[0], v[1])
	op(v[2], v[2], v[3])
	op(v[0], v[0], v[2])
	return v[0]
}

func emitAxpy(a *asm) {
	a.Func("axpy(y []float32, alpha float32, x []float32)", func() {
		x, y, n := a.Arg("x_base"), a.Arg("y_base"), a.Arg("x_len")
		alpha := a.Splat(a.Param("alpha"))
		a.EachVector(n, 4, []reg{x, y}, func(_, offset int) {
			sum := a.Loaded(y, offset)
			a.MulAdd(sum, alpha, a.Loaded(x, offset))
			a.Store(sum, y, offset)
		})
	})
}

// Magnitudes are compared as integers, among which a NaN is the largest.
func emitMaxMagnitude(a *asm) {
	a.Func("maxMagnitude(x []float32) (largest float32)", func() {
		x, n := a.Arg("x_base"), a.Arg("x_len")
		larger := func(d, x, y vec) { a.Op("VPMAXSD", "smax", d, x, y) }
		largest, magnitude := a.Vecs(4), a.ConstBits(math.MaxInt32)
		a.Zero(largest...)
		a.EachVector(n, 8, []reg{x}, func(i, offset int) {
			v := a.Vec()
			if a.neon {
				a.Load(v, x, offset)
				a.ARM("and %s.16b, %[1]s.16b, %s.16b", v, magnitude)
			} else {
				a.X86("VPAND %d(%s), %s, %s", offset, x, magnitude, v)
			}
			larger(largest[i%4], largest[i%4], v)
		})
		a.Reduce(a.Param("largest"), foldFour(largest, larger), larger)
	})
}
