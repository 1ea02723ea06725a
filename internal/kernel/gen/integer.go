package main

import "fmt"

func init() {
	families = append(families, family{name: "integer", amd64Only: true, emit: func(a *asm) {
		emitIntTiles(a)
		emitQuantize(a)
		emitAddBlocks(a)
	}})
}

const (
	intTileRows = 4
	blockBytes  = 2 * intTileRows * panelCols
)

// intTiles walks down one panel of an integer product.
type intTiles struct {
	tiles
	in           reg
	block, terms reg
	end          reg // of the weights
	ahead        reg // what to prefetch
	carried      reg // the tile's offset in the carries
}

func emitIntTiles(a *asm) {
	a.Func("intTiles(out *output, in *intOperands)", func() {
		t := intTiles{tiles: newTiles(a), in: a.Arg("in")}
		t.ifSet(t.field("columns"), t.prepareColumns)
		t.block, t.terms = a.Fetch(t.field("a+intBlocks_pairs")), a.Fetch(t.field("a+intBlocks_terms"))
		t.end = a.FetchBytes(t.field("b+8"))
		a.X86("ADDQ %s, %s", t.field("b"), t.end)
		t.ahead, t.carried = a.Copy(t.end), a.Fetch("$0")
		t.walk(intTileRows, func(sums [][]vec) {
			a.Scope(func() { t.sum(sums) })
			t.ifSet(t.field("carries"), func() { t.carry(sums) })
			t.ifSet(t.field("columns"), func() {
				a.Scope(func() { t.toFloats(sums) })
				t.finish(sums)
			})
		})
	})
}

func (t intTiles) field(name string) string { return t.Field(t.in, "intOperands_"+name) }

func (t intTiles) prepared(name string, i int) string {
	return t.field(fmt.Sprintf("finish+intColumns_%s+%d", name, 32*i))
}

func (t intTiles) prepareColumns() {
	columns, scale, bias, v := t.Copy(t.Temp()), t.Splat(t.field("scale")), t.Vecs(2), t.Vec()
	t.loadPanelRow(bias, t.Field(t.out, "output_bias"))
	for i := range bias {
		t.X86("VMULPS intColumns_scales+%d(%s), %s, %s", 32*i, columns, scale, v)
		t.X86("VMOVUPS %s, %s", v, t.prepared("scales", i))
		t.X86("VFMADD231PS intColumns_offsets+%d(%s), %s, %s", 32*i, columns, scale, bias[i])
		t.X86("VMOVUPS %s, %s", bias[i], t.prepared("offsets", i))
	}
}

func (t intTiles) sum(sums [][]vec) {
	for r, row := range sums {
		for _, sum := range row {
			t.X86("VPBROADCASTD %d(%s), %s", 4*r, t.terms, sum)
		}
	}
	t.Advance(t.terms, 4*intTileRows)
	b, loop := t.Fetch(t.field("b")), t.NewLabel("loop")
	t.Label(loop)
	for pair := range 4 {
		t.Scope(func() { intStep(t.asm, sums, t.block, b, pair) })
	}
	t.X86("PREFETCHT1 (%s)", t.ahead)
	t.X86("ADDQ %s, %s", t.field("prefetchStep"), t.ahead)
	t.Advance(t.block, blockBytes)
	t.Advance(b, 8*pixelBytes)
	t.X86("CMPQ %s, %s", b, t.end)
	t.X86("JNE %s", loop)
}

func (t intTiles) carry(sums [][]vec) {
	carries := t.Copy(t.Temp())
	for _, use := range [][2]string{{"plus", "VPADDD %s, %s, %[2]s"}, {"alsoPlus", "VPADDD %s, %s, %[2]s"}, {"minus", "VPSUBD %s, %s, %[2]s"}, {"keep", "VMOVDQU %[2]s, %[1]s"}} {
		t.ifSet(t.Field(carries, "intCarries_"+use[0]), func() {
			t.AdvanceBy(t.Temp(), t.carried)
			for r, row := range sums {
				for i, sum := range row {
					t.X86(use[1], fmt.Sprintf("%d(%s)", r*pixelBytes+32*i, t.Temp()), sum)
				}
			}
		})
	}
	t.Advance(t.carried, intTileRows*pixelBytes)
}

