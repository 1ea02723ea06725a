package network

import (
	"slices"

	"facerec/internal/kernel"
)

// form names the planned values that hold one of the file's: with its channels last, and in panels.
// Either is 0 until it is needed.
type form struct{ exact, panels int }

// planner rewrites the file's steps into faster ones that compute the same: it joins convolutions into
// blocks and blocks into chains, and converts values where the two layouts meet.
type planner struct {
	file     *graph
	picture  *picture
	nominal  []tensor // the file's values, for a picture of the size it declares
	integers bool
	readers  [][]int // the steps that read each value, and -1 for an output
	forms    []form
	done     []bool
	steps    []step
}

// plan returns the graph to run. Its value 0 is the caller's planes.
func plan(file *graph, pic *picture, nominal []tensor, integers bool) graph {
	p := &planner{file: file, picture: pic, nominal: nominal, integers: integers && kernel.FastInts(),
		readers: make([][]int, len(nominal)), forms: make([]form, len(nominal)), done: make([]bool, len(file.steps))}
	for i, s := range file.steps {
		for _, v := range s.inputs {
			p.readers[v] = append(p.readers[v], i)
		}
	}
	for _, v := range file.outputs {
		p.readers[v] = append(p.readers[v], -1)
	}
	for i, s := range file.steps {
		if p.done[i] || p.addSiblings(i) || p.addChain(i) || p.addEachPanel(i) {
			continue
		}
		inputs := make([]int, len(s.inputs))
		for j, v := range s.inputs {
			inputs[j] = p.exact(v)
		}
		p.forms[i+1].exact = p.add(s.layer, s.kind, inputs...)
	}
	var outputs []int
	for _, v := range file.outputs {
		outputs = append(outputs, p.exact(v))
	}
	g := graph{steps: p.steps, outputs: outputs}
	g.assignSlots()
	return g
}

func (p *planner) add(l layer, kind string, inputs ...int) (value int) {
	p.steps = append(p.steps, step{layer: l, kind: kind, inputs: inputs})
	return len(p.steps)
}

// exact returns a planned value that is the file's value v as it specifies.
func (p *planner) exact(v int) int {
	f := &p.forms[v]
	switch {
	case f.exact > 0:
	case v == 0:
		f.exact = p.add(p.picture, "picture", 0)
	default:
		f.exact = p.add(fromPanels{0, p.nominal[v].c}, "layout", f.panels)
	}
	return f.exact
}

// inPanels returns a planned value that is the file's value v in panels.
func (p *planner) inPanels(v int) int {
	if p.forms[v].panels == 0 {
		p.forms[v].panels = p.add(toPanels{}, "layout", p.exact(v))
	}
	return p.forms[v].panels
}

// addEachPanel adds step i, if it can work on its inputs in the panels that they already lie in.
func (p *planner) addEachPanel(i int) bool {
	s := p.file.steps[i]
	var inputs []int
	for _, v := range s.inputs {
		if p.forms[v].panels > 0 && p.nominal[v].c == p.nominal[i+1].c {
			inputs = append(inputs, p.forms[v].panels)
		}
	}
	if !suitsPanels(s.layer) || len(inputs) < len(s.inputs) {
		return false
	}
	p.forms[i+1].panels = p.add(eachPanel{s.layer}, s.kind, inputs...)
	return true
}

func (p *planner) addLinks(c *chain, inputs ...int) (value int) {
	if c.links[0].needsPeak() {
		p.steps[inputs[0]-1].needsPeak = true
	}
	return p.add(c, "conv", inputs...)
}

// onlyReader returns the step that takes step i's output as its first input, if nothing else needs it.
func (p *planner) onlyReader(i int) (next int, ok bool) {
	readers := p.readers[i+1]
	if len(readers) != 1 || readers[0] < 0 {
		return 0, false
	}
	return readers[0], p.file.steps[readers[0]].inputs[0] == i+1
}

