package main

import (
	"fmt"
	"slices"
	"strings"
)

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
		t.block, t.terms = a.Fetch(t.field("a")), a.Fetch(t.field("terms"))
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

// stepOrder is the order of intStep's instructions, for row R and half H of the panel:
//
//	a0R, a1R  broadcast a pair of values    xRH  a0 + b1    mRH  x · y
//	b0H, b1H  load pairs of weights         yRH  a1 + b0    sRH  sum += m
//
// Weights that it doesn't load are read from memory. Annealing on a Zen 3 found
// this order, which is 6% faster there than going row by row.
const stepOrder = `
	b10 a10 b11 a00 a01 y00 b01 x01 y01 m01 a03 x00 s01 m00 s00 a11 y10 x11 y11 m11 x10 m10
	a02 x21 s11 a12 s10 y21 y20 m21 a13 y31 x20 m20 y30 x31 s20 x30 s21 m31 s31 m30 s30`

// intStep adds four terms to every sum, as (a0+b1)·(a1+b0) over pairs.
func intStep(a *asm, sums [][]vec, block, b reg, pair int) {
	free, held := a.Vecs(8), map[string]vec{}
	sourcesOf := func(op string) []string {
		row, half := op[1:2], op[2:]
		return map[byte][]string{
			'x': {"b1" + half, "a0" + row}, 'y': {"b0" + half, "a1" + row}, 'm': {"y" + row + half, "x" + row + half}, 's': {"m" + row + half},
		}[op[0]]
	}
	weights := func(name string) string {
		return fmt.Sprintf("%d(%s)", (pair+4*int(name[1]-'0'))*pixelBytes+32*int(name[2]-'0'), b)
	}
	// A partial tile leaves out the rows that it lacks.
	ops := slices.DeleteFunc(strings.Fields(stepOrder), func(op string) bool {
		return op[0] == 'a' && int(op[2]-'0') >= len(sums) || op[0] > 'b' && int(op[1]-'0') >= len(sums)
	})
	for at, op := range ops {
		var operands []string
		for _, name := range sourcesOf(op) {
			v, ok := held[name]
			if !ok {
				operands = append(operands, weights(name))
				continue
			}
			operands = append(operands, string(v))
			if !slices.ContainsFunc(ops[at+1:], func(later string) bool { return slices.Contains(sourcesOf(later), name) }) {
				free = append(free, v)
			}
		}
		i, j := int(op[1]-'0'), int(op[2]-'0')
		if op[0] == 's' {
			a.X86("VPADDD %s, %s, %[2]s", operands[0], sums[i][j])
			continue
		}
		held[op], free = free[len(free)-1], free[:len(free)-1]
		switch op[0] {
		case 'a':
			a.X86("VPBROADCASTD %d(%s), %s", pairOffset(j, pair+4*i), block, held[op])
		case 'b':
			a.X86("VMOVDQU %s, %s", weights(op), held[op])
		case 'm':
			a.X86("VPMADDWD %s, %s, %s", operands[0], operands[1], held[op])
		default:
			a.X86("VPADDW %s, %s, %s", operands[0], operands[1], held[op])
		}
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
