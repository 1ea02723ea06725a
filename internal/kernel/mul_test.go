//go:build unix

package kernel

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"unsafe"
)

func (g *arena) epilogue(cols int, act Activation) *Epilogue {
	return &Epilogue{Bias: g.floats(cols), Slope: g.floats(cols), Act: act, Low: -0.5, High: 2}
}

// textbook returns dst's memory as it should be after a product, computed in float64.
func textbook(dst, a, b Matrix, e *Epilogue) []float32 {
	want := slices.Clone(dst.Data)
	for i := range dst.Rows {
		for j := range dst.Cols {
			var sum float64
			for k, v := range a.Row(i) {
				sum += float64(v) * float64(b.Data[k*b.Stride+j])
			}
			if e.Bias != nil {
				sum += float64(e.Bias[j])
			}
			if e.Add.Data != nil {
				sum += float64(e.Add.Row(i)[j])
			}
			switch e.Act {
			case ReLU:
				sum = max(sum, 0)
			case PReLU:
				sum = max(sum, 0) + float64(e.Slope[j])*min(sum, 0)
			case Clip:
				sum = min(max(sum, float64(e.Low)), float64(e.High))
			case Sigmoid:
				sum = 1 / (1 + math.Exp(-sum))
			case Tanh:
				sum = math.Tanh(sum)
			}
			want[i*dst.Stride+j] = float32(sum)
		}
	}
	return want
}

func transposed(m Matrix) Matrix {
	t := NewMatrix(m.Cols, m.Rows)
	Transpose(t, m)
	return t
}

func rowsOf(m Matrix) func([]float32, int) {
	return func(dst []float32, i int) { copy(dst, m.Row(i)) }
}

func TestMulAtEveryEdge(t *testing.T) {
	shapes := [][3]int{{blockRows + 7, 5, 19}, {7, 2*blockDepth + 3, 37}, {30, blockDepth, 3}}
	for i := range 14 * 11 {
		shapes = append(shapes, [3]int{i % 14, i / 14, i * 7 % 37})
	}
	for i, shape := range shapes {
		withGuards(t, i, func(g *arena) {
			m, k, n := shape[0], shape[1], shape[2]
			dst, a, b := g.matrix(m, n, i%2), g.matrix(m, k, 2), g.matrix(k, n, 3)
			e := g.epilogue(n, Activation(g.IntN(int(Clip)+1)))
			switch g.IntN(4) {
			case 0:
				e.Add = dst
			case 1:
				e.Add = g.matrix(m, n, 4)
			case 2:
				e.Bias = nil
			}
			p := []*Packed{Pack(b), PackT(transposed(b)), PackRows(n, k, rowsOf(transposed(b)))}[i%3]
			p.data = guarded(g, p.data)
			want := textbook(dst, a, b, e)
			Mul(dst, a, p, *e)
			g.near(dst.Data, want, 1e-4, shape, e.Act)
		})
	}
}

func TestRowsDependOnNeitherBatchNorThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	withGuards(t, 0, func(g *arena) {
		a, b, e := g.matrix(101, 400, 0), Pack(g.matrix(400, 53, 0)), g.epilogue(53, Sigmoid)
		together, alone := NewMatrix(101, 53), NewMatrix(101, 53)
		MulParallel(together, a, b, *e)
		for i := range a.Rows {
			Mul(alone.Slice(i, i+1), a.Slice(i, i+1), b, *e)
		}
		g.near(together.Data, alone.Data, 0)
		if n := testing.AllocsPerRun(1, func() { Mul(alone.Slice(0, 2), a.Slice(0, 2), b, *e) }); n != 0 {
			t.Errorf("Mul allocates %v times", n)
		}
	})
}

func TestGemm(t *testing.T) {
	for i, shape := range [][3]int{{5, 0, 3}, {9, 7, 21}, {3, 800, 180}, {180, 800, 3}} {
		withGuards(t, i, func(g *arena) {
			a, b := g.matrix(shape[0], shape[1], 1), g.matrix(shape[1], shape[2], 2)
			product := textbook(NewMatrix(a.Rows, b.Cols), a, b, &Epilogue{})
			for mode, beta := range []float32{0, 1, -2, 0} {
				dst := g.matrix(a.Rows, b.Cols, 0)
				want := slices.Clone(dst.Data)
				scaleGo(want, beta)
				axpyGo(want, 0.5, product)
				if beta == 0 {
					dst.Data[0] = float32(math.NaN())
				}
				Gemm(dst, 0.5, []Matrix{a, transposed(a)}[mode&1], mode&1 == 1, []Matrix{b, transposed(b)}[mode>>1], mode>>1 == 1, beta)
				g.near(dst.Data, want, 1e-4, shape, mode)
			}
		})
	}
}

