package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"facerec/modelfmt"
)

// builder makes random networks of the layers that the planner rewrites.
type builder struct {
	*rand.Rand
	stage  modelfmt.Stage
	values []extent
}

func newBuilder(seed uint64, in extent) *builder {
	b := &builder{Rand: rand.New(rand.NewPCG(seed, 1)), values: []extent{in}}
	b.stage = modelfmt.Stage{
		Kind:    Kind,
		Numbers: map[string]float64{"height": float64(in.h), "width": float64(in.w), "channels": float64(in.c), "multiple": 1},
		Words:   map[string]string{"order": oneOf(b, "", "bgr")},
		Tensors: map[string]*modelfmt.Tensor{"scale": b.tensor(1, in.c), "shift": b.tensor(1, in.c)},
		Lists:   map[string][]int{},
	}
	return b
}

func oneOf[T any](b *builder, choices ...T) T { return choices[b.IntN(len(choices))] }

func (b *builder) floats(n int, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(b.NormFloat64() * deviation)
	}
	return values
}

func (b *builder) tensor(deviation float64, shape ...int) *modelfmt.Tensor {
	return modelfmt.NewTensor(modelfmt.Float32, b.floats(Strides(shape)[0]*shape[0], deviation), shape...)
}

func (b *builder) add(part modelfmt.Stage, out extent) int {
	b.stage.Parts, b.values = append(b.stage.Parts, part), append(b.values, out)
	return len(b.stage.Parts)
}

// conv adds a square convolution. An empty activation is none.
func (b *builder) conv(from, outputs, span, stride, groups int, activation string) int {
	in, pad := b.values[from], span/2
	return b.add(modelfmt.Stage{
		Kind:    "conv",
		Numbers: map[string]float64{"groups": float64(groups), "min": -0.5, "max": 2},
		Words:   map[string]string{"activation": activation},
		Lists:   map[string][]int{"inputs": {from}, "stride": {stride, stride}, "dilation": {1, 1}, "pad": {pad, pad, pad, pad}},
		Tensors: map[string]*modelfmt.Tensor{
			"weights": b.tensor(1/math.Sqrt(float64(span*span*in.c/groups)), outputs, span, span, in.c/groups),
			"bias":    b.tensor(0.3, outputs), "slopes": b.tensor(0.5, outputs),
		},
	}, extent{(in.h-1)/stride + 1, (in.w-1)/stride + 1, outputs})
}

func (b *builder) depthwise(from, stride int, activation string) int {
	return b.conv(from, b.values[from].c, 3, stride, b.values[from].c, activation)
}

func (b *builder) maxPool(from, span int) int {
	in := b.values[from]
	return b.add(modelfmt.Stage{
		Kind: "pool", Words: map[string]string{"op": "max"},
		Lists: map[string][]int{"inputs": {from}, "window": {span, span}, "stride": {2, 2}, "dilation": {1, 1}, "pad": {0, 0, 0, 0}},
	}, extent{(in.h-span)/2 + 1, (in.w-span)/2 + 1, in.c})
}

// pyramid adds a value to a coarser form of itself, enlarged again.
func (b *builder) pyramid(fine int, activation string) int {
	in, offset := b.values[fine], oneOf(b, 0, 0.25, 0.5)
	enlarged := b.add(modelfmt.Stage{
		Kind: "resize", Words: map[string]string{"mode": "nearest"}, Lists: map[string][]int{"inputs": {b.depthwise(fine, 2, activation)}},
		Numbers: map[string]float64{"scaleY": 2, "stepY": 0.5, "offsetY": offset, "scaleX": 2, "stepX": 0.5, "offsetX": offset},
	}, extent{in.h + in.h%2, in.w + in.w%2, in.c})
	if b.values[enlarged] != in {
		return enlarged
	}
	return b.add(modelfmt.Stage{
		Kind: "binary", Words: map[string]string{"op": "add"}, Lists: map[string][]int{"inputs": oneOf(b, []int{fine, enlarged}, []int{enlarged, fine})},
	}, in)
}

func (b *builder) output(v int) { b.stage.Lists["outputs"] = append(b.stage.Lists["outputs"], v) }

