package onnx

import (
	"math"
	"slices"

	"facerec/infer/network"
	"facerec/train/fit"
)

// function applies one of the runtime's functions to each element.
func (c *compiler) function(x *value, name string, parameter float32) *value {
	if x.from == nil {
		result, f := c.constant(x.shape), network.Function(name, float64(parameter))
		for i, element := range x.data {
			result.data[i] = float32(f(float64(element)))
		}
		return result
	}
	if name == "pow" && parameter == 2 {
		return c.binary("mul", x, x)
	}
	l := c.emit("function", x.from.extent, x.from)
	l.words["name"], l.numbers["parameter"] = name, float64(parameter)
	return x.through(l)
}

// affine emits a layer that leaves x as it is, for the caller to give scales, shifts or an activation.
func (c *compiler) affine(x *value) (*value, *layer) {
	l := c.emit("affine", x.from.extent, x.from)
	c.charge(3 * l.extent[2])
	l.weights, l.bias = slices.Repeat([]float32{1}, l.extent[2]), make([]float32, l.extent[2])
	return x.through(l), l
}

func (c *compiler) clip(x *value, low, high float32) *value {
	if x.from == nil {
		return c.binary("min", c.binary("max", x, scalar(low)), scalar(high))
	}
	x, l := c.affine(x)
	l.activation = clamp(min(low, high), high)
	return x
}

func (c *compiler) prelu(x, slopes *value) *value {
	if channels, list := c.perChannel(x, slopes); list != nil {
		x, l := c.affine(channels)
		l.activation.slopes = list
		return x
	}
	return c.binary("add", c.clip(x, 0, math.MaxFloat32), c.binary("mul", c.clip(x, -math.MaxFloat32, 0), slopes))
}

// perChannel matches a constant that varies along at most one axis of x, and makes that axis x's channels.
// The list has the constant for each channel, and is nil where k is anything else.
func (c *compiler) perChannel(x, k *value) (channels *value, list []float32) {
	long := k.long(fit.UpTo(k.rank()))
	if x.from == nil || k.from != nil || len(long) > 1 || !slices.Equal(broadcastShape(x.shape, k.shape), x.shape) {
		return nil, nil
	}
	if len(long) == 0 {
		c.charge(x.from.extent[2])
		return x, slices.Repeat(k.data, x.from.extent[2])
	}
	return c.byChannel(x, long[0]+x.rank()-k.rank()), k.data
}

func padShape(shape []int, rank int) []int {
	return append(slices.Repeat([]int{1}, rank-len(shape)), shape...)
}

func broadcastShape(a, b []int) []int {
	rank := max(len(a), len(b))
	shape := padShape(a, rank)
	for i, size := range padShape(b, rank) {
		require(size == 1 || shape[i] == 1 || size == shape[i], "shapes %v and %v do not fit together", a, b)
		if size != 1 {
			shape[i] = size
		}
	}
	return shape
}

// binary combines two tensors under ONNX's broadcasting.
func (c *compiler) binary(op string, a, b *value) *value {
	shape := broadcastShape(a.shape, b.shape)
	if a.from == nil && b.from == nil {
		return c.foldBinary(op, c.broadcast(a, shape), c.broadcast(b, shape))
	}
	supported(op != "equal", "comparing values that are computed from the picture")
	if result := c.withConstant(op, a, b); result != nil {
		return result
	}
	a, b = c.reshape(a, padShape(a.shape, len(shape))), c.reshape(b, padShape(b.shape, len(shape)))
	lead := a
	if a.from == nil || b.from != nil && count(b.shape) > count(a.shape) {
		lead = b
	}
	result := &value{shape: shape, order: lead.order}
	extentOf := func(*value) extent { return lead.from.extent }
	if !slices.Equal(a.shape, b.shape) {
		axes := result.long(result.order)
		supported(len(axes) <= 3, "broadcasting over more than three axes")
		extentOf = func(v *value) extent { return extent(padShape(fit.Pick(v.shape, axes), 3)) }
	}
	operand := func(v *value) *layer { return c.sized(c.arrange(v, lead.order).from, extentOf(v)) }
	result.from = c.emit("binary", extentOf(result), operand(a), operand(b))
	result.from.words["op"] = op
	return result
}

// withConstant turns arithmetic with a constant for each channel into an affine layer, or returns nil.
func (c *compiler) withConstant(op string, a, b *value) *value {
	x, k := a, b
	if a.from == nil {
		x, k = b, a
	}
	switch {
	case k.from != nil, op == "div" && k == a, (op == "max" || op == "min") && (len(k.data) != 1 || k.rank() > x.rank()):
		return nil
	case op == "max":
		return c.clip(x, k.data[0], math.MaxFloat32)
	case op == "min":
		return c.clip(x, -math.MaxFloat32, k.data[0])
	}
	x, list := c.perChannel(x, k)
	if list == nil {
		return nil
	}
	x, l := c.affine(x)
	for i, element := range list {
		switch {
		case op == "mul":
			l.weights[i] = element
		case op == "div":
			l.weights[i] = 1 / element
		case op == "add":
			l.bias[i] = element
		case k == a:
			l.weights[i], l.bias[i] = -1, element
		default:
			l.bias[i] = -element
		}
	}
	return x
}

func (c *compiler) foldBinary(op string, a, b *value) *value {
	result := c.constant(a.shape)
	result.integer = a.integer && b.integer
	if op == "equal" {
		for i := range result.data {
			if a.data[i] == b.data[i] {
				result.data[i] = 1
			}
		}
		return result
	}
	network.Combine(op, result.data, a.data, b.data)
	if result.integer {
		truncate(result.data)
	}
	return result
}

func truncate(list []float32) {
	for i, x := range list {
		list[i] = float32(math.Trunc(float64(x)))
	}
}

// reduce takes the mean, sum or maximum over some axes, which stay with a length of one.
func (c *compiler) reduce(op string, x *value, axes []int) *value {
	supported(x.from != nil, "reducing a constant")
	for _, axis := range x.order {
		if x.shape[axis] > 1 && slices.Contains(axes, axis) {
			input, a := c.along(x, axis)
			l := c.emit("reduce", extent(with(input.extent[:], a, 1)), input)
			l.words["op"], l.numbers["axis"] = op, float64(a)
			x = &value{shape: with(x.shape, axis, 1), from: l, order: x.order}
		}
	}
	return x
}