func TestMulPanelReadsWindows(t *testing.T) {
	for rows := 1; rows < 14; rows++ {
		withGuards(t, rows, func(g *arena) {
			w := Windows{Stride: 6, Run: 9, Runs: 3, Pitch: 100}
			w.Data = g.floats((rows-1)*w.Stride + 2*w.Pitch + w.Run)
			a := NewMatrix(rows, 27)
			for i := range a.Data {
				a.Data[i] = w.Data[i/27*w.Stride+i%27/9*w.Pitch+i%9]
			}
			dst, b, e := g.matrix(rows, PanelCols, 1), g.matrix(27, PanelCols, 0), g.epilogue(PanelCols, PReLU)
			want := textbook(dst, a, b, e)
			Pack(b).MulPanel(dst, w, 0, e)
			g.near(dst.Data, want, 1e-5, rows)
		})
	}
}

func panelsOf(m Matrix) Panels {
	p := Panels{Rows: m.Rows, Cols: m.Cols, Pitch: m.Rows * PanelCols, Data: Pack(m).data, Peak: new(Peak)}
	p.Peak.Include(MaxMagnitude(p.Data))
	return p
}

func mulInts(dst, a, b Matrix, e *Epilogue, split bool) {
	shape, rows, p, ofPanel := IntShape{b.Rows, split}, IntRows{}, PackedInts{}, *e
	rows.Set(shape, panelsOf(a))
	p.Repack(shape, b.Cols, rowsOf(transposed(b)))
	for col := 0; col < b.Cols; col += PanelCols {
		if e.Add.Data != nil {
			ofPanel.Add = e.Add.Columns(col, col+PanelCols)
		}
		p.MulPanel(dst.Columns(col, col+PanelCols), &rows, col, &ofPanel)
	}
}

func TestIntegerProductIsCloseToExact(t *testing.T) {
	for i := range 60 {
		withGuards(t, i, func(g *arena) {
			m, k, n := 1+i%15*(1+i%4), 16*(1+i/15*i/10), 16*(1+i%5)
			dst, a, b := g.matrix(m, n, 1), g.matrix(m, k, 0), g.matrix(k, n, 0)
			Scale(b.Data, float32(1/math.Sqrt(float64(k))))
			e := g.epilogue(n, Activation(i%int(Clip+1)))
			if i%4 != 0 {
				e.Add = g.matrix(m, n, 3)
			}
			want := textbook(dst, a, b, e)
			mulInts(dst, a, b, e, k%32 == 0)
			g.near(dst.Data, want, 5e-3, m, k)
		})
	}
}

func TestIntegerKernelsMatchTheirTwins(t *testing.T) {
	for i := range 36 {
		withGuards(t, i, func(g *arena) {
			rows, k := 1+i%9, 16*(1+i/9)
			padded := roundUp(rows, intTileRows)
			src := g.floats(padded * k)
			pairs, terms := guarded(g, make([]int32, padded*k/2)), guarded(g, make([]int32, padded))
			wantPairs, wantTerms := slices.Clone(pairs), slices.Clone(terms)
			quantize(pairs, terms, src, k, padded*PanelCols, 4000)
			if quantizeGo(wantPairs, wantTerms, src, k, padded*PanelCols, 4000); !slices.Equal(pairs, wantPairs) || !slices.Equal(terms, wantTerms) {
				t.Fatalf("%d rows of %d are rounded differently", rows, k)
			}
			sum, sumTerms := guarded(g, make([]int32, len(pairs))), guarded(g, make([]int32, padded))
			slices.Reverse(wantPairs)
			addBlocks(sum, sumTerms, pairs, guarded(g, wantPairs), k, 1-i%2*2)
			if addBlocksGo(wantPairs, wantTerms, pairs, wantPairs, k, 1-i%2*2); !slices.Equal(sum, wantPairs) || !slices.Equal(sumTerms, wantTerms) {
				t.Fatalf("%d rows of %d are added differently", rows, k)
			}
			var p PackedInts
			p.Repack(IntShape{k: k}, PanelCols, rowsOf(g.matrix(PanelCols, k, 0)))
			carry := func() []int32 {
				return unsafe.Slice((*int32)(unsafe.Pointer(&g.floats(rows * PanelCols)[0])), rows*PanelCols)
			}
			in := intOperands{a: pairs, terms: terms, b: guarded(g, p.pairs), scale: 1e-4, columns: &guarded(g, p.columns)[0][0]}
			var kept []int32
			if i%3 > 0 {
				kept = carry()
				in.carries = &intCarries{carry(), carry(), carry(), kept}
			}
			dst := g.matrix(rows, PanelCols, 2)
			want := slices.Clone(dst.Data)
			out := outputTo(&dst, &Epilogue{}, 0)
			intTiles(&out, &in)
			out.dst, kept = want, slices.Clone(kept)
			intTilesGo(&out, &in)
			if g.near(dst.Data, want, 1e-5, rows, k); kept != nil && !slices.Equal(kept, in.carries.keep) {
				t.Fatalf("%d rows of %d keep different sums", rows, k)
			}
		})
	}
}

