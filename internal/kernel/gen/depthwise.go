package main

import "fmt"

func init() {
	families = append(families, family{name: "depthwise", emit: func(a *asm) {
		emitDepthwise(a, 1)
		emitDepthwise(a, 2)
		emitMaxPool(a)
	}})
}

const (
	pixelBytes = 4 * panelCols
	sliceBytes = 24

	// depthwisePixels gives enough sums at once to hide the latency of their nine terms.
	depthwisePixels = 6
)

// depthwiseTile filters a few neighbouring pixels of a row.
type depthwiseTile struct {
	*asm
	step   int
	filter reg
	rows   [3]reg // at the centre of the first window
}

func emitDepthwise(a *asm, step int) {
	a.Func(fmt.Sprintf("depthwiseStep%d(out *output, rows [][]float32, f *DepthwiseFilter)", step), func() {
		t, rows, count := newTiles(a), a.Arg("rows_base"), a.Arg("rows_len")
		d := depthwiseTile{asm: a, step: step, filter: a.Arg("f")}
		a.Advance(count, step-3)
		a.While(count, step, func() {
			for y := range d.rows {
				d.rows[y] = a.Fetch(a.Field(rows, fmt.Sprint(y*sliceBytes)))
			}
			behind, ahead := a.Fetch("$0"), a.Fetch(a.Field(rows, "8")) // values of the row
			t.each(depthwisePixels, func(sums [][]vec) {
				t.startFromBias(sums)
				last := (len(sums) - 1) * step
				d.edge(behind, 0, sums[0], -1, 0)
				d.edge(ahead, (last+1)*panelCols, sums[len(sums)-1], last+1, 2)
				d.inner(sums)
				for _, row := range d.rows {
					a.Advance(row, len(sums)*step*pixelBytes)
				}
				a.Advance(behind, 1)
				a.Advance(ahead, -len(sums)*step*panelCols)
			})
			a.Advance(rows, step*sliceBytes)
		})
	})
}

// edge adds one column of taps for the pixels just outside the tile, unless
// room is at most limit, which makes them padding.
func (d depthwiseTile) edge(room reg, limit int, sums []vec, pixel, column int) {
	padding := d.NewLabel("padding")
	d.JumpIf(room, "LE", limit, padding)
	for y, row := range d.rows {
		for i, sum := range sums {
			d.Scope(func() {
				tap, at := d.tap(y, column, i), pixel*pixelBytes+i*d.VecBytes()
				if d.neon {
					d.MulAdd(sum, d.Loaded(row, at), tap)
				} else {
					d.X86("VFMADD231PS %d(%s), %s, %s", at, row, tap, sum)
				}
			})
		}
	}
	d.Label(padding)
}

func (d depthwiseTile) tap(y, x, i int) vec {
	return d.Loaded(d.filter, (3*y+x)*pixelBytes+i*d.VecBytes())
}

// inner loads each pixel within the tile once, and adds it to every sum that sees it.
func (d depthwiseTile) inner(sums [][]vec) {
	name, last := "", (len(sums)-1)*d.step
	if len(sums) == depthwisePixels {
		name = fmt.Sprint("depthwise, step ", d.step)
	}
	d.Hot(name, (9*len(sums)-6)*panelCols, func() {
		for y, row := range d.rows {
			for i := range sums[0] {
				d.Scope(func() {
					taps, value := []vec{d.tap(y, 0, i), d.tap(y, 1, i), d.tap(y, 2, i)}, d.Vec()
					for pixel := range last + 1 {
						d.Load(value, row, pixel*pixelBytes+i*d.VecBytes())
						for x, tap := range taps {
							if centre := pixel + 1 - x; centre >= 0 && centre <= last && centre%d.step == 0 {
								d.MulAdd(sums[centre/d.step][i], value, tap)
							}
						}
					}
				})
			}
		}
	})
}

func emitMaxPool(a *asm) {
	a.Func("maxPoolTiles(out *output, upper, lower []float32)", func() {
		t, upper, lower := newTiles(a), a.Arg("upper_base"), a.Arg("lower_base")
		t.each(4, func(sums [][]vec) {
			for x, pixel := range sums {
				for i, largest := range pixel {
					a.Scope(func() {
						at := 2*x*pixelBytes + i*a.VecBytes()
						a.Max(largest, a.Loaded(upper, at), a.Loaded(upper, at+pixelBytes))
						a.Max(largest, largest, a.Loaded(lower, at))
						a.Max(largest, largest, a.Loaded(lower, at+pixelBytes))
					})
				}
			}
			a.Advance(upper, 2*len(sums)*pixelBytes)
			a.Advance(lower, 2*len(sums)*pixelBytes)
		})
	})
}
