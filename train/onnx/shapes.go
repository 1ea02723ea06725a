package onnx

import (
	"slices"

	"facerec/infer/network"
	"facerec/train/fit"
)

func (c *compiler) reshape(v *value, shape []int) *value {
	require(count(shape) == count(v.shape), "shape %v cannot become %v", v.shape, shape)
	result := &value{shape: shape, data: v.data, integer: v.integer, order: fit.UpTo(len(shape))}
	if v.from == nil {
		return result
	}
	before, after := v.long(fit.UpTo(v.rank())), result.long(result.order)
	if !slices.Equal(fit.Pick(v.shape, before), fit.Pick(shape, after)) {
		result.from = c.arrange(v, fit.UpTo(v.rank())).from
		return result
	}
	// Only axes of one element come or go, so the others keep their places in memory.
	for i, axis := range v.long(v.order) {
		result.order[after[i]] = after[slices.Index(before, axis)]
	}
	result.from = v.from
	return result
}

func (c *compiler) squeeze(v *value, axes []int) *value {
	kept := slices.DeleteFunc(fit.UpTo(v.rank()), func(a int) bool {
		return slices.Contains(axes, a) || slices.Contains(axes, a-v.rank())
	})
	return c.reshape(v, fit.Pick(v.shape, kept))
}

func (o *call) regroup() *value {
	x := o.in[0]
	switch o.op {
	case "Flatten":
		axis := o.int("axis", 1)
		if axis < 0 {
			axis += x.rank()
		}
		return o.reshape(x, []int{count(x.shape[:axis]), count(x.shape[axis:])})
	case "Squeeze":
		if axes := o.listOrInput("axes", 1); len(axes) > 0 {
			return o.squeeze(x, axes)
		}
		return o.reshape(x, fit.Pick(x.shape, x.long(fit.UpTo(x.rank()))))
	case "Unsqueeze":
		axes := o.listOrInput("axes", 1)
		rank, shape := x.rank()+len(axes), slices.Clone(x.shape)
		for a := range min(rank, maxRank+1) {
			if slices.Contains(axes, a) || slices.Contains(axes, a-rank) {
				shape = slices.Insert(shape, a, 1)
			}
		}
		return o.reshape(x, shape)
	}
	shape := o.listOrInput("shape", 1)
	for i, size := range shape {
		if size == 0 && o.int("allowzero", 0) == 0 {
			shape[i] = x.shape[i]
		}
	}
	if x.from != nil && o.batch > 1 && shape[0] == o.batch {
		shape[0] = 1
	}
	if free := slices.Index(shape, -1); free >= 0 {
		shape[free] = count(x.shape) / count(with(shape, free, 1))
	}
	return o.reshape(x, shape)
}

func (o *call) permute() *value {
	reversed := fit.UpTo(o.in[0].rank())
	slices.Reverse(reversed)
	return o.transpose(o.in[0], o.list("perm", reversed...))
}

func (c *compiler) transpose(v *value, axes []int) *value {
	require(slices.Equal(slices.Sorted(slices.Values(axes)), fit.UpTo(v.rank())), "%v does not order %d axes", axes, v.rank())
	shape := fit.Pick(v.shape, axes)
	if v.from == nil {
		return c.strided(v, shape, fit.Pick(network.Strides(v.shape), axes))
	}
	order := make([]int, len(axes))
	for i, axis := range v.order {
		order[i] = slices.Index(axes, axis)
	}
	return &value{shape: shape, from: v.from, order: order}
}

func (c *compiler) strided(v *value, shape, strides []int) *value {
	result := c.constant(shape)
	result.integer = v.integer
	network.CopyStrided(result.data, v.data, shape, strides)
	return result
}

// broadcast repeats a constant to fill a shape.
func (c *compiler) broadcast(v *value, shape []int) *value {
	own := padShape(v.shape, len(shape))
	if slices.Equal(own, shape) {
		return c.reshape(v, shape)
	}
	strides := network.Strides(own)
	for a, size := range own {
		require(size == 1 || size == shape[a], "shape %v does not fill %v", v.shape, shape)
		if size == 1 {
			strides[a] = 0
		}
	}
	return c.strided(v, shape, strides)
}

func (o *call) expand() *value {
	return o.binary("add", o.in[0], o.filled(o.in[1].ints(), &value{data: []float32{0}, integer: true}))
}

func (c *compiler) filled(shape []int, element *value) *value {
	return c.broadcast(c.reshape(element, nil), shape)
}

func (o *call) concat() *value { return o.join(o.in, o.in[0].axis(o.int("axis", 1))) }

func (c *compiler) join(parts []*value, axis int) *value {
	shape := with(parts[0].shape, axis, 0)
	for _, part := range parts {
		require(slices.Equal(with(part.shape, axis, shape[axis]), shape), "shapes %v and %v do not fit together", parts[0].shape, part.shape)
		shape[axis] += part.shape[axis]
		count(shape)
	}
	lead := slices.IndexFunc(parts, func(v *value) bool { return v.from != nil })
	if lead < 0 {
		result := c.constant(shape)
		result.data, result.integer = result.data[:0], parts[0].integer
		c.charge(count(shape[:axis]))
		for row := range count(shape[:axis]) {
			for _, part := range parts {
				n := count(part.shape[axis:])
				result.data = append(result.data, part.data[row*n:(row+1)*n]...)
			}
		}
		return result
	}
	order := parts[lead].order
	model, a := c.along(parts[lead], axis)
	var inputs []*layer
	for _, part := range parts {
		inputs = append(inputs, c.sized(c.arrange(part, order).from, extent(with(model.extent[:], a, part.shape[axis]))))
	}
	l := c.emit("concat", extent(with(model.extent[:], a, shape[axis])), inputs...)
	l.numbers["axis"] = float64(a)
	return &value{shape: shape, from: l, order: order}
}

