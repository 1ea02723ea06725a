//go:build unix

package kernel

import (
	"math"
	"slices"
	"testing"
	"unsafe"
)

func TestVectorKernelsMatchTheirTwins(t *testing.T) {
	for n := range 100 {
		withGuards(t, n, func(g *arena) {
			other := g.floats(n)
			for name, pair := range map[string][2]func(x []float32){
				"scale":   {func(x []float32) { Scale(x, 1.7) }, func(x []float32) { scaleGo(x, 1.7) }},
				"axpy":    {func(x []float32) { Axpy(x, -0.3, other) }, func(x []float32) { axpyGo(x, -0.3, other) }},
				"clamp":   {func(x []float32) { Clamp(x, -0.5, 1) }, func(x []float32) { clampGo(x, -0.5, 1) }},
				"relu":    {func(x []float32) { Activate(x, ReLU) }, func(x []float32) { clampGo(x, 0, infinity) }},
				"sigmoid": {func(x []float32) { Activate(x, Sigmoid) }, sigmoidGo},
				"tanh":    {func(x []float32) { Activate(x, Tanh) }, tanhGo},
				"exp":     {Exp, expGo},
				"sqrt":    {Sqrt, sqrtGo},
			} {
				got := g.floats(n)
				if n%3 == 1 {
					got[g.IntN(n)] = float32(math.NaN())
				}
				want := slices.Clone(got)
				pair[0](got)
				pair[1](want)
				g.near(got, want, 1e-6, name, n)
			}
			x := g.floats(n)
			g.near([]float32{Dot(x, other), MaxMagnitude(x)}, []float32{dotGo(x, other), maxMagnitudeGo(x)}, 1e-5, "dot and magnitude", n)
		})
	}
}

func TestExponentialsAgainstPackageMath(t *testing.T) {
	var x []float32
	for v := -87.0; v < 88.3; v += 0.0137 {
		x = append(x, float32(v))
	}
	exps, sigmoids, tanhs := slices.Clone(x), slices.Clone(x), slices.Clone(x)
	Exp(exps)
	Activate(sigmoids, Sigmoid)
	Activate(tanhs, Tanh)
	for i, v := range x {
		e := math.Exp(float64(v))
		if !(math.Abs(float64(exps[i])/e-1) < 4e-7 && math.Abs(float64(sigmoids[i])*(1+1/e)-1) < 5e-7 &&
			math.Abs(float64(tanhs[i])-math.Tanh(float64(v))) < 3e-7) {
			t.Fatalf("at %v: exp %v, sigmoid %v, tanh %v", v, exps[i], sigmoids[i], tanhs[i])
		}
	}
	for act, want := range map[Activation][]float32{
		exponential: {0, 0, 1, infinity, infinity},
		Sigmoid:     {0, 0, 0.5, 1, 1},
		Tanh:        {-1, -1, 0, 1, 1},
	} {
		got := []float32{-infinity, -200, 0, 200, infinity}
		if Activate(got, act); !slices.Equal(got, want) {
			t.Errorf("activation %d at the extremes gives %v, want %v", act, got, want)
		}
	}
}

func TestByteKernelsMatchTheirTwins(t *testing.T) {
	for size := range 120 {
		withGuards(t, size, func(g *arena) {
			count, k := size%10, size/10*16
			query, rows := guarded(g, make([]int16, k)), guarded(g, make([]int8, count*k))
			for i := range query {
				query[i] = int16(g.Int32())
			}
			for i := range rows {
				rows[i] = int8(g.Int32())
			}
			got, want := guarded(g, make([]int32, count)), make([]int32, count)
			DotBytes(got, query, rows)
			if dotBytesGo(want, query, rows, k); !slices.Equal(got, want) {
				t.Fatalf("%d rows of %d: got %v, want %v", count, k, got, want)
			}
			n := min(size, len(rows))
			wide, wantWide := g.floats(n), make([]float32, n)
			Widen(wide, guarded(g, rows[:n]), 0.3)
			widenGo(wantWide, rows, 0.3)
			g.near(wide, wantWide, 0, "widen", n)
		})
	}
}

