package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"facerec/infer/network"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Options say how a network is fed and what is kept of it. The zero value feeds it RGB.
type Options struct {
	// BGR puts blue first.
	BGR bool
	// Width and Height are used where the file leaves the picture's size open.
	Width, Height int
	// Multiple, if set, lets the stage run on any picture whose sides are multiples of it.
	Multiple int
	// Outputs name the tensors to compute, which may lie inside the graph. None means the graph's own.
	Outputs []string
	// Softmax turns the first output into probabilities.
	Softmax bool
}

// Scaled returns a compiled stage whose network gets (x - mean) / deviation for each pixel x, in place of
// x itself. Both are in the network's order of channels.
func Scaled(stage *modelfmt.Stage, mean, deviation [3]float32) *modelfmt.Stage {
	scale, shift := stage.Tensors["scale"].Floats(), stage.Tensors["shift"].Floats()
	for c := range scale {
		scale[c] /= deviation[c]
		shift[c] -= mean[c] * scale[c]
	}
	scaled := *stage
	scaled.Tensors = map[string]*modelfmt.Tensor{
		"scale": modelfmt.NewTensor(modelfmt.Float32, scale), "shift": modelfmt.NewTensor(modelfmt.Float32, shift),
	}
	return &scaled
}

type compiler struct {
	*Graph
	options Options
	values  map[string]*value
	layers  []*layer
	budget  int64
	// batch is the number of pictures that the file was exported for. The stage takes one.
	batch int
}

// Compile turns the graph into a stage of kind "network", with float32 weights, for pixels from 0 to 255.
// Scaled feeds the result other values, and Compact makes it smaller.
func (g *Graph) Compile(options Options) (stage *modelfmt.Stage, err error) {
	defer catch(&err)
	defer runtime.KeepAlive(g) // its weights may be mapped
	c := &compiler{Graph: g, options: options, values: map[string]*value{}, budget: 1<<24 + 8*int64(g.size)}
	names := options.Outputs
	if len(names) == 0 {
		names = g.Outputs()
	}
	nodes := g.needed(names)
	c.feed(nodes)
	for _, n := range nodes {
		c.run(n)
	}
	outputs := make([]*layer, len(names))
	for i, name := range names {
		outputs[i] = c.output(name, i == 0 && options.Softmax)
	}
	c.fuse(outputs)
	stage = c.stage(names, outputs)
	if _, err := network.Load(stage); err != nil {
		return nil, hint.Errorf("docs/limits.md states what a network may need", "%w", err)
	}
	return stage, nil
}

// Outputs returns the names of the graph's outputs.
func (g *Graph) Outputs() []string {
	var names []string
	for _, p := range g.outputs {
		names = append(names, p.name)
	}
	return names
}

func (g *Graph) producers() map[string]*node {
	producers := map[string]*node{}
	for _, n := range g.nodes {
		for _, name := range n.outputs {
			producers[name] = n
		}
	}
	delete(producers, "")
	return producers
}

// needed returns the nodes that the outputs depend on, and refuses any that it cannot compile.
func (g *Graph) needed(outputs []string) []*node {
	producers, wanted, unknown := g.producers(), map[string]bool{}, map[string]bool{}
	for _, name := range outputs {
		if wanted[name] = true; producers[name] == nil {
			var last []string
			for _, n := range g.nodes[max(0, len(g.nodes)-8):] {
				last = append(last, n.outputs...)
			}
			refuse(fmt.Sprintf("the last tensors are %q", last), "the network computes no tensor named %q", name)
		}
	}
	var nodes []*node
	for _, n := range slices.Backward(g.nodes) {
		if slices.ContainsFunc(n.outputs, func(name string) bool { return name != "" && wanted[name] }) {
			nodes = append(nodes, n)
			for _, name := range n.reads() {
				wanted[name] = true
			}
			if operator(n.op) == nil {
				unknown[strconv.Quote(n.op)] = true
			}
		}
	}
	if len(unknown) > 0 {
		refuse("docs/networks.md lists the operators; use a float export of the network, not a quantised or optimised one",
			"unsupported operator %s", strings.Join(slices.Sorted(maps.Keys(unknown)), ", "))
	}
	slices.Reverse(nodes)
	return nodes
}

