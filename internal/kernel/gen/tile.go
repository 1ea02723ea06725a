package main

import (
	"fmt"
	"slices"
)

const panelCols = 16

func init() {
	families = append(families, family{name: "tile", emit: emitFloatTiles})
}

// tiles walks down one panel of a product, and finishes and stores each tile of sums.
type tiles struct {
	*asm
	out, dst, add reg
}

func newTiles(a *asm) tiles {
	out := a.Arg("out")
	return tiles{a, out, a.Fetch(a.Field(out, "output_dst")), a.Fetch(a.Field(out, "output_add"))}
}

// each emits walk's tiles, and finishes them. Sum fills a row of vectors for each row.
func (t tiles) each(height int, sum func(sums [][]vec)) {
	t.walk(height, func(sums [][]vec) {
		t.Scope(func() { sum(sums) })
		t.finish(sums)
	})
}

// walk emits a loop over tiles of the full height, then one tile of each height that can be left over.
func (t tiles) walk(height int, body func(sums [][]vec)) {
	rows := t.Fetch(t.Field(t.out, "output_rows"))
	tile := func(height int) func() {
		return func() {
			sums := make([][]vec, height)
			for i := range sums {
				sums[i] = t.Vecs(panelCols / t.Lanes())
			}
			body(sums)
		}
	}
	t.While(rows, height, tile(height))
	leftovers := []func(){func() {}}
	for h := 1; h < height; h++ {
		leftovers = append(leftovers, tile(h))
	}
	t.Switch(rows, leftovers...)
}

// loadPanelRow loads sixteen values from the slice in a field.
func (t tiles) loadPanelRow(v []vec, field string) {
	t.Set(t.Temp(), field)
	for i := range v {
		t.Load(v[i], t.Temp(), i*t.VecBytes())
	}
}

func (t tiles) startFromBias(sums [][]vec) {
	t.loadPanelRow(sums[0], t.Field(t.out, "output_bias"))
	for _, row := range sums[1:] {
		for i, v := range row {
			t.Move(v, sums[0][i])
		}
	}
}

func (t tiles) finish(sums [][]vec) {
	eachRow := func(pointer reg, strideField string, body func(v vec, offset int)) {
		t.Scope(func() {
			stride := t.FetchBytes(t.Field(t.out, strideField))
			for _, row := range sums {
				for i, v := range row {
					t.Scope(func() { body(v, i*t.VecBytes()) })
				}
				t.AdvanceBy(pointer, stride)
			}
		})
	}
	eachSum := func(body func(v vec, column int)) {
		for _, row := range sums {
			for i, v := range row {
				body(v, i)
			}
		}
	}
	added := t.NewLabel("added")
	t.JumpIf(t.add, "EQ", 0, added)
	eachRow(t.add, "output_addStride", func(v vec, offset int) { t.Add(v, v, t.Loaded(t.add, offset)) })
	t.Label(added)

	t.Set(t.Temp(), t.Field(t.out, "output_finish"))
	t.Switch(t.Temp(), func() {}, func() {
		slopes, zero, negative := t.Vecs(len(sums[0])), t.Vec(), t.Vec()
		t.loadPanelRow(slopes, t.Field(t.out, "output_slope"))
		t.Zero(zero)
		eachSum(func(v vec, column int) {
			t.Min(negative, zero, v)
			t.Max(v, zero, v)
			t.MulAdd(v, negative, slopes[column])
		})
	}, func() {
		low, high := t.Splat(t.Field(t.out, "output_low")), t.Splat(t.Field(t.out, "output_high"))
		eachSum(func(v vec, _ int) { t.Clamp(v, low, high) })
	}, func() {
		zero := t.Vec()
		t.Zero(zero)
		eachSum(func(v vec, _ int) { t.Max(v, zero, v) })
	})
	eachRow(t.dst, "output_dstStride", func(v vec, offset int) { t.Store(v, t.dst, offset) })
	t.ifSet(t.Field(t.out, "output_peak"), func() { t.raisePeak(slices.Concat(sums...)) })
}

// raisePeak compares the values' bits, doubled to drop the sign, with the peak at Temp.
func (t tiles) raisePeak(values []vec) {
	largest, done := t.Vecs(2), t.NewLabel("done")
	double := func(v vec) { t.Op("VPADDD", "add", v, v, v) }
	larger := func(d, x, y vec) { t.Op("VPMAXUD", "umax", d, x, y) }
	fold := func() {
		t.Move(largest[0], values[0])
		t.Move(largest[1], values[1])
		for i, v := range values[2:] {
			larger(largest[i%2], largest[i%2], v)
		}
		larger(largest[0], largest[0], largest[1])
	}
	if !t.neon {
		// Clamped values seldom have a sign, and then only the largest needs doubling.
		signed := t.NewLabel("signed")
		t.X86("CMPQ %s, $const_finishClamp", t.Field(t.out, "output_finish"))
		t.X86("JLT %s", signed)
		fold()
		t.X86("VTESTPS %s, %[1]s", largest[0])
		t.X86("JNE %s", signed)
		double(largest[0])
		t.Jump(done)
		t.Label(signed)
	}
	for _, v := range values {
		double(v)
	}
	fold()
	t.Label(done)
	larger(largest[0], largest[0], t.Loaded(t.Temp(), 0))
	t.Store(largest[0], t.Temp(), 0)
}