// depthwiseAt returns step i, if a block can have it as its depthwise part.
func (p *planner) depthwiseAt(i int) *conv {
	if c, ok := p.file.steps[i].layer.(*conv); ok && c.filtersFast() && len(p.file.steps[i].inputs) == 1 {
		return c
	}
	return nil
}

// blockAt returns the block that starts at step i, or nil, and the step that it ends with.
func (p *planner) blockAt(i int) (b *block, last int) {
	s, b := p.file.steps[i], new(block)
	if p.depthwiseAt(i) != nil {
		return b, p.endWithDepthwise(b, i)
	}
	c, ok := s.layer.(*conv)
	if !ok || c.method() == unsuited {
		return nil, i
	}
	b.product = p.productOf(c, i)
	if next, ok := p.onlyReader(i); ok && len(s.inputs) == 1 && c.method() != unfolded && p.depthwiseAt(next) != nil {
		return b, p.endWithDepthwise(b, next)
	}
	return b, i
}

// endWithDepthwise gives the block step i, and the pool after it if there is one. It returns the last of them.
func (p *planner) endWithDepthwise(b *block, i int) (last int) {
	b.depthwise = p.depthwiseAt(i)
	if next, ok := p.onlyReader(i); ok && b.depthwise.stride[0] == 1 {
		if pool, ok := p.file.steps[next].layer.(*pool); ok && pool.halves() {
			b.halves = true
			return next
		}
	}
	return i
}

// markDone marks the steps of a link, each of which is the only reader of the one before.
func (p *planner) markDone(first, last int) {
	for p.done[first] = true; first != last; p.done[first] = true {
		first = p.readers[first+1][0]
	}
}

func (p *planner) productOf(c *conv, step int) *product {
	return newProduct(c, p.nominal[step+1].h*p.nominal[step+1].w, p.integers)
}

// followerAt is blockAt for a link that reads each row of its input once, in order.
func (p *planner) followerAt(i int) (l link, last int) {
	if pool, ok := p.file.steps[i].layer.(*pool); ok && pool.halves() {
		return halve{}, i
	}
	if b, last := p.blockAt(i); b != nil && (b.product == nil || b.product.method == pointwise) {
		return b, last
	}
	return nil, i
}

// pyramidAt tells whether step i doubles a value, only for step sum to add that to the value fine.
func (p *planner) pyramidAt(i int) (sum, fine int, ok bool) {
	l, isResize := p.file.steps[i].layer.(*resize)
	if readers := p.readers[i+1]; isResize && l.doubles() && len(readers) == 1 && readers[0] >= 0 {
		s := p.file.steps[readers[0]]
		if b, isBinary := s.layer.(*binary); isBinary && b.op == "add" && b.act == kernel.None {
			fine = s.inputs[0] + s.inputs[1] - (i + 1)
			return readers[0], fine, fine <= i && p.nominal[fine].extent == p.nominal[i+1].extent
		}
	}
	return 0, 0, false
}

// leaderAt returns the link that can start a chain at step i, or nil, the step that it ends with, and
// the planned value that it reads.
func (p *planner) leaderAt(i int) (l link, last, input int) {
	sources := p.file.steps[i].inputs
	if sum, _, ok := p.pyramidAt(i); ok {
		return doubleAndAdd{}, sum, p.inPanels(sources[0])
	}
	b, last := p.blockAt(i)
	switch {
	case b == nil:
		if l, _ = p.followerAt(i); l == nil || p.forms[sources[0]].panels == 0 {
			return nil, i, 0
		}
		return l, i, p.inPanels(sources[0])
	case b.product == nil || b.product.method != direct:
		return b, last, p.inPanels(sources[0])
	case sources[0] == 0:
		b.product.picture = p.picture
		return b, last, 0
	}
	return b, last, p.exact(sources[0])
}

