package onnx

import (
	"math"
	"slices"

	"facerec/modelfmt"
	"facerec/train/fit"
)

const (
	maxRank     = 8
	maxElements = 1 << 28
	// maxUnfused bounds the layers before fusion. An ArcFace ResNet-100 has about 600.
	maxUnfused = 1 << 15
)

// value is an ONNX tensor: a constant, or a view of a layer's output.
//
// Transposing or reshaping a view changes only how it is read. Elements move when an operator needs
// them in another order, which in most networks never happens.
type value struct {
	shape []int

	// data holds a constant's elements. Integers are sizes and indices, which float32 holds exactly.
	data    []float32
	integer bool

	// from is nil for a constant. order lists the axes as they lie in memory, slowest first.
	from  *layer
	order []int
}

// extent is the height, width and channels of a layer's output.
type extent [3]int

// layer is a part of the compiled stage, with its tensors still open to folding.
type layer struct {
	kind    string
	inputs  []*layer
	extent  extent
	numbers map[string]float64
	words   map[string]string
	lists   map[string][]int

	// weights has a row for each output channel. An affine layer's are its scales.
	weights      []float32
	weightsShape []int
	bias         []float32
	activation   activation
}

// activation is max(x, 0) + slope*min(x, 0) where it has slopes, a clamp where clips is set, or nothing.
type activation struct {
	clips     bool
	low, high float32
	slopes    []float32
}

func (a activation) none() bool { return !a.clips && a.slopes == nil }

func clamp(low, high float32) activation {
	return activation{clips: true, low: max(low, -math.MaxFloat32), high: min(high, math.MaxFloat32)}
}

func (c *compiler) emit(kind string, size extent, inputs ...*layer) *layer {
	require(count(size[:]) > 0, "its output is empty")
	if len(c.layers) >= maxUnfused {
		refuse("use a smaller network", "the graph has more than %d operations", maxUnfused)
	}
	l := &layer{kind: kind, extent: size, inputs: inputs,
		numbers: map[string]float64{}, words: map[string]string{}, lists: map[string][]int{}}
	c.layers = append(c.layers, l)
	return l
}

// charge bounds the memory and time that a small file can make the compiler spend.
func (c *compiler) charge(elements int) {
	if c.budget -= int64(elements); c.budget < 0 {
		refuse(exportAgain, "the graph's constants are far larger than its file")
	}
}

func (c *compiler) constant(shape []int) *value {
	c.charge(count(shape))
	return &value{shape: shape, data: make([]float32, count(shape))}
}

func (c *compiler) integers(list []int) *value {
	v := c.constant([]int{len(list)})
	v.integer = true
	for i, n := range list {
		v.data[i] = float32(n)
	}
	return v
}

func scalar(x float32) *value { return &value{data: []float32{x}} }

func count(shape []int) int {
	require(len(shape) <= maxRank, "a tensor has %d axes", len(shape))
	n := int64(1)
	for _, size := range shape {
		n *= int64(size)
		require(size >= 0 && n <= maxElements, "a tensor's shape is negative or too large")
	}
	return int(n)
}

func with(list []int, index, element int) []int {
	list = slices.Clone(list)
	list[index] = element
	return list
}

func (v *value) rank() int { return len(v.shape) }

// axis resolves an axis that may count from the end.
func (v *value) axis(a int) int {
	require(-v.rank() <= a && a < v.rank(), "axis %d is not in a tensor of shape %v", a, v.shape)
	return (a + v.rank()) % v.rank()
}

// long keeps the axes that have more than one element: only their order matters to memory.
func (v *value) long(axes []int) []int {
	return slices.DeleteFunc(slices.Clone(axes), func(a int) bool { return v.shape[a] == 1 })
}

func (v *value) known() []float32 {
	supported(v.from == nil, "weights or settings that are computed from the picture")
	return v.data
}

func (v *value) ints() []int {
	list := make([]int, len(v.known()))
	for i, x := range v.data {
		list[i] = int(max(-huge, min(huge, x)))
	}
	return list
}

// through views a layer's output as v views its own.
func (v *value) through(l *layer) *value { return &value{shape: v.shape, from: l, order: v.order} }