// feed finds the picture among the graph's inputs, where old files list their weights too.
func (c *compiler) feed(nodes []*node) {
	used := map[string]bool{}
	for _, n := range nodes {
		for _, name := range n.reads() {
			used[name] = true
		}
	}
	inputs := slices.DeleteFunc(slices.Clone(c.inputs), func(p port) bool { return c.weights[p.name] != nil || !used[p.name] })
	const advice = "use a network that takes one grey or colour picture"
	if len(inputs) != 1 {
		refuse(advice, "the network has %d inputs", len(inputs))
	}
	shape, order := slices.Clone(inputs[0].shape), channelsLast
	isColour := func(n int) bool { return n == 1 || n == 3 }
	switch {
	case len(shape) == 4 && isColour(shape[1]):
	case len(shape) == 4 && isColour(shape[3]), len(shape) == 3 && shape[0] <= 1:
		order = fit.UpTo(len(shape))
	case len(shape) == 4 && shape[1] == 0:
		shape[1] = 3
	default:
		refuse(advice, "the network's input has the shape %v, which is not a picture's", shape)
	}
	height, width := &shape[order[1]], &shape[order[2]]
	*height, *width = cmp.Or(*height, c.options.Height), cmp.Or(*width, c.options.Width)
	if *height == 0 || *width == 0 {
		refuse("give the size of its pictures", "the network leaves the size of its input open")
	}
	c.batch, shape[0] = shape[0], 1
	size := extent{*height, *width, count(shape) / *height / *width}
	input := c.emit("input", size)
	input.weights, input.bias = slices.Repeat([]float32{1}, size[2]), make([]float32, size[2])
	c.values[inputs[0].name] = &value{shape: shape, from: input, order: order}
}

func (c *compiler) lookup(name string) *value {
	if c.values[name] == nil {
		require(c.weights[name] != nil, "nothing before it computes %q", name)
		c.values[name] = c.decode(c.weights[name])
	}
	return c.values[name]
}

func (c *compiler) run(n *node) {
	defer func() {
		where := fmt.Sprintf("%s node %q", n.op, cmp.Or(n.name, strings.Join(n.outputs, ", ")))
		switch r := recover().(type) {
		case nil:
		case refusal:
			panic(refusal{fmt.Errorf("%s: %w", where, r.error)})
		case runtime.Error: // a list that is too short for its operator, or a stride of zero
			refuse(exportAgain, "%s: its inputs or attributes are malformed (%w)", where, r)
		default:
			panic(r)
		}
	}()
	supported(operator(n.op) != nil, "this operator")
	o := &call{compiler: c, node: n, in: make([]*value, len(n.inputs))}
	for i, name := range n.inputs {
		if name != "" {
			o.in[i] = c.lookup(name)
		}
	}
	if result := operator(n.op)(o); result != nil {
		c.values[n.outputs[0]] = result
	}
}

func (c *compiler) output(name string, softmax bool) *layer {
	v := c.lookup(name)
	require(v.from != nil, "output %q does not depend on the picture", name)
	l := c.arrange(v, fit.UpTo(v.rank())).from
	if softmax {
		flat := extent{1, 1, count(v.shape)}
		l = c.emit("softmax", flat, c.sized(l, flat))
	}
	return l
}

func (c *compiler) stage(names []string, outputs []*layer) *modelfmt.Stage {
	input := c.layers[0]
	stage := &modelfmt.Stage{
		Kind:    network.Kind,
		Numbers: map[string]float64{"height": float64(input.extent[0]), "width": float64(input.extent[1]), "channels": float64(input.extent[2])},
		Words:   map[string]string{},
		Lists:   map[string][]int{},
		Tensors: map[string]*modelfmt.Tensor{"scale": finite(input.weights), "shift": finite(input.bias)},
	}
	if c.options.Multiple > 0 {
		stage.Numbers["multiple"] = float64(c.options.Multiple)
	}
	if c.options.BGR && input.extent[2] == 3 {
		stage.Words["order"] = "bgr"
	}
	index := map[*layer]int{input: 0}
	for i, l := range c.layers[1:] {
		index[l] = i + 1
		stage.Parts = append(stage.Parts, l.part(index))
	}
	for i, l := range outputs {
		stage.Lists["outputs"] = append(stage.Lists["outputs"], index[l])
		stage.Words["output"+strconv.Itoa(i)] = strings.ToValidUTF8(names[i], "?")
	}
	return stage
}

// require refuses a graph that breaks ONNX's rules.
func require(ok bool, format string, args ...any) {
	if !ok {
		refuse(exportAgain, format, args...)
	}
}

// supported refuses a valid graph that needs more than the compiler has.
func supported(ok bool, format string, args ...any) {
	if !ok {
		refuse("docs/networks.md lists what each operator may do", "unsupported: "+format, args...)
	}
}

// Features returns the tensor that the graph's classifier reads, or its first output where it has none.
//
// A classifier is a last fully connected layer, or a convolution that is pooled or normalised into class scores.
func (g *Graph) Features() (name string, cut bool) {
	producers, scores := g.producers(), false
	last := g.outputs[0].name
	name = last
	for range g.nodes {
		n := producers[name]
		if n == nil || len(n.inputs) == 0 {
			break
		}
		name = n.inputs[0]
		switch n.op {
		case "Gemm", "MatMul":
			return name, true
		case "Conv":
			if scores && producers[name] != nil {
				return name, true
			}
			return last, false
		case "Softmax", "LogSoftmax", "ArgMax":
			scores = true
		case "Add":
			if producers[name] == nil && len(n.inputs) == 2 {
				name = n.inputs[1]
			}
		case "Sigmoid", "Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Dropout":
		case "GlobalAveragePool", "Relu":
			if !scores {
				return last, false
			}
		default:
			return last, false
		}
	}
	return last, false
}
