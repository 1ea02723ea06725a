package main

import "fmt"

func init() {
	families = append(families, family{name: "integer", amd64Only: true, emit: func(a *asm) {
		emitIntTiles(a)
		emitQuantize(a)
	}})
}

const (
	intTileRows = 4
	blockBytes  = 2 * intTileRows * panelCols
)

func emitIntTiles(a *asm) {
	a.Func("intTiles(out *output, in *intOperands)", func() {
		t, in := newTiles(a), a.Arg("in")
		field := func(name string) string { return a.Field(in, "intOperands_"+name) }
		finish := func(name string, i int) string { return field(fmt.Sprintf("finish+intColumns_%s+%d", name, 32*i)) }
		a.Scope(func() {
			columns, scale, bias, v := a.Fetch(field("columns")), a.Splat(field("scale")), a.Vecs(2), a.Vec()
			t.loadPanelRow(bias, a.Field(t.out, "output_bias"))
			for i := range bias {
				a.X86("VMULPS intColumns_scales+%d(%s), %s, %s", 32*i, columns, scale, v)
				a.X86("VMOVUPS %s, %s", v, finish("scales", i))
				a.X86("VFMADD231PS intColumns_offsets+%d(%s), %s, %s", 32*i, columns, scale, bias[i])
				a.X86("VMOVUPS %s, %s", bias[i], finish("offsets", i))
			}
		})
		block, terms := a.Fetch(field("a")), a.Fetch(field("terms"))
		end, step := a.FetchBytes(field("b+8")), a.Fetch(field("prefetchStep"))
		a.X86("ADDQ %s, %s", field("b"), end)
		ahead := a.Copy(end)
		t.each(intTileRows, func(sums [][]vec) {
			for r, row := range sums {
				for _, sum := range row {
					a.X86("VPBROADCASTD %d(%s), %s", 4*r, terms, sum)
				}
			}
			a.Advance(terms, 4*intTileRows)
			b, loop := a.Fetch(field("b")), a.NewLabel("loop")
			a.Label(loop)
			for pair := range 4 {
				a.Scope(func() { intStep(a, sums, block, b, pair) })
			}
			a.X86("PREFETCHT1 (%s)", ahead)
			a.AdvanceBy(ahead, step)
			a.Advance(block, blockBytes)
			a.Advance(b, 8*pixelBytes)
			a.X86("CMPQ %s, %s", b, end)
			a.X86("JNE %s", loop)
			scale, offset := a.Vec(), a.Vec()
			for i := range sums[0] {
				a.X86("VMOVUPS %s, %s", finish("scales", i), scale)
				a.X86("VMOVUPS %s, %s", finish("offsets", i), offset)
				for _, row := range sums {
					a.X86("VCVTDQ2PS %s, %[1]s", row[i])
					a.X86("VFMADD213PS %s, %s, %s", offset, scale, row[i])
				}
			}
		})
	})
}

// pairOffset follows pairAt in package kernel.
func pairOffset(row, i int) int { return 4 * (row/2*16 + i/2*4 + row%2*2 + i%2) }

// intStep adds four terms to every sum, as (a0+b1)·(a1+b0) over pairs. The
// order of the instructions, and leaving one vector of weights in memory, are
// the fastest that a search found on Zen 3.
func intStep(a *asm, sums [][]vec, block, b reg, pair int) {
	first, second := pair*pixelBytes, (pair+4)*pixelBytes
	b1Left, b0Left, b1Right := a.Loaded(b, second), a.Loaded(b, first), a.Loaded(b, second+32)
	a0, a1, x, y := a.Vec(), a.Vec(), a.Vec(), a.Vec()
	for r, row := range sums {
		a.X86("VPBROADCASTD %d(%s), %s", pairOffset(r, pair), block, a0)
		a.X86("VPBROADCASTD %d(%s), %s", pairOffset(r, pair+4), block, a1)
		a.X86("VPADDW %s, %s, %s", b1Left, a0, x)
		a.X86("VPADDW %s, %s, %s", b0Left, a1, y)
		a.X86("VPMADDWD %s, %s, %[1]s", x, y)
		a.X86("VPADDW %s, %s, %[2]s", b1Right, a0)
		a.X86("VPADDW %d(%s), %s, %[3]s", first+32, b, a1)
		a.X86("VPADDD %s, %s, %[2]s", x, row[0])
		a.X86("VPMADDWD %s, %s, %[1]s", a0, a1)
		a.X86("VPADDD %s, %s, %[2]s", a0, row[1])
	}
}

// Packing two rows together leaves their a0s in one vector and their a1s in another.
func emitQuantize(a *asm) {
	a.Func("quantize(dst, terms []int32, src []float32, cols, pitch int, factor float32)", func() {
		dst, terms, tile := a.Arg("dst_base"), a.Arg("terms_base"), a.Arg("src_base")
		pitch, factor := a.FetchBytes(a.Param("pitch")), a.Splat(a.Param("factor"))
		a.While(a.Arg("terms_len"), intTileRows, func() {
			src, sums, packed, temp := a.Copy(tile), a.Vecs(2), a.Vecs(2), a.Vec()
			a.Zero(sums...)
			a.While(a.Arg("cols"), panelCols, func() {
				for rows, sum := range sums {
					for half, v := range packed {
						for r, part := range []vec{v, temp} {
							a.X86("VMULPS %d(%s), %s, %s", (2*rows+r)*pixelBytes+32*half, src, factor, part)
							a.X86("VCVTPS2DQ %s, %[1]s", part)
						}
						a.X86("VPACKSSDW %s, %s, %[2]s", temp, v)
						a.Store(v, dst, pairOffset(2*rows, 4*half))
						a.Prefetch(src, (intTileRows+2*rows+half)*pixelBytes)
					}
					a.X86("VPMADDWD %s, %s, %s", packed[0], packed[1], temp)
					a.X86("VPSUBD %s, %s, %[2]s", temp, sum)
				}
				a.AdvanceBy(src, pitch)
				a.Advance(dst, blockBytes)
			})
			a.X86("VPHADDD %s, %s, %[2]s", sums[1], sums[0])
			a.X86("VEXTRACTI128 $1, %s, %s", sums[0], temp.Named("X"))
			a.X86("VPADDD %s, %s, %[2]s", sums[0], temp)
			a.X86("VMOVDQU %s, (%s)", temp.Named("X"), terms)
			a.Advance(terms, 4*intTileRows)
			a.Advance(tile, intTileRows*pixelBytes)
		})
	})
}
