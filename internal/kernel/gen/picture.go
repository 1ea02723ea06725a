package main

import "fmt"

func init() {
	families = append(families, family{name: "picture", emit: func(a *asm) {
		emitBlendRows(a)
		emitBlendColumns(a)
		emitYCbCrToRGB(a)
		emitRoundToBytes(a)
		emitInterpolate(a)
	}})
}

// loadBytes reads a vector's worth of bytes for each of vecs, which are one or four, as floats.
func loadBytes(a *asm, vecs []vec, from reg) {
	switch {
	case !a.neon:
		for i, v := range vecs {
			a.X86("VPMOVZXBD %d(%s), %s", 8*i, from, v)
		}
	case len(vecs) == 1:
		a.ARM("ldr %s, [%s]", vecs[0].Named("s"), from)
		a.ARM("uxtl %s.8h, %[1]s.8b", vecs[0])
		a.ARM("uxtl %s.4s, %[1]s.4h", vecs[0])
	default:
		a.Load(vecs[0], from, 0)
		a.ARM("uxtl2 %s.8h, %s.16b", vecs[2], vecs[0])
		a.ARM("uxtl %s.8h, %[1]s.8b", vecs[0])
		for i := 0; i < 4; i += 2 {
			a.ARM("uxtl2 %s.4s, %s.8h", vecs[i+1], vecs[i])
			a.ARM("uxtl %s.4s, %[1]s.4h", vecs[i])
		}
	}
	for _, v := range vecs {
		a.Unary("VCVTDQ2PS", "scvtf", v, v)
	}
}

func emitBlendRows(a *asm) {
	a.Func("blendRows(dst []float32, src []byte, stride int, weights []float32)", func() {
		dst, n, src, stride := a.Arg("dst_base"), a.Arg("dst_len"), a.Arg("src_base"), a.Arg("stride")
		// A frame is seldom in the cache, and the next call reads the rows below these.
		below := a.Arg("weights_len")
		if a.neon {
			a.ARM("mul %s, %[1]s, %s", below, stride)
		} else {
			a.X86("IMULQ %s, %s", stride, below)
		}
		for _, width := range []int{4, 1} {
			a.While(n, width*a.Lanes(), func() {
				sums, samples := a.Vecs(width), a.Vecs(width)
				row, weights, rows := a.Copy(src), a.Arg("weights_base"), a.Arg("weights_len")
				a.Zero(sums...)
				a.While(rows, 1, func() {
					weight := a.Splat("(" + weights.goName() + ")")
					loadBytes(a, samples, row)
					if a.neon {
						a.ARM("prfm pldl2keep, [%s, %s]", row, below)
					} else {
						a.X86("PREFETCHT1 (%s)(%s*1)", row, below)
					}
					for i, sum := range sums {
						a.MulAdd(sum, weight, samples[i])
					}
					a.AdvanceBy(row, stride)
					a.Advance(weights, 4)
				})
				for i, sum := range sums {
					a.Store(sum, dst, i*a.VecBytes())
				}
				a.Advance(dst, width*a.VecBytes())
				a.Advance(src, width*a.Lanes())
			})
		}
	})
}

// Each of four outputs gathers its products in a 128-bit vector, and pairwise sums join them.
func emitBlendColumns(a *asm) {
	a.Func("blendColumns(dst, src []float32, starts []int32, weights []float32, taps int)", func() {
		dst, n, src := a.Arg("dst_base"), a.Arg("dst_len"), a.Arg("src_base")
		starts, weights, taps := a.Arg("starts_base"), a.Arg("weights_base"), a.Arg("taps")
		at, left := a.Reg(), a.Reg()
		sums, x, w := a.Vecs(4), a.Vec(), a.Vec()
		if !a.neon {
			x = vec(x.Named("X"))
			for i, sum := range sums {
				sums[i] = vec(sum.Named("X"))
			}
		}
		group := func(sum vec, x86, arm string) {
			if a.neon {
				a.ARM("ldr %s, [%s], #16", x.Named("q"), at)
				a.ARM("ldr %s, [%s], #16", w.Named("q"), weights)
				a.Op("", arm, sum, x, w)
				return
			}
			a.Load(x, at, 0)
			a.X86("%s (%s), %s, %s", x86, weights, x, sum)
			a.Advance(weights, 16)
		}
		loop := func(long bool) {
			a.While(n, 4, func() {
				for i, sum := range sums {
					if a.neon {
						a.ARM("ldr %s, [%s, #%d]", at.W(), starts, 4*i)
						a.ARM("add %s, %s, %[1]s, lsl #2", at, src)
					} else {
						a.X86("MOVL %d(%s), %s", 4*i, starts, at)
						a.X86("LEAQ (%s)(%s*4), %[2]s", src, at)
					}
					if group(sum, "VMULPS", "fmul"); long {
						next := a.NewLabel("taps")
						a.Set(left, taps.goName())
						a.Advance(left, -4)
						a.Label(next)
						if !a.neon {
							a.Advance(at, 16)
						}
						group(sum, "VFMADD231PS", "fmla")
						a.CountDown(left, 4, "GT", next)
					}
				}
				a.Store(foldFour(sums, func(d, x, y vec) { a.Op("VHADDPS", "faddp", d, x, y) }), dst, 0)
				a.Advance(dst, 16)
				a.Advance(starts, 16)
			})
		}
		long := a.NewLabel("long")
		a.JumpIf(taps, "GT", 4, long)
		if !a.neon {
			a.While(n, 8, func() { blendEightColumns(a, dst, src, starts, weights) })
		}
		loop(false) // It leaves nothing for the next loop.
		a.Label(long)
		loop(true)
	})
}

