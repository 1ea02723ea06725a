package network

import "fmt"

// Runner runs a network on one goroutine. Once it has seen the largest picture, it allocates nothing.
type Runner struct {
	net       *Network
	h, w      int // the size that values are laid out for
	values    []tensor
	slotSizes []int
	arena     []float32
	scratch   []float32
	operands  []tensor
	outputs   [][]float32
}

// NewRunner returns a runner with its own memory.
func (n *Network) NewRunner() *Runner {
	return &Runner{net: n, values: make([]tensor, len(n.slots)), slotSizes: make([]int, n.slotCount), outputs: make([][]float32, len(n.outputs))}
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
	n.interleave(r.values[0].data, input)
	for i, s := range n.steps {
		s.run(r.values[i+1], r.inputsOf(s), r)
	}
	for i, v := range n.outputs {
		r.outputs[i] = r.values[v].data
	}
	return r.outputs, nil
}

func (n *Network) interleave(dst, planes []float32) {
	channels := n.input.c
	pixels := len(planes) / channels
	for c := range channels {
		source, scale, shift := c, n.scale[c], n.shift[c]
		if n.bgr {
			source = channels - 1 - c
		}
		for i, x := range planes[source*pixels : (source+1)*pixels] {
			dst[i*channels+c] = x*scale + shift
		}
	}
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
	r.values[0].extent = extent{h, w, n.input.c}
	var work, values float64
	for i, s := range n.steps {
		out, each := s.size(r.inputsOf(s))
		if !out.valid() {
			return fmt.Errorf("layer %d (%s) does not fit its input, for a picture of %dx%d", i+1, s.kind, w, h)
		}
		r.values[i+1].extent = out
		work += float64(out.len()) * float64(each)
	}
	clear(r.slotSizes)
	for v, slot := range n.slots {
		r.slotSizes[slot] = max(r.slotSizes[slot], r.values[v].len())
	}
	for _, size := range r.slotSizes {
		values += float64(size)
	}
	if values > min(maxValues-1, max(baseValues, valuesPerPixel*pixels)) || work > max(baseWork, workPerPixel*pixels) {
		return fmt.Errorf("the network is too large: a picture of %dx%d needs %.0f MB and %.3g multiplications", w, h, values*4/1e6, work)
	}
	return nil
}

func (r *Runner) layOut() {
	starts, total := r.slotSizes, 0
	for slot, size := range r.slotSizes {
		starts[slot], total = total, total+size
	}
	if len(r.arena) < total {
		r.arena = make([]float32, total)
	}
	for v, slot := range r.net.slots {
		end := starts[slot] + r.values[v].len()
		r.values[v].data = r.arena[starts[slot]:end:end]
	}
}

// borrow returns n values of undefined content, for the running layer alone.
func (r *Runner) borrow(n int) []float32 {
	if len(r.scratch) < n {
		r.scratch = make([]float32, n)
	}
	return r.scratch[:n]
}