// grow adds a random layer or two, mostly after the last.
func (b *builder) grow() {
	from := len(b.values) - 1
	if b.IntN(8) == 0 {
		b.output(from)
		from = b.IntN(len(b.values))
	}
	in, activation, channels := b.values[from], oneOf(b, "", "relu", "clip", "prelu"), oneOf(b, 2, 13, 16, 19, 32, 35)
	switch b.IntN(14) {
	case 12:
		b.pyramid(b.pyramid(from, activation), activation)
	case 13:
		b.add(modelfmt.Stage{Kind: "binary", Words: map[string]string{"op": "add"}, Lists: map[string][]int{"inputs": {from, b.depthwise(from, 1, activation)}}}, in)
	case 0:
		b.conv(from, channels, 3, oneOf(b, 1, 2), 1, activation)
	case 1:
		if min(in.h, in.w) > 4 {
			if b.IntN(2) == 0 {
				from = b.depthwise(from, 1, activation)
			}
			b.maxPool(from, oneOf(b, 2, 2, 3))
		}
	case 2:
		for range 3 {
			b.output(b.depthwise(b.conv(from, oneOf(b, 1, 4, 10), 1, 1, 1, oneOf(b, activation, activation, "")), 1, activation))
		}
	case 3, 4:
		residual := b.IntN(len(b.values))
		if other := b.values[residual]; other.with(2, 1) == in.with(2, 1) {
			v := b.conv(from, other.c, oneOf(b, 1, 1, 3), 1, 1, activation)
			b.stage.Parts[v-1].Lists["inputs"] = []int{from, residual}
		}
	case 5, 6, 7, 8:
		b.depthwise(from, oneOf(b, 1, 1, 1, 2), activation)
	default:
		b.conv(from, channels, 1, 1, 1, activation)
	}
}

