package main

import (
	"fmt"
	"math"
)

// vec is a vector register. It prints as Y0 on amd64 and as v0 on arm64.
type vec string

// Named is the register under another letter: X on amd64; q, d or s on arm64.
func (v vec) Named(letter string) string { return letter + string(v[1:]) }

// Lanes is the number of float32 values in a vector.
func (a *asm) Lanes() int { return pick(a, 8, 4) }

// VecBytes is the size of a vector.
func (a *asm) VecBytes() int { return 4 * a.Lanes() }

// Vec reserves a vector register until the end of the function or Scope.
func (a *asm) Vec() vec {
	if a.vecs++; a.vecs > pick(a, 16, 32) {
		panic("out of vector registers")
	}
	return vec(fmt.Sprint(pick(a, "Y", "v"), a.vecs-1))
}

// Vecs reserves n vector registers.
func (a *asm) Vecs(n int) []vec {
	vecs := make([]vec, n)
	for i := range vecs {
		vecs[i] = a.Vec()
	}
	return vecs
}

// Load reads the vector at r+offset.
func (a *asm) Load(v vec, r reg, offset int) {
	if a.neon {
		a.ARM("ldr %s, [%s, #%d]", v.Named("q"), r, offset)
	} else {
		a.X86("VMOVUPS %d(%s), %s", offset, r, v)
	}
}

// Store writes v at r+offset.
func (a *asm) Store(v vec, r reg, offset int) {
	if a.neon {
		a.ARM("str %s, [%s, #%d]", v.Named("q"), r, offset)
	} else {
		a.X86("VMOVUPS %s, %d(%s)", v, offset, r)
	}
}

// Splat returns a new vector that holds the float32 at a Param or Field in every lane.
func (a *asm) Splat(operand string) vec {
	v := a.Vec()
	if a.neon {
		a.emit("\tFMOVS %s, %s", operand, v.Named("F"))
		a.ARM("dup %s.4s, %[1]s.s[0]", v)
	} else {
		a.X86("VBROADCASTSS %s, %s", operand, v)
	}
	return v
}

// Const returns a new vector that holds value in every lane.
func (a *asm) Const(value float32) vec { return a.ConstBits(math.Float32bits(value)) }

// ConstBits returns a new vector that holds bits in every 32-bit lane.
func (a *asm) ConstBits(bits uint32) vec {
	v := a.Vec()
	if a.neon {
		a.ARM("movz %s, #%#x", a.Temp().W(), bits&0xffff)
		a.ARM("movk %s, #%#x, lsl #16", a.Temp().W(), bits>>16)
		a.ARM("dup %s.4s, %s", v, a.Temp().W())
	} else {
		a.X86("MOVL $%#x, %s", bits, a.Temp())
		a.X86("VMOVD %s, %s", a.Temp(), v.Named("X"))
		a.X86("VPBROADCASTD %s, %s", v.Named("X"), v)
	}
	return v
}

// Zero clears each vector.
func (a *asm) Zero(vecs ...vec) {
	for _, v := range vecs {
		if a.neon {
			a.ARM("movi %s.2d, #0", v)
		} else {
			a.X86("VXORPS %s, %[1]s, %[1]s", v)
		}
	}
}

// Move sets d = x.
func (a *asm) Move(d, x vec) {
	switch {
	case d == x:
	case a.neon:
		a.ARM("mov %s.16b, %s.16b", d, x)
	default:
		a.X86("VMOVAPS %s, %s", x, d)
	}
}

// Op sets d = x op y in 32-bit lanes, given the instruction's name on each architecture.
func (a *asm) Op(x86, arm string, d, x, y vec) {
	if a.neon {
		a.ARM("%s %s.4s, %s.4s, %s.4s", arm, d, x, y)
	} else {
		a.X86("%s %s, %s, %s", x86, y, x, d)
	}
}

// Unary sets d = op x in 32-bit lanes.
func (a *asm) Unary(x86, arm string, d, x vec) {
	if a.neon {
		a.ARM("%s %s.4s, %s.4s", arm, d, x)
	} else {
		a.X86("%s %s, %s", x86, x, d)
	}
}

func (a *asm) Add(d, x, y vec) { a.Op("VADDPS", "fadd", d, x, y) }
func (a *asm) Sub(d, x, y vec) { a.Op("VSUBPS", "fsub", d, x, y) }
func (a *asm) Mul(d, x, y vec) { a.Op("VMULPS", "fmul", d, x, y) }
func (a *asm) Div(d, x, y vec) { a.Op("VDIVPS", "fdiv", d, x, y) }

// Max and Min pass on a NaN in y. One in x is lost on amd64.
func (a *asm) Max(d, x, y vec) { a.Op("VMAXPS", "fmax", d, x, y) }
func (a *asm) Min(d, x, y vec) { a.Op("VMINPS", "fmin", d, x, y) }

// MulAdd sets d += x·y with one rounding.
func (a *asm) MulAdd(d, x, y vec) { a.Op("VFMADD231PS", "fmla", d, x, y) }

// Clamp holds x between low and high. A NaN stays one.
func (a *asm) Clamp(x, low, high vec) {
	a.Max(x, low, x)
	a.Min(x, high, x)
}

// Reduce folds the lanes of v with op, and stores the 32-bit result at a Param.
func (a *asm) Reduce(operand string, v vec, op func(d, x, y vec)) {
	a.Scope(func() {
		other := a.Vec()
		if a.neon {
			for _, bytes := range []int{8, 4} {
				a.ARM("ext %s.16b, %s.16b, %[2]s.16b, #%d", other, v, bytes)
				op(v, v, other)
			}
			a.emit("\tFMOVS %s, %s", v.Named("F"), operand)
			return
		}
		a.X86("VEXTRACTF128 $1, %s, %s", v, other.Named("X"))
		op(v, v, other)
		for _, order := range []int{0x4e, 0xb1} {
			a.X86("VPSHUFD $%#x, %s, %s", order, v, other)
			op(v, v, other)
		}
		a.X86("VMOVSS %s, %s", v.Named("X"), operand)
	})
}

// EachVector walks float32 arrays of count values, a multiple of Lanes. Body
// handles the vector at offset from each pointer, which is one of unroll in a row.
func (a *asm) EachVector(count reg, unroll int, pointers []reg, body func(i, offset int)) {
	pass := func(n int) {
		a.While(count, n*a.Lanes(), func() {
			for i := range n {
				a.Scope(func() { body(i, i*a.VecBytes()) })
			}
			for _, p := range pointers {
				a.Advance(p, n*a.VecBytes())
			}
		})
	}
	pass(unroll)
	if unroll > 1 {
		pass(1)
	}
}

// Loaded returns a new vector read from r+offset.
func (a *asm) Loaded(r reg, offset int) vec {
	v := a.Vec()
	a.Load(v, r, offset)
	return v
}