// ifSet runs body with the pointer in a field in Temp, unless it is nil.
func (t tiles) ifSet(field string, body func()) {
	unset := t.NewLabel("unset")
	t.Set(t.Temp(), field)
	t.JumpIf(t.Temp(), "EQ", 0, unset)
	t.Scope(body)
	t.Label(unset)
}

func emitFloatTiles(a *asm) {
	a.Func("floatTiles(out *output, in *floatOperands)", func() {
		t, in := newTiles(a), a.Arg("in")
		next, stride := a.Fetch(a.Field(in, "floatOperands_a")), a.FetchBytes(a.Field(in, "floatOperands_stride"))
		t.each(pick(a, 6, 4), func(sums [][]vec) {
			t.startFromBias(sums)
			// amd64 reaches three rows from one pointer, by indexing.
			var rows []reg
			for i := range sums {
				if a.neon || i%3 == 0 {
					rows = append(rows, a.Copy(next))
				}
				a.AdvanceBy(next, stride)
			}
			a.Scope(func() {
				dst, dstStride := a.Copy(t.dst), a.FetchBytes(a.Field(t.out, "output_dstStride"))
				for range sums {
					a.Prefetch(dst, 56)
					a.AdvanceBy(dst, dstStride)
				}
			})
			b, runs := a.Fetch(a.Field(in, "floatOperands_b")), a.Fetch(a.Field(in, "floatOperands_runs"))
			run := a.NewLabel("run")
			a.Label(run)
			k := a.Fetch(a.Field(in, "floatOperands_run"))
			for _, depth := range []int{4, 1} {
				a.While(k, depth, func() {
					if a.neon {
						floatStepsNEON(a, sums, rows, b, depth)
					} else {
						floatStepsAVX2(a, sums, rows, stride, b, depth)
					}
				})
			}
			a.Set(k, a.Field(in, "floatOperands_gapBytes"))
			for _, row := range rows {
				a.AdvanceBy(row, k)
			}
			a.CountDown(runs, 1, "GT", run)
		})
	})
}

// indexed is the amd64 operand at offset in the row that lies i, at most 2, below pointer.
func indexed(pointer, stride reg, i, offset int) string {
	if i == 0 {
		return fmt.Sprintf("%d(%s)", offset, pointer)
	}
	return fmt.Sprintf("%d(%s)(%s*%d)", offset, pointer, stride, i)
}

func floatStepsAVX2(a *asm, sums [][]vec, rows []reg, stride, b reg, depth int) {
	weights, value := a.Vecs(2), a.Vec()
	for k := range depth {
		for i, w := range weights {
			a.Load(w, b, 64*k+32*i)
		}
		for r, row := range sums {
			a.X86("VBROADCASTSS %s, %s", indexed(rows[r/3], stride, r%3, 4*k), value)
			for i, sum := range row {
				a.MulAdd(sum, value, weights[i])
			}
		}
	}
	a.Advance(b, 64*depth)
	for _, row := range rows {
		a.Advance(row, 4*depth)
	}
}

// Weights are loaded a step ahead of their use, for cores that run in order.
func floatStepsNEON(a *asm, sums [][]vec, rows []reg, b reg, depth int) {
	values, weights := a.Vecs(len(rows)), [2][]vec{a.Vecs(4), a.Vecs(4)}
	load := func(k int) {
		for i := 0; i < 4; i += 2 {
			a.ARM("ldp %s, %s, [%s, #%d]", weights[k%2][i].Named("q"), weights[k%2][i+1].Named("q"), b, 64*k+16*i)
		}
	}
	name := ""
	if depth == 4 && len(rows) == 4 {
		name = "matrix product"
	}
	a.Hot(name, depth*len(rows)*panelCols, func() {
		load(0)
		for r, row := range rows {
			a.ARM("ldr %s, [%s], #%d", values[r].Named(map[int]string{1: "s", 4: "q"}[depth]), row, 4*depth)
		}
		for k := range depth {
			if k+1 < depth {
				load(k + 1)
			}
			for r, row := range sums {
				for i, sum := range row {
					a.ARM("fmla %s.4s, %s.4s, %s.s[%d]", sum, weights[k%2][i], values[r], k)
				}
			}
		}
		a.Advance(b, 64*depth)
	})
}
