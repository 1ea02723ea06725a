package main

func init() {
	families = append(families, family{name: "bytes", emit: func(a *asm) {
		emitDotBytes(a)
		emitWiden(a)
		emitRound(a)
	}})
}

func emitDotBytes(a *asm) {
	a.Func("dotBytes(dst []int32, query []int16, rows []int8, stride int)", func() {
		dst, count := a.Arg("dst_base"), a.Arg("dst_len")
		next, stride := a.Arg("rows_base"), a.Arg("stride")
		for _, height := range []int{4, 1} {
			a.While(count, height, func() {
				rows := make([]reg, height)
				for i := range rows {
					rows[i] = a.Copy(next)
					a.AdvanceBy(next, stride)
				}
				query, k := a.Arg("query_base"), a.Arg("query_len")
				pick(a, dotBytesAVX2, dotBytesNEON)(a, dst, query, k, rows)
				a.Advance(dst, 4*height)
			})
		}
	})
}

// prefetchDistance is how far ahead of the row being read memory is asked for.
const prefetchDistance = 2048

func dotBytesAVX2(a *asm, dst, query, k reg, rows []reg) {
	sums, q, row := a.Vecs(4), a.Vec(), a.Vec()
	a.Zero(sums...)
	for _, blocks := range []int{4, 1} {
		a.While(k, 16*blocks, func() {
			for block := range blocks {
				a.Load(q, query, 32*block)
				for i, r := range rows {
					a.X86("VPMOVSXBW %d(%s), %s", 16*block, r, row)
					a.X86("VPMADDWD %s, %s, %[2]s", q, row)
					a.X86("VPADDD %s, %s, %[2]s", row, sums[i])
				}
			}
			for _, r := range rows {
				a.Prefetch(r, prefetchDistance)
				a.Advance(r, 16*blocks)
			}
			a.Advance(query, 32*blocks)
		})
	}
	total := foldFour(sums, func(d, x, y vec) { a.X86("VPHADDD %s, %s, %s", y, x, d) })
	a.X86("VEXTRACTI128 $1, %s, %s", total, q.Named("X"))
	a.X86("VPADDD %s, %s, %[2]s", q, total)
	a.X86("%s %s, (%s)", map[int]string{1: "VMOVD", 4: "VMOVDQU"}[len(rows)], total.Named("X"), dst)
}

func dotBytesNEON(a *asm, dst, query, k reg, rows []reg) {
	sums, q, low, high := a.Vecs(4), a.Vecs(2), a.Vecs(4), a.Vecs(4)
	a.Zero(sums...)
	a.While(k, 16, func() {
		a.Hot(map[int]string{4: "byte dot products"}[len(rows)], 16*len(rows), func() {
			a.ARM("ldp %s, %s, [%s], #32", q[0].Named("q"), q[1].Named("q"), query)
			for i, r := range rows {
				a.ARM("ldr %s, [%s], #16", high[i].Named("q"), r)
			}
			for i := range rows {
				a.ARM("sxtl %s.8h, %s.8b", low[i], high[i])
				a.ARM("sxtl2 %s.8h, %[1]s.16b", high[i])
			}
			for half, values := range [][]vec{low, high} {
				for i := range rows {
					a.ARM("smlal %s.4s, %s.4h, %s.4h", sums[i], values[i], q[half])
				}
				for i := range rows {
					a.ARM("smlal2 %s.4s, %s.8h, %s.8h", sums[i], values[i], q[half])
				}
			}
		})
	})
	total := foldFour(sums, func(d, x, y vec) { a.ARM("addp %s.4s, %s.4s, %s.4s", d, x, y) })
	a.ARM("str %s, [%s]", total.Named(map[int]string{1: "s", 4: "q"}[len(rows)]), dst)
}

func emitWiden(a *asm) {
	a.Func("widen(dst []float32, src []int8, factor float32)", func() {
		dst, src, n := a.Arg("dst_base"), a.Arg("src_base"), a.Arg("dst_len")
		factor, v := a.Splat(a.Param("factor")), a.Vec()
		a.EachVector(n, 1, []reg{dst}, func(_, _ int) {
			if a.neon {
				a.ARM("ldr %s, [%s]", v.Named("s"), src)
				a.ARM("sxtl %s.8h, %[1]s.8b", v)
				a.ARM("sxtl %s.4s, %[1]s.4h", v)
			} else {
				a.X86("VPMOVSXBD (%s), %s", src, v)
			}
			a.Advance(src, a.Lanes())
			a.Unary("VCVTDQ2PS", "scvtf", v, v)
			a.Mul(v, v, factor)
			a.Store(v, dst, 0)
		})
	})
}

func emitRound(a *asm) {
	a.Func("round(dst []int16, src []float32, factor float32)", func() {
		dst, src, n := a.Arg("dst_base"), a.Arg("src_base"), a.Arg("dst_len")
		factor, v := a.Splat(a.Param("factor")), a.Vecs(2)
		a.While(n, 2*a.Lanes(), func() {
			for i, part := range v {
				a.Load(part, src, i*a.VecBytes())
				a.Mul(part, part, factor)
				a.Unary("VCVTPS2DQ", "fcvtns", part, part)
			}
			if a.neon {
				a.ARM("uzp1 %s.8h, %[1]s.8h, %s.8h", v[0], v[1])
			} else {
				a.X86("VPACKSSDW %s, %s, %[2]s", v[1], v[0])
				a.X86("VPERMQ $0xd8, %s, %[1]s", v[0])
			}
			a.Store(v[0], dst, 0)
			a.Advance(src, 2*a.VecBytes())
			a.Advance(dst, a.VecBytes())
		})
	})
}
