package main

import "fmt"

func init() {
	families = append(families, family{name: "rows", emit: func(a *asm) {
		emitCombine(a)
		emitTranspose(a)
		emitInterleave(a)
	}})
}

func emitCombine(a *asm) {
	a.Func("combine(dst, x, y *Matrix, op int)", func() {
		var starts, strides []reg
		for _, name := range []string{"dst", "x", "y"} {
			m := a.Arg(name)
			strides = append(strides, a.FetchBytes(a.Field(m, "Matrix_Stride")))
			a.Set(m, a.Field(m, "Matrix_Data"))
			starts = append(starts, m)
		}
		shape := a.Arg("dst")
		rows := a.Fetch(a.Field(shape, "Matrix_Rows"))
		each := func(op func(d, x, y vec), readsDst bool) func() {
			return func() {
				a.While(rows, 1, func() {
					dst, x, y := a.Copy(starts[0]), a.Copy(starts[1]), a.Copy(starts[2])
					n := a.Fetch(a.Field(shape, "Matrix_Cols"))
					a.EachVector(n, 16/a.Lanes(), []reg{dst, x, y}, func(_, offset int) {
						v := a.Vec()
						if readsDst {
							a.Load(v, dst, offset)
						}
						op(v, a.Loaded(x, offset), a.Loaded(y, offset))
						a.Store(v, dst, offset)
					})
					for i, start := range starts {
						a.AdvanceBy(start, strides[i])
					}
				})
			}
		}
		a.Set(a.Temp(), a.Param("op"))
		a.Switch(a.Temp(), each(a.Add, false), each(a.Mul, false), each(a.Max, false), each(a.MulAdd, true))
	})
}

// Each step reads four columns of Lanes rows, and writes them as four rows.
func emitTranspose(a *asm) {
	a.Func("transposeStrip(dst []float32, dstStride int, src []float32, srcStride, cols int)", func() {
		dstStride, srcStride := a.FetchBytes(a.Param("dstStride")), a.FetchBytes(a.Param("srcStride"))
		dst, src, cols := a.Arg("dst_base"), a.Arg("src_base"), a.Arg("cols")
		a.While(cols, 4, func() {
			row := a.Copy(src)
			var parts [][]vec
			for range 8 / a.Lanes() {
				v := a.Vecs(4)
				for i := range a.Lanes() {
					switch {
					case a.neon:
						a.Load(v[i], row, 0)
					case i < 4:
						a.X86("VMOVUPS (%s), %s", row, v[i].Named("X"))
					default:
						a.X86("VINSERTF128 $1, (%s), %s, %[2]s", row, v[i-4])
					}
					a.AdvanceBy(row, srcStride)
				}
				parts = append(parts, shuffle(a, shuffle(a, v)))
			}
			for i := range 4 {
				for p, part := range parts {
					a.Store(part[i], dst, p*a.VecBytes())
				}
				a.AdvanceBy(dst, dstStride)
			}
			a.Advance(src, 16)
		})
	})
}

// shuffle is a perfect shuffle of four vectors. Done twice, it transposes them.
func shuffle(a *asm, v []vec) []vec {
	out := a.Vecs(4)
	for i := range 2 {
		a.Op("VUNPCKLPS", "zip1", out[2*i], v[i], v[i+2])
		a.Op("VUNPCKHPS", "zip2", out[2*i+1], v[i], v[i+2])
	}
	return out
}

func emitInterleave(a *asm) {
	a.Func("interleave(dst, first, second, third []float32, factors, offsets *[3]float32)", func() {
		dst, n, factorsAt, offsetsAt := a.Arg("dst_base"), a.Arg("first_len"), a.Arg("factors"), a.Arg("offsets")
		planes := []reg{a.Arg("first_base"), a.Arg("second_base"), a.Arg("third_base")}
		var factors, offsets, orders []vec
		for c := range planes {
			factors = append(factors, a.Splat(a.Field(factorsAt, fmt.Sprint(4*c))))
			offsets = append(offsets, a.Splat(a.Field(offsetsAt, fmt.Sprint(4*c))))
			if !a.neon {
				// Pixel p goes to lane (3p+c) mod 8, of one of the three vectors stored.
				var order uint64
				for p := range 8 {
					order |= uint64(p) << (8 * ((3*p + c) % 8))
				}
				v := a.Vec()
				a.Set(a.Temp(), fmt.Sprintf("$%#x", order))
				a.X86("VMOVQ %s, %s", a.Temp(), v.Named("X"))
				a.X86("VPMOVZXBD %s, %s", v.Named("X"), v)
				orders = append(orders, v)
			}
		}
		a.EachVector(n, 1, planes, func(_, _ int) {
			v, temp := a.Vecs(3), a.Vec()
			for c, plane := range planes {
				a.Load(temp, plane, 0)
				a.Move(v[c], offsets[c])
				a.MulAdd(v[c], temp, factors[c])
			}
			if a.neon {
				a.ARM("st3 {%s.4s, %s.4s, %s.4s}, [%s], #48", v[0], v[1], v[2], dst)
				return
			}
			for c := range v {
				a.X86("VPERMPS %s, %s, %[1]s", v[c], orders[c])
			}
			for part := range 3 {
				var lanes [3]int // of each channel
				for lane := range 8 {
					lanes[(8*part+lane)%3] |= 1 << lane
				}
				a.X86("VBLENDPS $%#x, %s, %s, %s", lanes[1], v[1], v[0], temp)
				a.X86("VBLENDPS $%#x, %s, %s, %[3]s", lanes[2], v[2], temp)
				a.Store(temp, dst, 32*part)
			}
			a.Advance(dst, 96)
		})
	})
}
