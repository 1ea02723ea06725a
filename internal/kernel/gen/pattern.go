package main

func init() { families = append(families, family{name: "pattern", emit: emitPatterns}) }

// op16 sets d = x op y in 16-bit lanes.
func op16(a *asm, x86, arm string, d, x, y vec) {
	if a.neon {
		a.ARM("%s %s.8h, %s.8h, %s.8h", arm, d, x, y)
	} else {
		a.X86("%s %s, %s, %s", x86, y, x, d)
	}
}

// fetchNeighbour reads the Neighbour at r, and returns where it lies for the pixel at centre.
func fetchNeighbour(a *asm, r, centre reg) (at reg, right, down vec) {
	at, right, down = a.Reg(), a.Vec(), a.Vec()
	if a.neon {
		a.ARM("ldrsw %s, [%s]", at, r)
		a.ARM("add %s, %s, %[1]s, lsl #1", at, centre)
		a.ARM("ldr %s, [%s, #4]", down.Named("s"), r)
		a.ARM("dup %s.8h, %s.h[0]", right, down)
		a.ARM("dup %s.8h, %[1]s.h[1]", down)
	} else {
		a.X86("MOVLQSX (%s), %s", r, at)
		a.X86("LEAQ (%s)(%s*2), %[2]s", centre, at)
		a.X86("VPBROADCASTW 4(%s), %s", r, right)
		a.X86("VPBROADCASTW 6(%s), %s", r, down)
	}
	return at, right, down
}

func emitPatterns(a *asm) {
	add := func(d, x, y vec) { op16(a, "VPADDW", "add", d, x, y) }
	sub := func(d, x, y vec) { op16(a, "VPSUBW", "sub", d, x, y) }
	lerp := func(from, to, fraction vec) {
		sub(to, to, from)
		op16(a, "VPMULHRSW", "sqrdmulh", to, to, fraction)
		add(from, from, to)
	}
	pushIfAbove := func(code, x, limit vec) {
		above := a.Vec()
		op16(a, "VPCMPGTW", "cmgt", above, x, limit)
		add(code, code, code)
		sub(code, code, above)
	}
	across := func(at reg, right vec) vec {
		left, next := a.Loaded(at, 0), a.Vec()
		if a.neon {
			a.ARM("ldur %s, [%s, #2]", next.Named("q"), at)
		} else {
			a.Load(next, at, 2)
		}
		lerp(left, next, right)
		return left
	}
	a.Func("patterns(signs, large, spread []uint16, pixels []int16, start, stride int, neighbours []Neighbour, threshold int32)", func() {
		outputs := []reg{a.Arg("signs_base"), a.Arg("large_base"), a.Arg("spread_base")}
		n, centre, start, stride := a.Arg("signs_len"), a.Arg("pixels_base"), a.Arg("start"), a.Arg("stride")
		a.AdvanceBy(start, start)
		a.AdvanceBy(centre, start)
		a.AdvanceBy(stride, stride)
		threshold, minusOne := a.Splat(a.Param("threshold")), a.ConstBits(1<<32-1)
		if a.neon {
			a.ARM("dup %s.8h, %[1]s.h[0]", threshold)
		} else {
			a.X86("VPBROADCASTW %s, %s", threshold.Named("X"), threshold)
		}
		a.While(n, 2*a.Lanes(), func() {
			pixel, codes := a.Loaded(centre, 0), a.Vecs(3)
			a.Zero(codes...)
			neighbour, count := a.Arg("neighbours_base"), a.Arg("neighbours_len")
			a.While(count, 1, func() {
				at, right, down := fetchNeighbour(a, neighbour, centre)
				difference := across(at, right)
				a.AdvanceBy(at, stride)
				lerp(difference, across(at, right), down)
				sub(difference, difference, pixel)
				pushIfAbove(codes[0], difference, minusOne)
				if a.neon {
					a.ARM("abs %s.8h, %[1]s.8h", difference)
					pushIfAbove(codes[1], difference, threshold)
					a.ARM("usra %s.8h, %s.8h, #2", codes[2], difference)
				} else {
					a.X86("VPABSW %s, %[1]s", difference)
					pushIfAbove(codes[1], difference, threshold)
					a.X86("VPSRLW $2, %s, %[1]s", difference)
					add(codes[2], codes[2], difference)
				}
				a.Advance(neighbour, 8)
			})
			for i, out := range outputs {
				a.Store(codes[i], out, 0)
				a.Advance(out, a.VecBytes())
			}
			a.Advance(centre, a.VecBytes())
		})
	})
}