// take keeps the given places along an axis.
func (c *compiler) take(v *value, axis int, places []int) *value {
	c.charge(len(places))
	require(!slices.ContainsFunc(places, func(p int) bool { return p < 0 || p >= v.shape[axis] }), "an index is outside shape %v", v.shape)
	shape := with(v.shape, axis, len(places))
	if v.from == nil {
		result := c.constant(shape)
		result.integer = v.integer
		network.Take(result.data, v.data, v.shape[axis], count(v.shape[axis+1:]), places)
		return result
	}
	if len(places) == v.shape[axis] && slices.Equal(places, fit.UpTo(len(places))) {
		return v
	}
	input, a := c.along(v, axis)
	l := c.emit("take", extent(with(input.extent[:], a, len(places))), input)
	l.numbers["axis"], l.lists["places"] = float64(a), places
	return &value{shape: shape, from: l, order: v.order}
}

func (c *compiler) span(start, end, step int) []int {
	var places []int
	for p := start; step > 0 && p < end || step < 0 && p > end; p += step {
		c.charge(2)
		places = append(places, p)
	}
	return places
}

func (o *call) slices() *value {
	x, starts, ends := o.in[0], o.listOrInput("starts", 1), o.listOrInput("ends", 2)
	axes, steps := o.listOrInput("axes", 3), o.listOrInput("steps", 4)
	for i, start := range starts {
		axis, step, end := i, 1, ends[i]
		if len(axes) > 0 {
			axis = x.axis(axes[i])
		}
		if len(steps) > 0 {
			step = steps[i]
		}
		n := x.shape[axis]
		start, end = fromEnd(start, n), fromEnd(end, n)
		if step > 0 {
			start, end = max(start, 0), min(end, n)
		} else {
			start, end = min(max(start, 0), n-1), max(end, -1)
		}
		x = o.take(x, axis, o.span(start, end, step))
	}
	return x
}

func fromEnd(index, n int) int {
	if index < 0 {
		return index + n
	}
	return index
}

func (o *call) split() *value {
	x, sizes, names := o.in[0], o.listOrInput("split", 1), o.outputs
	axis, start := x.axis(o.int("axis", 0)), 0
	for i, name := range names {
		end := min(start+(x.shape[axis]+len(names)-1)/len(names), x.shape[axis])
		if len(sizes) > 0 {
			end = start + sizes[i]
		}
		o.values[name], start = o.take(x, axis, o.span(start, end, 1)), end
	}
	return nil
}

func (o *call) gather() *value {
	x, places, shape := o.in[0], o.in[1].ints(), o.in[1].shape
	if o.op == "GatherND" { // PyTorch's form of x[:, [2, 1, 0]], between two transposes
		supported(shape[len(shape)-1] == 1 && o.int("batch_dims", 0) == 0, "indices along more than the first axis")
		shape = shape[:len(shape)-1]
	}
	axis := x.axis(o.int("axis", 0))
	for i, p := range places {
		places[i] = fromEnd(p, x.shape[axis])
	}
	return o.reshape(o.take(x, axis, places), slices.Concat(x.shape[:axis], shape, x.shape[axis+1:]))
}

func (o *call) cast() *value {
	x := o.in[0]
	kind, known := elementTypes[o.int("to", 0)]
	supported(known && (x.from == nil || !kind.integer), "a cast to ONNX's element type %d", o.int("to", 0))
	if x.from != nil {
		return x
	}
	result := o.constant(x.shape)
	copy(result.data, x.data)
	if result.integer = kind.integer; kind.integer {
		truncate(result.data)
	}
	return result
}

// fold computes the operators that exporters use on constants and shapes alone.
func (o *call) fold() *value {
	switch o.op {
	case "Shape":
		x := o.in[0]
		place := func(i int) int { return min(max(fromEnd(i, x.rank()), 0), x.rank()) }
		return o.integers(x.shape[place(o.int("start", 0)):place(o.int("end", huge))])
	case "ConstantOfShape":
		element := scalar(0)
		if a := o.attributes["value"]; a != nil {
			element = o.decode(a.tensor)
		}
		return o.filled(o.in[0].ints(), element)
	case "ReduceProd":
		supported(o.in[0].rank() == 1, "a product over anything but a shape")
		return o.reshape(o.integers([]int{count(o.in[0].ints())}), slices.Repeat([]int{1}, min(1, o.int("keepdims", 1))))
	case "Where":
		shape := broadcastShape(broadcastShape(o.in[0].shape, o.in[1].shape), o.in[2].shape)
		full := func(i int) []float32 { o.in[i].known(); return o.broadcast(o.in[i], shape).data }
		result, yes := o.constant(shape), full(1)
		result.integer = o.in[1].integer
		copy(result.data, full(2))
		for i, chosen := range full(0) {
			if chosen != 0 {
				result.data[i] = yes[i]
			}
		}
		return result
	}
	if a := o.attributes["value"]; a != nil {
		return o.decode(a.tensor)
	}
	if a := o.attributes["value_floats"]; a != nil {
		return &value{shape: []int{len(a.floats)}, data: a.floats}
	}
	if a := o.attributes["value_ints"]; a != nil {
		return o.integers(a.ints)
	}
	if a := o.attributes["value_int"]; a != nil {
		return o.reshape(o.integers([]int{o.int("value_int", 0)}), nil)
	}
	supported(o.attributes["value_float"] != nil, "a constant that is sparse or text")
	return scalar(o.float("value_float", 0))
}