// blendEightColumns makes eight outputs of four taps, two to a vector.
func blendEightColumns(a *asm, dst, src, starts, weights reg) {
	sums := a.Vecs(4)
	for i, sum := range sums {
		a.X86("MOVL %d(%s), %s", 8*i, starts, a.Temp())
		a.X86("VMOVUPS (%s)(%s*4), %s", src, a.Temp(), sum.Named("X"))
		a.X86("MOVL %d(%s), %s", 8*i+4, starts, a.Temp())
		a.X86("VINSERTF128 $1, (%s)(%s*4), %s, %[3]s", src, a.Temp(), sum)
		a.X86("VMULPS %d(%s), %s, %[3]s", 32*i, weights, sum)
	}
	// The lower half gets the even outputs, and the upper half the odd.
	all := foldFour(sums, func(d, x, y vec) { a.Op("VHADDPS", "", d, x, y) })
	a.X86("VPERMPD $0xd8, %s, %[1]s", all)
	a.X86("VPERMILPS $0xd8, %s, %[1]s", all)
	a.Store(all, dst, 0)
	a.Advance(dst, 32)
	a.Advance(starts, 32)
	a.Advance(weights, 128)
}

func emitYCbCrToRGB(a *asm) {
	a.Func("ycbcrToRGB(r, g, b, y, cb, cr []float32, m *ColourMatrix)", func() {
		var rows []reg
		for _, name := range []string{"r", "g", "b", "y", "cb", "cr"} {
			rows = append(rows, a.Arg(name+"_base"))
		}
		n, m := a.Arg("r_len"), a.Arg("m")
		factor := func(name string) vec { return a.Splat(a.Field(m, "ColourMatrix_"+name)) }
		black, gain := factor("Black"), factor("Gain")
		redCr, greenCb, greenCr, blueCb := factor("RedCr"), factor("GreenCb"), factor("GreenCr"), factor("BlueCb")
		low, middle, high := a.Const(0), a.Const(128), a.Const(255)
		a.EachVector(n, 1, rows, func(_, _ int) {
			red, green, blue := a.Loaded(rows[3], 0), a.Vec(), a.Vec()
			cb, cr := a.Loaded(rows[4], 0), a.Loaded(rows[5], 0)
			a.Sub(red, red, black)
			a.Mul(red, red, gain)
			a.Move(green, red)
			a.Move(blue, red)
			a.Sub(cb, cb, middle)
			a.Sub(cr, cr, middle)
			a.MulAdd(red, cr, redCr)
			a.MulAdd(green, cb, greenCb)
			a.MulAdd(green, cr, greenCr)
			a.MulAdd(blue, cb, blueCb)
			for i, v := range []vec{red, green, blue} {
				a.Clamp(v, low, high)
				a.Store(v, rows[i], 0)
			}
		})
	})
}

func emitRoundToBytes(a *asm) {
	a.Func("roundToBytes(dst []byte, src []float32)", func() {
		dst, src, n := a.Arg("dst_base"), a.Arg("src_base"), a.Arg("dst_len")
		half, high := a.Const(0.5), a.Const(255)
		a.EachVector(n, 1, []reg{src}, func(_, _ int) {
			v, upper := a.Loaded(src, 0), a.Vec()
			a.Add(v, v, half)
			a.Min(v, high, v)
			a.Unary("VCVTTPS2DQ", "fcvtzu", v, v)
			if a.neon {
				a.ARM("xtn %s.4h, %[1]s.4s", v)
				a.ARM("xtn %s.8b, %[1]s.8h", v)
				a.ARM("str %s, [%s]", v.Named("s"), dst)
			} else {
				a.X86("VEXTRACTI128 $1, %s, %s", v, upper.Named("X"))
				a.X86("VPACKUSDW %s, %s, %[2]s", upper.Named("X"), v.Named("X"))
				a.X86("VPACKUSWB %s, %[1]s, %[1]s", v.Named("X"))
				a.X86("VMOVQ %s, (%s)", v.Named("X"), dst)
			}
			a.Advance(dst, a.Lanes())
		})
	})
}