// arrange returns v with its axes in memory in the given order.
func (c *compiler) arrange(v *value, order []int) *value {
	if v.from == nil {
		l := c.emit("constant", extent{1, 1, count(v.shape)})
		l.weights, l.weightsShape = c.transpose(v, order).data, l.extent[:]
		return &value{shape: v.shape, from: l, order: order}
	}
	l, have, want := v.from, v.long(v.order), v.long(order)
	if !slices.Equal(have, want) {
		l = c.emit("transpose", extent{1, 1, count(v.shape)}, l)
		l.lists["shape"] = fit.Pick(v.shape, have)
		for _, a := range want {
			l.lists["axes"] = append(l.lists["axes"], slices.Index(have, a))
		}
	}
	return &value{shape: v.shape, from: l, order: order}
}

// sized returns l's elements under another extent.
func (c *compiler) sized(l *layer, size extent) *layer {
	if l.extent == size {
		return l
	}
	reshaped := c.emit("reshape", size, l)
	reshaped.lists["shape"] = size[:]
	return reshaped
}

// channelsLast is the order of a picture whose ONNX axes are batch, channel, height and width.
var channelsLast = []int{0, 2, 3, 1}

func (c *compiler) picture(v *value) *layer {
	supported(v.rank() == 4 && v.shape[0] == 1, "an input of shape %v, which is not one two-dimensional picture", v.shape)
	return c.sized(c.arrange(v, channelsLast).from, extent{v.shape[2], v.shape[3], v.shape[1]})
}

func asPicture(l *layer) *value {
	return &value{shape: []int{1, l.extent[2], l.extent[0], l.extent[1]}, from: l, order: channelsLast}
}

// along returns v's elements under an extent in which one of v's axes is an axis, and which one that is.
func (c *compiler) along(v *value, axis int) (*layer, int) {
	before := count(fit.Pick(v.shape, v.order[:slices.Index(v.order, axis)]))
	size := v.from.extent
	for a := 2; a >= 0; a-- {
		if size[a] == v.shape[axis] && count(size[:a]) == before {
			return v.from, a
		}
	}
	if after := count(v.shape) / before / v.shape[axis]; after > 1 {
		return c.sized(v.from, extent{before, v.shape[axis], after}), 1
	}
	return c.sized(v.from, extent{1, before, v.shape[axis]}), 2
}

// byChannel returns v with an axis as the channels of its layer.
func (c *compiler) byChannel(v *value, axis int) *value {
	order := slices.DeleteFunc(slices.Clone(v.order), func(a int) bool { return a == axis })
	v = c.arrange(v, append(order, axis))
	l, _ := c.along(v, axis)
	if l.extent[2] != v.shape[axis] {
		l = c.sized(l, extent{1, count(v.shape), 1})
	}
	return v.through(l)
}

func (l *layer) part(index map[*layer]int) modelfmt.Stage {
	part := modelfmt.Stage{Kind: l.kind, Numbers: l.numbers, Words: l.words, Lists: l.lists, Tensors: map[string]*modelfmt.Tensor{}}
	for _, input := range l.inputs {
		part.Lists["inputs"] = append(part.Lists["inputs"], index[input])
	}
	if l.weights != nil {
		part.Tensors["weights"] = finite(l.weights, l.weightsShape...)
	}
	if l.bias != nil {
		part.Tensors["bias"] = finite(l.bias)
	}
	switch a := l.activation; {
	case a.slopes != nil:
		part.Words["activation"], part.Tensors["slopes"] = "prelu", finite(a.slopes)
	case a.clips && a.low == 0 && a.high == math.MaxFloat32:
		part.Words["activation"] = "relu"
	case a.clips:
		part.Words["activation"] = "clip"
		part.Numbers["min"], part.Numbers["max"] = float64(a.low), float64(a.high)
	}
	return part
}

// finite encodes weights. Training leaves those of dead channels tiny, and their products would be
// subnormal numbers, which many processors multiply a hundred times more slowly. They become zero.
func finite(values []float32, shape ...int) *modelfmt.Tensor {
	const tiny = 1e-18
	require(!slices.ContainsFunc(values, func(x float32) bool { return x-x != 0 }), "a weight is infinite or NaN")
	for i, x := range values {
		if -tiny < x && x < tiny {
			values[i] = 0
		}
	}
	return modelfmt.NewTensor(modelfmt.Float32, values, shape...)
}
