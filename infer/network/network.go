// Package network runs the convolutional networks that package onnx compiles.
//
// docs/networks.md specifies the layers. Every value between them is height by width by channels,
// with the channels last in memory. docs/kernels.md tells how they are rearranged to run.
package network

import (
	"fmt"
	"sync/atomic"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// Kind is the kind of stage that Load takes.
const Kind = "network"

const (
	maxLayers = 1 << 13
	maxSide   = 1 << 14 // of a picture, a window or its padding
	maxPixels = 1 << 24
	maxValues = 1 << 29

	// A run may hold this many values, and take this many multiplications, or more for a large picture.
	baseValues, valuesPerPixel = 1 << 26, 32
	baseWork, workPerPixel     = 1 << 36, 1 << 14
)

// extent is the size of a value.
type extent struct{ h, w, c int }

func (e extent) len() int { return e.h * e.w * e.c }

func (e extent) axes() [3]int { return [3]int{e.h, e.w, e.c} }

func (e extent) with(axis, n int) extent {
	a := e.axes()
	a[axis] = n
	return extent{a[0], a[1], a[2]}
}

// around returns the number of runs along an axis, their length, and the number of values in each step.
func (e extent) around(axis int) (outer, n, inner int) {
	switch axis {
	case 0:
		return 1, e.h, e.w * e.c
	case 1:
		return e.h, e.w, e.c
	}
	return e.h * e.w, e.c, 1
}

func (e extent) valid() bool {
	return min(e.h, e.w, e.c) > 0 && float64(e.h)*float64(e.w)*float64(e.c) <= maxValues
}

type tensor struct {
	extent
	data []float32
	peak *kernel.Peak // only if an integer product reads the value
}

// A layer is immutable, and safe for concurrent use.
type layer interface {
	// size returns the output's extent, which is zero where the inputs won't do, and the work for each of its values.
	size(in []tensor) (out extent, work int)
	// run fills dst, which shares no memory with the inputs.
	run(dst tensor, in []tensor, r *Runner)
}

// step is a layer with its place in the network. Value 0 is the picture, and step i makes value i+1.
type step struct {
	layer
	kind      string
	inputs    []int
	needsPeak bool // of its output
}

// graph is a series of steps.
type graph struct {
	steps   []step
	outputs []int
	// slots gives each value a buffer, which later values reuse once it has been read for the last time.
	slots     []int
	slotCount int
}

// Network is a compiled network. It is immutable; each goroutine runs it through its own Runner.
type Network struct {
	input    extent
	multiple int
	file     graph // as the file gives it, which decides what sizes are valid
	planned  graph // what runs
	hasRun   atomic.Bool
}

// Load checks a stage of kind "network" and prepares it. Weights are read when first needed, so the
// stage's tensors must stay valid.
func Load(stage *modelfmt.Stage) (*Network, error) {
	f := &modelfmt.Fields{Stage: stage}
	f.Require(stage.Kind == Kind, "a stage of kind %q is not a network", stage.Kind)
	f.Require(len(stage.Parts) <= maxLayers, "the network has more than %d layers", maxLayers)
	n := &Network{
		input:    extent{f.Int("height", 1, maxSide), f.Int("width", 1, maxSide), f.Int("channels", 1, 3)},
		multiple: f.Int("multiple", 0, maxSide),
		file:     graph{outputs: f.List("outputs", modelfmt.Any, 0, len(stage.Parts))},
	}
	bgr, integers := f.Word("order", "", "bgr") == "bgr", f.Word("arithmetic", "", "integer") == "integer"
	f.Require(len(n.file.outputs) > 0, "the network has no output")
	scale, shift := f.Tensor("scale", n.input.c), f.Tensor("shift", n.input.c)
	if f.Err != nil {
		return nil, f.Err
	}
	for i := range stage.Parts {
		f := &modelfmt.Fields{Stage: &stage.Parts[i]}
		if n.file.steps = append(n.file.steps, loadStep(f, i)); f.Err != nil {
			return nil, fmt.Errorf("layer %d (%s): %w", i+1, f.Stage.Kind, f.Err)
		}
	}
	r := n.NewRunner()
	if _, err := r.size(&n.file, n.input.h, n.input.w); err != nil {
		return nil, err
	}
	n.planned = plan(&n.file, &picture{bgr, scale.Floats(), shift.Floats()}, r.values, integers)
	if _, err := n.OutputSizes(n.input.h, n.input.w); err != nil {
		return nil, err
	}
	return n, nil
}

func loadStep(f *modelfmt.Fields, index int) step {
	s := step{kind: f.Stage.Kind, inputs: f.List("inputs", modelfmt.Any, 0, index)}
	fewest, most := 1, 1
	switch s.kind {
	case "conv":
		s.layer, most = loadConv(f), 2
	case "dense":
		s.layer = loadDense(f)
	case "affine":
		s.layer = loadAffine(f)
	case "binary":
		s.layer, fewest, most = loadBinary(f), 2, 2
	case "function":
		s.layer = loadFunction(f)
	case "softmax":
		s.layer = softmax{}
	case "lrn":
		s.layer = lrn{f.Int("size", 1, maxSide), f.Float("alpha"), f.Float("beta"), f.Float("bias")}
	case "pool":
		s.layer = loadPool(f)
	case "reduce":
		s.layer = reduce{f.Word("op", "mean", "sum", "max"), f.Int("axis", 0, 2)}
	case "resize":
		s.layer = loadResize(f)
	case "concat":
		s.layer, most = concat{f.Int("axis", 0, 2)}, maxLayers
	case "take":
		s.layer = take{f.Int("axis", 0, 2), f.List("places", modelfmt.Any, 0, maxValues)}
	case "pad":
		s.layer = pad{f.Int("axis", 0, 2), f.Int("before", 0, maxSide), f.Int("after", 0, maxSide), float32(f.Float("value"))}
	case "reshape":
		s.layer = loadReshape(f)
	case "transpose":
		s.layer = loadTranspose(f)
	case "constant":
		s.layer, fewest, most = constant{f.Tensor("weights", modelfmt.Any, modelfmt.Any, modelfmt.Any)}, 0, 0
	default:
		f.Require(false, "this kind of layer is unknown")
	}
	f.Require(len(s.inputs) >= fewest && len(s.inputs) <= most, "it has %d inputs", len(s.inputs))
	return s
}

// assignSlots leaves slot 0 to value 0, which is the caller's memory.
func (g *graph) assignSlots() {
	lastRead := make([]int, len(g.steps)+1)
	for i, s := range g.steps {
		for _, v := range s.inputs {
			lastRead[v] = i
		}
	}
	for _, v := range g.outputs {
		lastRead[v] = len(g.steps)
	}
	g.slots, g.slotCount = []int{0}, 1
	var free []int
	for i, s := range g.steps {
		if len(free) == 0 {
			free, g.slotCount = append(free, g.slotCount), g.slotCount+1
		}
		g.slots, free = append(g.slots, free[len(free)-1]), free[:len(free)-1]
		for _, v := range s.inputs {
			if v > 0 && lastRead[v] == i {
				free, lastRead[v] = append(free, g.slots[v]), -1
			}
		}
	}
}

// InputShape returns the channels of the network's pictures, and the size that it was compiled for.
func (n *Network) InputShape() (c, h, w int) { return n.input.c, n.input.h, n.input.w }

// OutputSizes returns the number of values in each output for a picture of h by w.
func (n *Network) OutputSizes(h, w int) ([]int, error) {
	r := n.NewRunner()
	if err := r.measure(h, w); err != nil {
		return nil, err
	}
	sizes := make([]int, len(n.planned.outputs))
	for i, v := range n.planned.outputs {
		sizes[i] = r.values[v].len()
	}
	return sizes, nil
}
