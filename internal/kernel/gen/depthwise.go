package main

func init() {
	families = append(families, family{name: "depthwise", emit: func(a *asm) {
		emitDepthwise(a, "depthwiseStride1", slidingWindow.stride1)
		emitDepthwise(a, "depthwiseStride2", slidingWindow.stride2)
	}})
}

const pixelBytes = 4 * panelCols

// slidingWindow filters eight channels of a row. Their nine weights stay in
// registers, and each input is loaded once and added to every sum it belongs to.
type slidingWindow struct {
	*asm
	rows           [3]reg
	dst, dstStride reg
	width          reg
	taps           [3][3][]vec
	bias, temp     []vec
	activate       func(sum vec, i int)
	clamps         bool // which of the three copies of the loop to estimate
}

func emitDepthwise(a *asm, name string, slide func(slidingWindow)) {
	a.Func(name+"(dst []float32, dstStride int, above, middle, below []float32, f *DepthwiseFilter)", func() {
		w := slidingWindow{asm: a, dstStride: a.FetchBytes(a.Param("dstStride"))}
		filter, half := a.Arg("f"), a.Fetch("$0")
		group := 8 / a.Lanes()
		again := a.NewLabel("half")
		a.Label(again)
		atHalf := func(r reg) reg {
			a.AdvanceBy(r, half)
			return r
		}
		w.dst, w.width = atHalf(a.Arg("dst_base")), a.Arg("middle_len")
		for i, name := range []string{"above_base", "middle_base", "below_base"} {
			w.rows[i] = atHalf(a.Arg(name))
		}
		// The filter starts with eleven rows of sixteen: the taps, the bias and the slopes.
		values := atHalf(a.Copy(filter))
		load := func(row int) (v []vec) {
			for i := range group {
				v = append(v, a.Loaded(values, row*pixelBytes+i*a.VecBytes()))
			}
			return v
		}
		for tap := range 9 {
			w.taps[tap/3][tap%3] = load(tap)
		}
		w.bias, w.temp = load(9), a.Vecs(group)
		a.Set(a.Temp(), a.Field(filter, "DepthwiseFilter_finish"))
		a.Switch(a.Temp(), func() {
			w.activate = func(vec, int) {}
			slide(w)
		}, func() {
			low, high := a.Splat(a.Field(filter, "DepthwiseFilter_low")), a.Splat(a.Field(filter, "DepthwiseFilter_high"))
			clamped := w
			clamped.clamps, clamped.activate = true, func(sum vec, _ int) { a.Clamp(sum, low, high) }
			slide(clamped)
		}, func() {
			slopes := load(10)
			w.activate = func(sum vec, i int) { a.PReLU(sum, slopes[i], w.temp[i]) }
			slide(w)
		})
		a.Advance(half, 32)
		a.JumpIf(half, "LT", pixelBytes, again)
	})
}

// column adds the input pixel at offset, in all three rows, to the sums that
// see it on their left, in their centre and on their right. Any may be nil.
// The left one is new, and starts from the bias.
func (w slidingWindow) column(offset int, left, centre, right []vec) {
	w.start(left)
	for y, row := range w.rows {
		for i, value := range w.temp {
			w.Load(value, row, offset+i*w.VecBytes())
		}
		for x := 2; x >= 0; x-- {
			for i, sum := range [][]vec{left, centre, right}[x] {
				w.MulAdd(sum, w.temp[i], w.taps[y][x][i])
			}
		}
	}
}

func (w slidingWindow) start(sums []vec) {
	for i, sum := range sums {
		w.Move(sum, w.bias[i])
	}
}

func (w slidingWindow) store(sums []vec) {
	for i, sum := range sums {
		w.activate(sum, i)
		w.Store(sum, w.dst, i*w.VecBytes())
	}
	w.AdvanceBy(w.dst, w.dstStride)
}

func (w slidingWindow) advance(pixels int) {
	for _, row := range w.rows {
		w.Advance(row, pixels*pixelBytes)
	}
}

// slide repeats step, which consumes this many input pixels, while they last.
// The sums change roles at each step, so the loop is unrolled until they come
// round, and has an exit after each.
func (w slidingWindow) slide(name string, pixels, period int, step, last func(phase int)) {
	loop, done := w.NewLabel("loop"), w.NewLabel("done")
	exits := make([]string, period)
	if !w.clamps {
		name = ""
	}
	w.Label(loop)
	w.Hot(name, period*9*8, func() {
		for phase := range exits {
			exits[phase] = w.NewLabel("exit")
			w.CountDown(w.width, pixels*panelCols, "LT", exits[phase])
			step(phase)
		}
		w.advance(pixels * period)
	})
	w.Jump(loop)
	for phase, exit := range exits {
		w.Label(exit)
		last(phase)
		w.Jump(done)
	}
	w.Label(done)
}

func (w slidingWindow) stride1() {
	sums := [3][]vec{w.Vecs(len(w.bias)), w.Vecs(len(w.bias)), w.Vecs(len(w.bias))}
	w.start(sums[0])
	w.column(0, sums[1], sums[0], nil)
	w.Advance(w.width, -panelCols)
	w.slide("depthwise, stride 1", 1, 3, func(phase int) {
		w.column((phase+1)*pixelBytes, sums[(phase+2)%3], sums[(phase+1)%3], sums[phase])
		w.store(sums[phase])
	}, func(phase int) { w.store(sums[phase]) })
}

func (w slidingWindow) stride2() {
	sums := [2][]vec{w.Vecs(len(w.bias)), w.Vecs(len(w.bias))}
	w.start(sums[0])
	w.slide("depthwise, stride 2", 2, 2, func(phase int) {
		w.column(2*phase*pixelBytes, nil, sums[phase], nil)
		w.column((2*phase+1)*pixelBytes, sums[1-phase], nil, sums[phase])
		w.store(sums[phase])
	}, func(phase int) {
		// An odd width leaves one pixel, whose right neighbour is padding.
		even := w.NewLabel("even")
		w.Advance(w.width, 2*panelCols)
		w.JumpIf(w.width, "EQ", 0, even)
		w.column(2*phase*pixelBytes, nil, sums[phase], nil)
		w.store(sums[phase])
		w.Label(even)
	})
}