func TestRowKernelsMatchTheirTwins(t *testing.T) {
	for cols := range 75 {
		withGuards(t, cols, func(g *arena) {
			rows := g.IntN(20)
			dst, x, y := g.matrix(rows, cols, 3), g.matrix(rows, cols, 1), g.matrix(rows, cols, -cols*(cols%2))
			for op := range AddProduct + 1 {
				want := dst
				want.Data = slices.Clone(dst.Data)
				Combine(dst, x, y, op)
				combineGo(&want, &x, &y, int(op))
				g.near(dst.Data, want.Data, 1e-6, "combine", op, rows, cols)
			}
			got := g.matrix(cols, rows, 2)
			want := slices.Clone(got.Data)
			for i := range rows {
				for j, v := range x.Row(i) {
					want[j*got.Stride+i] = v
				}
			}
			Transpose(got, x)
			g.near(got.Data, want, 0, "transpose", rows, cols)

			planes, factors, offsets := [3][]float32{g.floats(cols), g.floats(cols), g.floats(cols)}, (*[3]float32)(g.floats(3)), (*[3]float32)(g.floats(3))
			pixels, want := g.floats(3*cols), make([]float32, 3*cols)
			Interleave(pixels, planes, factors, offsets)
			interleaveGo(want, planes[0], planes[1], planes[2], factors, offsets)
			g.near(pixels, want, 1e-6, "interleave", cols)
		})
	}
}

func TestDepthwiseMatchesItsTwin(t *testing.T) {
	for width := 1; width < 28; width++ {
		withGuards(t, width, func(g *arena) {
			for i, act := range []Activation{None, ReLU, PReLU, Clip} {
				f, e := (*DepthwiseFilter)(unsafe.Pointer(&g.floats(9 * PanelCols)[0])), g.epilogue(PanelCols, act)
				e.Low, e.High = -3, 1
				rows := make([][]float32, 3+i)
				for y := range rows {
					rows[y] = g.floats(width * PanelCols)
				}
				for step := 1; step <= 2; step++ {
					dst := g.matrix(ceilDiv(width, step)*(1+i/step), PanelCols, 5)
					want := dst
					want.Data = slices.Clone(dst.Data)
					out := outputTo(&want, e, 0)
					out.peak, e.Peak = new(Peak), new(Peak)
					f.applyGo(&out, rows, step)
					f.Apply(dst, rows, step, 0, e)
					g.near(append(dst.Data, e.Peak.Value()), append(want.Data, out.peak.Value()), 1e-5, "width, activation, step", width, act, step)
				}
			}
		})
	}
}

func TestMaxPoolAndItsPeak(t *testing.T) {
	for width := 1; width < 10; width++ {
		withGuards(t, width, func(g *arena) {
			dst, upper, lower := g.matrix(width, PanelCols, 0), g.floats(2*width*PanelCols), g.floats(2*width*PanelCols)
			want, peak := make([]float32, len(dst.Data)), new(Peak)
			for i := range want {
				at := i + i/PanelCols*PanelCols
				if i == 17*width%len(want) && width%2 == 0 {
					upper[at], upper[at+PanelCols], lower[at], lower[at+PanelCols] = -9, -8, -7, -6
				}
				want[i] = max(upper[at], upper[at+PanelCols], lower[at], lower[at+PanelCols])
			}
			MaxPool(dst, upper, lower, peak)
			g.near(append(dst.Data, peak.Value()), append(want, maxMagnitudeGo(want)), 0, width)
		})
	}
}

func TestRound(t *testing.T) {
	for n := 0; n <= 48; n += 16 {
		withGuards(t, n, func(g *arena) {
			dst, src := guarded(g, make([]int16, n)), g.floats(n)
			Round(dst, src, 5000)
			for i, v := range src {
				if want := int16(math.RoundToEven(float64(v * 5000))); dst[i] != want {
					t.Fatalf("%v is rounded to %d", v*5000, dst[i])
				}
			}
		})
	}
}
