package network

import (
	"fmt"
	"slices"

	"facerec/internal/kernel"
)

// Runner runs a network on one goroutine. Once it has seen the largest picture, it allocates nothing.
type Runner struct {
	net       *Network
	h, w      int // the size that values are laid out for
	values    []tensor
	slotSizes []int
	arena     []float32
	peaks     []kernel.Peak // of each step
	operands  []tensor
	outputs   [][]float32
	firstRun  bool // of the network, by any runner

	// Working memory for the running layer.
	scratch, patches, panel, unpooled []float32
	zeros                             []float32 // never written
	rows                              [][]float32
	panelOperands                     [2]tensor
	query                             []int16
	ints                              kernel.IntRows
	passing                           packedWeights
	streams                           [maxLinks]stream
}

// NewRunner returns a runner with its own memory.
func (n *Network) NewRunner() *Runner {
	return &Runner{net: n, slotSizes: make([]int, n.planned.slotCount), outputs: make([][]float32, len(n.file.outputs)),
		peaks: make([]kernel.Peak, len(n.planned.steps))}
}

// Run takes planes of RGB or grey from 0 to 255. It returns each output in ONNX's order of elements,
// valid until the next run.
func (r *Runner) Run(input []float32, h, w int) ([][]float32, error) {
	if h != r.h || w != r.w || h == 0 {
		r.h, r.w = 0, 0
		if err := r.measure(h, w); err != nil {
			return nil, err
		}
		r.layOut()
		r.h, r.w = h, w
	}
	n := r.net
	if len(input) != r.values[0].len() {
		return nil, fmt.Errorf("%d values are not %d planes of %dx%d", len(input), n.input.c, w, h)
	}
	r.values[0].data = input
	r.firstRun = !n.hasRun.Load() && !n.hasRun.Swap(true)
	clear(r.peaks)
	for i, s := range n.planned.steps {
		s.run(r.values[i+1], r.inputsOf(s), r)
	}
	for i, v := range n.planned.outputs {
		r.outputs[i] = r.values[v].data
	}
	return r.outputs, nil
}

func (r *Runner) inputsOf(s step) []tensor {
	r.operands = r.operands[:0]
	for _, v := range s.inputs {
		r.operands = append(r.operands, r.values[v])
	}
	return r.operands
}

// measure finds the extent of every value and the size of every slot, and checks the limits.
func (r *Runner) measure(h, w int) error {
	n, pixels := r.net, float64(h)*float64(w)
	switch {
	case min(h, w) < 1 || max(h, w) > maxSide || pixels > maxPixels:
		return fmt.Errorf("a network cannot take a picture of %dx%d", w, h)
	case h == n.input.h && w == n.input.w:
		pixels = 0 // the file chose this size, which earns it no higher limits
	case n.multiple == 0:
		return fmt.Errorf("the network takes pictures of %dx%d, not %dx%d", n.input.w, n.input.h, w, h)
	case h%n.multiple != 0 || w%n.multiple != 0:
		return fmt.Errorf("the network takes pictures whose sides are multiples of %d, not %dx%d", n.multiple, w, h)
	}
	if _, err := r.size(&n.file, h, w); err != nil {
		return err
	}
	work, err := r.size(&n.planned, h, w)
	if err != nil {
		return fmt.Errorf("the network is too large for a picture of %dx%d", w, h)
	}
	var values float64
	clear(r.slotSizes)
	for i, s := range n.planned.steps {
		slot := n.planned.slots[i+1]
		r.slotSizes[slot] = max(r.slotSizes[slot], padded(r.values[i+1].len())) // slots start on cache lines
		if c, ok := s.layer.(*chain); ok {
			values = max(values, c.scratch(r.values[s.inputs[0]].extent))
		}
	}
	for _, size := range r.slotSizes {
		values += float64(size)
	}
	if values > min(maxValues-1, max(baseValues, valuesPerPixel*pixels)) || work > max(baseWork, workPerPixel*pixels) {
		return fmt.Errorf("the network is too large: a picture of %dx%d needs %.0f MB and %.3g multiplications", w, h, values*4/1e6, work)
	}
	return nil
}

// size finds the extent of each of a graph's values, and returns the number of multiplications.
func (r *Runner) size(g *graph, h, w int) (work float64, err error) {
	r.values = append(slices.Grow(r.values[:0], len(g.steps)+1), tensor{extent: extent{h, w, r.net.input.c}})
	for i, s := range g.steps {
		out, each := s.size(r.inputsOf(s))
		if !out.valid() {
			return 0, fmt.Errorf("layer %d (%s) does not fit its input, for a picture of %dx%d", i+1, s.kind, w, h)
		}
		r.values = append(r.values, tensor{extent: out})
		work += float64(out.len()) * float64(each)
	}
	return work, nil
}

func (r *Runner) layOut() {
	starts, total := r.slotSizes, 0
	for slot, size := range r.slotSizes {
		starts[slot], total = total, total+size
	}
	arena := kernel.Reuse(&r.arena, total)
	for v := 1; v < len(r.values); v++ {
		start := starts[r.net.planned.slots[v]]
		end := start + r.values[v].len()
		r.values[v].data = arena[start:end:end]
		if r.net.planned.steps[v-1].needsPeak {
			r.values[v].peak = &r.peaks[v-1]
		}
	}
}

// borrow returns n values of undefined content, for the running layer alone.
func (r *Runner) borrow(n int) []float32 { return kernel.Reuse(&r.scratch, n) }