func (t intTiles) toFloats(sums [][]vec) {
	scale, offset := t.Vec(), t.Vec()
	for i := range sums[0] {
		t.X86("VMOVUPS %s, %s", t.prepared("scales", i), scale)
		t.X86("VMOVUPS %s, %s", t.prepared("offsets", i), offset)
		for _, row := range sums {
			t.X86("VCVTDQ2PS %s, %[1]s", row[i])
			t.X86("VFMADD213PS %s, %s, %s", offset, scale, row[i])
		}
	}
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

// fillBlocks writes the arguments dst and terms. Tile starts each tile, fill
// makes the vector at an offset in a block, and next moves on to the next block.
// Of each two vectors, the first has two rows' a0s and the second their a1s.
func fillBlocks(a *asm, tile func(), fill func(v vec, offset int), next func()) {
	dst, terms := a.Arg("dst_base"), a.Arg("terms_base")
	a.While(a.Arg("terms_len"), intTileRows, func() {
		sums, halves, temp := a.Vecs(2), a.Vecs(2), a.Vec()
		a.Zero(sums...)
		tile()
		a.While(a.Arg("cols"), panelCols, func() {
			for rows, sum := range sums {
				for half, v := range halves {
					a.Scope(func() { fill(v, pairOffset(2*rows, 4*half)) })
					a.Store(v, dst, pairOffset(2*rows, 4*half))
				}
				a.X86("VPMADDWD %s, %s, %s", halves[0], halves[1], temp)
				a.X86("VPSUBD %s, %s, %[2]s", temp, sum)
			}
			next()
			a.Advance(dst, blockBytes)
		})
		a.X86("VPHADDD %s, %s, %[2]s", sums[1], sums[0])
		a.X86("VEXTRACTI128 $1, %s, %s", sums[0], temp.Named("X"))
		a.X86("VPADDD %s, %s, %[2]s", sums[0], temp)
		a.X86("VMOVDQU %s, (%s)", temp.Named("X"), terms)
		a.Advance(terms, 4*intTileRows)
	})
}

func emitQuantize(a *asm) {
	a.Func("quantize(dst, terms []int32, src []float32, cols, pitch int, factor float32)", func() {
		tile, src := a.Arg("src_base"), a.Reg()
		pitch, factor := a.FetchBytes(a.Param("pitch")), a.Splat(a.Param("factor"))
		fillBlocks(a, func() {
			a.Set(src, tile.goName())
			a.Advance(tile, intTileRows*pixelBytes)
		}, func(v vec, offset int) {
			row, half, other := offset/64*2, offset%64, a.Vec()
			for r, part := range []vec{v, other} {
				a.X86("VMULPS %d(%s), %s, %s", (row+r)*pixelBytes+half, src, factor, part)
				a.X86("VCVTPS2DQ %s, %[1]s", part)
			}
			a.X86("VPACKSSDW %s, %s, %[2]s", other, v)
			a.Prefetch(src, intTileRows*pixelBytes+2*offset)
		}, func() { a.AdvanceBy(src, pitch) })
	})
}

func emitAddBlocks(a *asm) {
	a.Func("addBlocks(dst, terms, x, y []int32, cols, sign int)", func() {
		x, y, sign := a.Arg("x_base"), a.Arg("y_base"), a.Vec()
		a.Set(a.Temp(), a.Param("sign"))
		a.X86("VMOVD %s, %s", a.Temp(), sign.Named("X"))
		a.X86("VPBROADCASTW %s, %s", sign.Named("X"), sign)
		fillBlocks(a, func() {}, func(v vec, offset int) {
			a.X86("VPMULLW %d(%s), %s, %s", offset, y, sign, v)
			a.X86("VPADDW %d(%s), %s, %[3]s", offset, x, v)
		}, func() {
			a.Advance(x, blockBytes)
			a.Advance(y, blockBytes)
		})
	})
}