// Samples are fetched four bytes at a time. Loads from the upper row run forward and those from
// the lower row backward, so that none leaves the plane.
func emitInterpolate(a *asm) {
	a.Func("interpolate(dst []float32, pix []byte, l *sampleLine)", func() {
		dst, n, l := a.Arg("dst_base"), a.Arg("dst_len"), a.Arg("l")
		field := func(name string) string { return a.Field(l, "sampleLine_"+name) }
		var corners []reg // each addresses a word with that corner's sample
		for _, name := range []string{"", "right", "lowerLeft", "lowerRight"} {
			corner := a.Arg("pix_base")
			if name != "" {
				a.Scope(func() { a.AdvanceBy(corner, a.Fetch(field(name))) })
			}
			corners = append(corners, corner)
		}
		index, lanes, lowByte := a.Loaded(l, 0), a.Const(float32(a.Lanes())), a.ConstBits(0xff)
		splat := func(name string, use func(vec)) { a.Scope(func() { use(a.Splat(field(name))) }) }
		// axis returns the byte offset of the sample before each point, and the way from it to the next.
		axis := func(name string) (offset, fraction vec) {
			offset, fraction = a.Vec(), a.Splat(field(name))
			splat(name+"Step", func(v vec) { a.MulAdd(fraction, index, v) })
			a.Zero(offset)
			a.Max(fraction, fraction, offset)
			splat(name+"Last", func(v vec) { a.Min(fraction, fraction, v) })
			a.Unary("VCVTTPS2DQ", "fcvtzu", offset, fraction)
			splat(name+"LastCell", func(v vec) {
				a.Op("VPMINUD", "umin", offset, offset, v)
				a.Unary("VCVTDQ2PS", "scvtf", v, offset)
				a.Sub(fraction, fraction, v)
			})
			splat(name+"Bytes", func(v vec) { a.Op("VPMULLD", "mul", offset, offset, v) })
			return offset, fraction
		}
		loop := func(adjacent bool) {
			a.EachVector(n, 1, []reg{dst}, func(_, _ int) {
				offset, across := axis("x")
				rowOffset, down := axis("y")
				a.Op("VPADDD", "add", offset, offset, rowOffset)
				a.Add(index, index, lanes)
				v := a.Vecs(4)
				if adjacent {
					gather(a, []vec{v[0], v[3]}, []reg{corners[0], corners[3]}, offset, l)
					pickByte(a, v[1], v[0], 1, lowByte)
					pickByte(a, v[2], v[3], 2, lowByte)
				} else {
					gather(a, v, corners, offset, l)
					pickByte(a, v[1], v[1], 0, lowByte)
					pickByte(a, v[2], v[2], 3, lowByte)
				}
				pickByte(a, v[0], v[0], 0, lowByte)
				pickByte(a, v[3], v[3], 3, lowByte)
				mix := func(from, to, share vec) {
					a.Sub(to, to, from)
					a.MulAdd(from, to, share)
				}
				mix(v[0], v[1], across)
				mix(v[2], v[3], across)
				mix(v[0], v[2], down)
				a.Store(v[0], dst, 0)
			})
		}
		apart := a.NewLabel("apart")
		a.JumpIf(a.Fetch(field("right")), "GT", 1, apart)
		loop(true) // It leaves nothing for the next loop.
		a.Label(apart)
		loop(false)
	})
}

// gather fills each vector with the words at the lanes of offsets from its base. On amd64 the offsets
// pass through the sampleLine l, as single loads are faster than VPGATHERDD on a Zen.
func gather(a *asm, vecs []vec, bases []reg, offsets vec, l reg) {
	if !a.neon {
		word := a.Vec()
		a.X86("VMOVDQU %s, %s", offsets, a.Field(l, "sampleLine_offsets"))
		for lane := range a.Lanes() {
			a.X86("MOVL %s, %s", a.Field(l, fmt.Sprintf("sampleLine_offsets+%d", 4*lane)), a.Temp())
			for i, v := range vecs {
				if lane == 0 {
					a.X86("VPBROADCASTD (%s)(%s*1), %s", bases[i], a.Temp(), v)
					continue
				}
				a.X86("VPBROADCASTD (%s)(%s*1), %s", bases[i], a.Temp(), word)
				a.X86("VPBLENDD $%d, %s, %s, %[3]s", 1<<lane, word, v)
			}
		}
		return
	}
	offset := a.Reg()
	for lane := range a.Lanes() {
		a.ARM("umov %s, %s.s[%d]", offset.W(), offsets, lane)
		for i, v := range vecs {
			a.ARM("add %s, %s, %s", a.Temp(), bases[i], offset)
			a.ARM("ld1 {%s.s}[%d], [%s]", v, lane, a.Temp())
		}
	}
}

// pickByte sets d to one byte of each lane of x, as a float.
func pickByte(a *asm, d, x vec, index int, lowByte vec) {
	switch {
	case index > 0 && a.neon:
		a.ARM("ushr %s.4s, %s.4s, #%d", d, x, 8*index)
	case index > 0:
		a.X86("VPSRLD $%d, %s, %s", 8*index, x, d)
	default:
		a.Move(d, x)
	}
	switch {
	case index < 3 && a.neon:
		a.ARM("and %s.16b, %[1]s.16b, %s.16b", d, lowByte)
	case index < 3:
		a.X86("VPAND %s, %s, %[2]s", lowByte, d)
	}
	a.Unary("VCVTDQ2PS", "scvtf", d, d)
}