// residualAt returns the value that the link at step i adds to its output.
func (p *planner) residualAt(i int) (v int, ok bool) {
	if inputs := p.file.steps[i].inputs; len(inputs) == 2 {
		return inputs[1], true
	}
	_, v, ok = p.pyramidAt(i)
	return v, ok
}

// addChain adds the longest chain that starts at step start, if any does.
func (p *planner) addChain(start int) bool {
	l, last, input := p.leaderAt(start)
	if l == nil {
		return false
	}
	c, inputs := new(chain), []int{input}
	var end int
	for i := start; l != nil; {
		c.links, c.residuals = append(c.links, l), append(c.residuals, 0)
		if v, ok := p.residualAt(i); ok {
			c.residuals[len(c.links)-1] = len(inputs)
			inputs = append(inputs, p.inPanels(v))
		}
		p.markDone(i, last)
		end = last
		// A value that is one band anyway is better off in a slot, whose memory is reused.
		next, ok := p.onlyReader(last)
		if out := p.nominal[last+1]; !ok || out.h*out.w <= bandPixels || len(c.links) == maxLinks || !p.isReady(next, start) {
			break
		}
		i = next
		l, last = p.followerAt(i)
	}
	p.forms[end+1].panels = p.addLinks(c, inputs...)
	return true
}

// isReady tells whether step i's residual, if it has one, is made before step start.
func (p *planner) isReady(i, start int) bool {
	inputs := p.file.steps[i].inputs
	return len(inputs) < 2 || inputs[1] <= start
}

// addSiblings runs the narrow blocks that share step i's input as one, if they fit a panel together.
// A detector's heads are such.
func (p *planner) addSiblings(i int) bool {
	narrow := func(i int) (*block, int) {
		if b, last := p.blockAt(i); b != nil && b.product != nil && b.depthwise != nil && !b.halves && b.product.method == pointwise {
			return b, last
		}
		return nil, 0
	}
	first, _ := narrow(i)
	if first == nil || first.product.outputs >= lanes {
		return false
	}
	source := p.file.steps[i].inputs[0]
	var products, filters []*conv
	var starts, ends []int
	width := 0
	for _, j := range p.readers[source] {
		if j < i || p.done[j] || width == lanes {
			continue
		}
		if b, last := narrow(j); b != nil && width+b.product.outputs <= lanes && b.product.isLike(first.product.conv) && b.depthwise.isLike(first.depthwise) {
			products, filters = append(products, b.product.conv), append(filters, b.depthwise)
			starts, ends, width = append(starts, j), append(ends, last), width+b.product.outputs
		}
	}
	if len(products) < 2 {
		return false
	}
	b := &block{product: p.productOf(sideBySide(products), i), depthwise: sideBySide(filters)}
	joint, at := p.addLinks(&chain{[]link{b}, []int{0}}, p.inPanels(source)), 0
	for n, c := range products {
		p.markDone(starts[n], ends[n])
		p.forms[ends[n]+1].exact = p.add(fromPanels{at, c.outputs}, "layout", joint)
		at += c.outputs
	}
	return true
}

// isLike tells whether two convolutions differ only in their weights and number of outputs.
func (c *conv) isLike(other *conv) bool {
	return c.window == other.window && c.groupInputs == other.groupInputs && c.act == other.act && c.low == other.low && c.high == other.high
}

// sideBySide returns a convolution that has the outputs of all the parts, which are alike.
func sideBySide(parts []*conv) *conv {
	joint := &conv{window: parts[0].window, activation: parts[0].activation, groups: 1, groupInputs: parts[0].groupInputs}
	joint.slopes = nil
	for _, c := range parts {
		joint.outputs += c.outputs
		joint.bias = append(joint.bias, widened(c.bias, c.outputs)...)
		joint.slopes = slices.Concat(joint.slopes, c.slopes)
	}
	joint.weights = func(dst []float32, i int) {
		for _, c := range parts {
			if i < c.outputs {
				c.weights(dst, i)
				return
			}
			i -= c.outputs
		}
	}
	return joint
}