func load(tb testing.TB, stage *modelfmt.Stage) *Network {
	tb.Helper()
	n, err := Load(stage)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

func run(tb testing.TB, r *Runner, planes []float32, in extent) [][]float32 {
	tb.Helper()
	outputs, err := r.Run(planes, in.h, in.w)
	if err != nil {
		tb.Fatal(err)
	}
	return outputs
}

// runPlainly runs the file's layers one by one, as package onnx tests them against ONNX Runtime.
func runPlainly(n *Network, stage *modelfmt.Stage, planes []float32, in extent) (outputs [][]float32) {
	first := tensor{extent: in, data: make([]float32, in.len())}
	scale, shift := stage.Tensors["scale"].Floats(), stage.Tensors["shift"].Floats()
	for i := range first.data {
		c, source := i%in.c, i%in.c
		if stage.Words["order"] == "bgr" {
			source = in.c - 1 - c
		}
		first.data[i] = planes[source*in.h*in.w+i/in.c]*scale[c] + shift[c]
	}
	r := &Runner{values: []tensor{first}}
	for _, s := range n.file.steps {
		out, _ := s.size(r.inputsOf(s))
		dst := tensor{extent: out, data: make([]float32, out.len())}
		s.run(dst, r.inputsOf(s), r)
		r.values = append(r.values, dst)
	}
	for _, v := range n.file.outputs {
		outputs = append(outputs, r.values[v].data)
	}
	return outputs
}

func TestPlannedNetworksComputeTheSame(t *testing.T) {
	seeds := uint64(200)
	if testing.Short() {
		seeds = 6
	}
	for seed := range seeds {
		sizes := rand.New(rand.NewPCG(seed, 2))
		in := extent{1 + sizes.IntN(50), 1 + sizes.IntN(80), 1 + 2*sizes.IntN(2)}
		b := newBuilder(seed, in)
		for range 1 + b.IntN(16) {
			b.grow()
		}
		b.output(len(b.values) - 1)
		tolerance := 1e-4
		if seed%2 == 1 {
			b.stage.Words["arithmetic"], tolerance = "integer", 1e-2
		}
		n := load(t, &b.stage)
		r := n.NewRunner()
		// The second size finds the first one's values in the runner's memory.
		for _, in := range []extent{in, {in.h + 3, in.w + 1, in.c}} {
			if _, err := n.OutputSizes(in.h, in.w); err != nil {
				continue // a residual no longer fits
			}
			planes := b.floats(in.len(), 1)
			got := run(t, r, planes, in)
			for o, want := range runPlainly(n, &b.stage, planes, in) {
				if len(got[o]) != len(want) {
					t.Fatalf("seed %d: output %d has %d values, want %d", seed, o, len(got[o]), len(want))
				}
				for i, v := range want {
					if !(math.Abs(float64(got[o][i]-v)) <= tolerance*(1+math.Abs(float64(v)))) {
						t.Fatalf("seed %d, picture %v: value %d of output %d is %v, want %v", seed, in, i, o, got[o][i], v)
					}
				}
			}
		}
	}
}

// mobileNet builds a first layer, then a depthwise and a pointwise layer for each width.
func mobileNet(in extent, widths ...int) *builder {
	b := newBuilder(1, in)
	v := b.conv(0, 32, 3, 2, 1, "prelu")
	for _, width := range widths {
		v = b.conv(b.depthwise(v, width/b.values[v].c, "prelu"), width, 1, 1, 1, "prelu")
	}
	b.output(v)
	b.stage.Words["arithmetic"] = "integer"
	return b
}

func TestRunsRepeatExactlyAndAllocateNothing(t *testing.T) {
	in := extent{48, 40, 3}
	b := mobileNet(in, 32, 64)
	r, planes := load(t, &b.stage).NewRunner(), b.floats(in.len(), 1)
	first := slices.Clone(run(t, r, planes, in)[0])
	spoiled := slices.Repeat([]float32{float32(math.NaN())}, in.len())
	if n := testing.AllocsPerRun(1, func() { run(t, r, spoiled, in); run(t, r, planes[:24*20*3], extent{24, 20, 3}) }); n != 0 {
		t.Errorf("two runs allocate %v times", n)
	}
	if !slices.Equal(first, run(t, r, planes, in)[0]) {
		t.Error("the result depends on earlier runs")
	}
}

// These layers are large enough to be split, and the first run packs them in passing.
func TestWideLayersAgreeOnEveryRun(t *testing.T) {
	in := extent{13, 11, 3}
	b := newBuilder(1, in)
	wide := b.conv(0, 136, 1, 1, 1, "prelu")
	v := b.conv(b.depthwise(b.conv(wide, 128, 1, 1, 1, "clip"), 1, "relu"), 136, 1, 1, 1, "prelu")
	b.stage.Parts[v-1].Lists["inputs"] = []int{v - 1, wide}
	b.output(v)
	b.stage.Words["arithmetic"] = "integer"
	r, planes := load(t, &b.stage).NewRunner(), b.floats(in.len(), 1)
	first := slices.Clone(run(t, r, planes, in)[0])
	if !slices.Equal(first, run(t, r, planes, in)[0]) {
		t.Error("the second run differs from the first")
	}
	for i, want := range runPlainly(r.net, &b.stage, planes, in)[0] {
		if !(math.Abs(float64(first[i]-want)) < 5e-3) {
			t.Fatalf("value %d is %v, want %v", i, first[i], want)
		}
	}
}

func TestIntegersFollowTheInputsMagnitude(t *testing.T) {
	in := extent{8, 8, 3}
	b := mobileNet(in, 32)
	for _, part := range b.stage.Parts {
		delete(part.Tensors, "bias")
	}
	b.stage.Tensors["shift"] = b.tensor(0, 3)
	r := load(t, &b.stage).NewRunner()
	for _, magnitude := range []float64{1e-20, 1, 1e20} {
		planes := b.floats(in.len(), magnitude)
		got := run(t, r, planes, in)[0]
		for i, want := range runPlainly(r.net, &b.stage, planes, in)[0] {
			if !(math.Abs(float64(got[i]-want)) < 2e-3*magnitude) {
				t.Fatalf("at a magnitude of %g, value %d is %v, want %v", magnitude, i, got[i], want)
			}
		}
	}
}

func TestDenseBytesAtFullRange(t *testing.T) {
	const inputs, outputs = 4112, 7
	weights, x := make([]float32, outputs*inputs), slices.Repeat([]float32{3}, inputs)
	for i := range weights {
		weights[i] = float32(i/inputs - 3)
	}
	f := &modelfmt.Fields{Stage: &modelfmt.Stage{Tensors: map[string]*modelfmt.Tensor{"weights": modelfmt.NewTensor(modelfmt.Int8, weights, outputs, inputs)}}}
	dst := tensor{extent: extent{1, 1, outputs}, data: make([]float32, outputs)}
	loadDense(f).run(dst, []tensor{{extent: extent{1, 1, inputs}, data: x}}, new(Runner))
	for i, got := range dst.data {
		if want := float32(3 * inputs * (i - 3)); !(math.Abs(float64(got-want)) < 0.01) {
			t.Errorf("output %d is %v, want %v", i, got, want)
		}
	}
}

func BenchmarkMobileNet(b *testing.B) {
	in := extent{224, 224, 3}
	for _, arithmetic := range []string{"integer", ""} {
		b.Run("arithmetic="+arithmetic, func(b *testing.B) {
			net := mobileNet(in, 32, 64, 64, 128, 128, 256, 256, 256, 512, 512)
			net.stage.Words["arithmetic"] = arithmetic
			r, planes := load(b, &net.stage).NewRunner(), net.floats(in.len(), 1)
			for b.Loop() {
				run(b, r, planes, in)
			}
		})
	}
}