// Equal magnitudes with matching signs reach the Cauchy–Schwarz bound; a lone
// weight is the largest that can be added to a value.
func TestIntegerProductCannotOverflow(t *testing.T) {
	for _, k := range []int{16, 96, 128, 768, 1008, MaxIntDepth} {
		for i, size := range [][2]float32{{1, 1}, {1e25, 1e-25}, {-1e-25, 1e25}, {-1, 1}} {
			withGuards(t, k, func(g *arena) {
				dst, a, b := NewMatrix(2, 2*PanelCols), NewMatrix(2, k), NewMatrix(k, 2*PanelCols)
				for j := range k {
					a.Row(0)[j], a.Row(1)[j] = size[0], size[0]*float32(1-i/2*2)
					for c, sign := range []float32{1, -1, 1, -1} {
						b.Row(j)[c], b.Row(j)[PanelCols+c/2+c%2*2] = sign*size[1], sign*size[1]
					}
				}
				for c := 4; c < 12; c++ {
					b.Row(3 + c%2*k/2)[c], b.Row(3 + k/2)[PanelCols+c] = size[1]*float32(1-c&2), size[1]*float32(1-c&4/2)
				}
				want := textbook(dst, a, b, &Epilogue{})
				for _, split := range []bool{false, k%32 == 0} {
					mulInts(dst, a, b, &Epilogue{}, split)
					g.near(dst.Data, want, 6e-3, k, size, split)
				}
			})
		}
	}
}

func TestIntegerProductKeepsBadValuesVisible(t *testing.T) {
	for _, bad := range []float32{infinity, float32(math.NaN())} {
		withGuards(t, 0, func(g *arena) {
			dst, a := NewMatrix(1, PanelCols), g.matrix(1, 32, 0)
			a.Data[5] = bad
			mulInts(dst, a, g.matrix(32, PanelCols, 0), g.epilogue(PanelCols, Clip), bad == infinity)
			if slices.ContainsFunc(dst.Data, func(v float32) bool { return !math.IsNaN(float64(v)) }) {
				t.Errorf("%v in the input gives %v", bad, dst.Data)
			}
		})
	}
}

func TestShapesThatDisagreePanic(t *testing.T) {
	square, b := NewMatrix(4, 4), Pack(NewMatrix(4, 4))
	short := Matrix{Rows: 4, Cols: 4, Stride: 4, Data: make([]float32, 15)}
	for name, call := range map[string]func(){
		"depth":     func() { Mul(square, NewMatrix(4, 5), b, Epilogue{}) },
		"dst":       func() { Mul(short, square, b, Epilogue{}) },
		"a":         func() { Mul(square, short, b, Epilogue{}) },
		"residual":  func() { Mul(square, square, b, Epilogue{Add: short}) },
		"bias":      func() { Mul(square, square, b, Epilogue{Bias: make([]float32, 3)}) },
		"combine":   func() { Combine(square, square, short, Sum) },
		"transpose": func() { Transpose(square, short) },
		"bytes":     func() { DotBytes(make([]int32, 2), make([]int16, 16), make([]int8, 31)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}

func benchmarkShapes(b *testing.B, shapes [][3]int, prepare func(dst, x, y Matrix) func()) {
	for _, s := range shapes {
		b.Run(fmt.Sprintf("%dx%dx%d", s[0], s[1], s[2]), func(b *testing.B) {
			x, y := NewMatrix(s[0], s[1]), NewMatrix(s[1], s[2])
			for _, m := range []Matrix{x, y} {
				for i := range m.Data {
					m.Data[i] = float32(i%13) - 6
				}
			}
			run := prepare(NewMatrix(s[0], s[2]), x, y)
			for b.Loop() {
				run()
			}
			b.ReportMetric(2*float64(s[0])*float64(s[1])*float64(s[2])*float64(b.N)/float64(b.Elapsed()), "GFLOPS")
		})
	}
}

func BenchmarkGemm(b *testing.B) {
	benchmarkShapes(b, [][3]int{{256, 256, 256}, {1024, 1024, 1024}, {100, 784, 500}}, func(dst, x, y Matrix) func() {
		return func() { Gemm(dst, 1, x, false, y, false, 0) }
	})
}

func BenchmarkMul(b *testing.B) {
	benchmarkShapes(b, [][3]int{{1, 1024, 512}, {196, 64, 128}, {196, 512, 512}}, func(dst, x, y Matrix) func() {
		p := Pack(y)
		return func() { Mul(dst, x, p, Epilogue{}) }
	})
}

func BenchmarkIntegerProduct(b *testing.B) {
	benchmarkShapes(b, [][3]int{{196, 64, 128}, {196, 256, 128}, {196, 512, 512}}, func(dst, x, y Matrix) func() {
		shape, p, rows, in, out := NewIntShape(x.Rows, y.Rows, y.Cols), new(PackedInts), new(IntRows), panelsOf(x), panelsOf(dst)
		p.Repack(shape, y.Cols, rowsOf(transposed(y)))
		return func() {
			rows.Set(shape, in)
			for col := 0; col < y.Cols; col += PanelCols {
				p.MulPanel(out.Panel(col), rows, col, &Epilogue{})
			}
		}
	})
}
