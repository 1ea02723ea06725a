package main

func init() {
	families = append(families, family{name: "integer", amd64Only: true, emit: func(a *asm) {
		emitIntTiles(a)
		emitQuantize(a)
	}})
}

func emitIntTiles(a *asm) {
	a.Func("intTiles(out *output, in *intOperands)", func() {
		t, in := newTiles(a), a.Arg("in")
		field := func(name string) string { return a.Field(in, "intOperands_"+name) }
		next, stride := a.Fetch(field("a")), a.FetchBytes(field("pairs"))
		rowTerms, rowScales := a.Fetch(field("rowTerms")), a.Fetch(field("rowScales"))
		t.each(4, func(sums [][]vec) {
			a.Scope(func() {
				columnTerms, rowTerm := a.Vecs(2), a.Vec()
				t.loadPanelRow(columnTerms, field("columnTerms"))
				for r, row := range sums {
					a.X86("VPBROADCASTD %d(%s), %s", 4*r, rowTerms, rowTerm)
					for i, sum := range row {
						a.X86("VPADDD %s, %s, %s", rowTerm, columnTerms[i], sum)
					}
				}
				a.Advance(rowTerms, 16)
			})
			a.Scope(func() {
				// The loop leaves lower at the start of the last row of the tile.
				upper, lower := next, a.Reg()
				a.X86("LEAQ (%s)(%s*2), %s", upper, stride, lower)
				b, pairs := a.Fetch(field("b")), a.Fetch(field("pairs"))
				loop := a.NewLabel("loop")
				a.Label(loop)
				const steps = 4
				for step := range steps {
					a.Scope(func() { intStep(a, sums, [2]reg{upper, lower}, stride, b, step) })
				}
				a.Advance(b, 128*steps)
				a.Advance(upper, 8*steps)
				a.Advance(lower, 8*steps)
				a.CountDown(pairs, 2*steps, "GT", loop)
				a.X86("LEAQ (%s)(%s*1), %s", lower, stride, next)
			})
			scales, bias, rowScale := a.Vecs(2), a.Vecs(2), a.Splat("("+string(rowScales)+")")
			a.Advance(rowScales, 4)
			t.loadPanelRow(scales, field("columnScales"))
			t.loadPanelRow(bias, a.Field(t.out, "output_bias"))
			for _, scale := range scales {
				a.Mul(scale, scale, rowScale)
			}
			for _, row := range sums {
				for i, sum := range row {
					a.X86("VCVTDQ2PS %s, %[1]s", sum)
					a.X86("VFMADD213PS %s, %s, %s", bias[i], scales[i], sum)
				}
			}
		})
	})
}

// intStep adds four terms to every sum, as (a0+b1)·(a1+b0) over pairs. The
// order of the instructions, and leaving one vector of weights in memory, are
// the fastest that a search found on Zen 3.
func intStep(a *asm, sums [][]vec, rows [2]reg, stride, b reg, step int) {
	at := 128 * step
	b1Left, b0Left, b1Right := a.Loaded(b, at+64), a.Loaded(b, at), a.Loaded(b, at+96)
	a0, a1, x, y := a.Vec(), a.Vec(), a.Vec(), a.Vec()
	for r, row := range sums {
		a.X86("VPBROADCASTD %s, %s", indexed(rows[r/2], stride, r%2, 8*step), a0)
		a.X86("VPBROADCASTD %s, %s", indexed(rows[r/2], stride, r%2, 8*step+4), a1)
		a.X86("VPADDW %s, %s, %s", b1Left, a0, x)
		a.X86("VPADDW %s, %s, %s", b0Left, a1, y)
		a.X86("VPMADDWD %s, %s, %[1]s", x, y)
		a.X86("VPADDW %s, %s, %[2]s", b1Right, a0)
		a.X86("VPADDW %d(%s), %s, %[3]s", at+32, b, a1)
		a.X86("VPADDD %s, %s, %[2]s", x, row[0])
		a.X86("VPMADDWD %s, %s, %[1]s", a0, a1)
		a.X86("VPADDD %s, %s, %[2]s", a0, row[1])
	}
}

// Four rows are rounded at once, so that their terms share one horizontal sum.
func emitQuantize(a *asm) {
	a.Func("quantize(dst, terms []int32, src []float32, cols int, factor float32)", func() {
		dst, terms, src := a.Arg("dst_base"), a.Arg("terms_base"), a.Arg("src_base")
		rows, srcStride := a.Arg("terms_len"), a.FetchBytes(a.Param("cols"))
		dstStride := a.Copy(srcStride)
		a.X86("SHRQ $1, %s", dstStride)
		factor := a.Splat(a.Param("factor"))
		a.While(rows, 4, func() {
			srcs, dsts := [2]reg{src, a.Reg()}, [2]reg{dst, a.Reg()}
			a.X86("LEAQ (%s)(%s*2), %s", src, srcStride, srcs[1])
			a.X86("LEAQ (%s)(%s*2), %s", dst, dstStride, dsts[1])
			sums, packed, temp := a.Vecs(2), a.Vecs(2), a.Vec()
			a.Zero(sums...)
			a.While(a.Arg("cols"), 16, func() {
				for half, sum := range sums {
					for r, v := range packed {
						for i, part := range []vec{v, temp} {
							a.X86("VMULPS %s, %s, %s", indexed(srcs[half], srcStride, r, 32*i), factor, part)
							a.X86("VCVTPS2DQ %s, %[1]s", part)
						}
						a.X86("VPACKSSDW %s, %s, %[2]s", temp, v)
						a.X86("VMOVDQU %s, %s", v, indexed(dsts[half], dstStride, r, 0))
					}
					a.X86("VSHUFPS $0x88, %s, %s, %s", packed[1], packed[0], temp)
					a.X86("VSHUFPS $0xdd, %s, %s, %[2]s", packed[1], packed[0])
					a.X86("VPMADDWD %s, %s, %[2]s", packed[0], temp)
					a.X86("VPSUBD %s, %s, %[2]s", temp, sum)
					a.Advance(srcs[half], 64)
					a.Advance(dsts[half], 32)
				}
			})
			a.X86("VPHADDD %s, %s, %[2]s", sums[1], sums[0])
			a.X86("VEXTRACTI128 $1, %s, %s", sums[0], temp.Named("X"))
			a.X86("VPADDD %s, %s, %[2]s", sums[0], temp)
			a.X86("VMOVDQU %s, (%s)", temp.Named("X"), terms)
			a.Advance(terms, 16)
			a.X86("LEAQ (%s)(%s*1), %s", srcs[1], srcStride, src)
			a.X86("LEAQ (%s)(%s*1), %s", dsts[1], dstStride, dst)
		})
	})
}
