package onnx

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"facerec/train/fit"
)

// call is a node with its inputs looked up. An omitted input is nil.
type call struct {
	*compiler
	*node
	in []*value
}

// operator returns the code that compiles an ONNX operator, or nil.
func operator(name string) func(*call) *value {
	switch name {
	case "Conv":
		return (*call).conv
	case "Gemm", "MatMul":
		return (*call).product
	case "MaxPool", "AveragePool":
		return (*call).pool
	case "Resize", "Upsample":
		return (*call).resize
	case "Pad":
		return (*call).pad
	case "LRN":
		return (*call).lrn
	case "Softmax", "LogSoftmax":
		return (*call).softmax
	case "BatchNormalization":
		return (*call).batchNorm
	case "InstanceNormalization", "LayerNormalization":
		return (*call).standardise
	case "GroupNormalization":
		return (*call).groupNorm
	case "LpNormalization":
		return (*call).unitLength
	case "GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceSum", "ReduceMax", "ReduceL2", "ReduceSumSquare":
		return (*call).reduction
	case "Add", "Sub", "Mul", "Div", "Sum", "Max", "Min", "Pow", "Equal":
		return (*call).arithmetic
	case "Relu", "LeakyRelu", "PRelu", "Clip", "HardSigmoid", "HardSwish", "Gelu", "Mish", "Neg", "Reciprocal", "Elu", "Selu":
		return (*call).activation
	case "Sigmoid", "Tanh", "Exp", "Log", "Sqrt", "Erf", "Abs", "Softplus", "Floor", "Ceil":
		return func(o *call) *value { return o.function(o.in[0], strings.ToLower(o.op), 0) }
	case "Identity", "Dropout":
		return func(o *call) *value { return o.in[0] }
	case "Reshape", "Flatten", "Squeeze", "Unsqueeze":
		return (*call).regroup
	case "Transpose":
		return (*call).permute
	case "Concat":
		return (*call).concat
	case "Slice":
		return (*call).slices
	case "Split":
		return (*call).split
	case "Gather", "GatherND":
		return (*call).gather
	case "If":
		return (*call).choose
	case "Cast":
		return (*call).cast
	case "Expand":
		return (*call).expand
	case "Constant", "ConstantOfShape", "Shape", "Where", "ReduceProd":
		return (*call).fold
	}
	return nil
}

func (o *call) input(i int) *value {
	if i < len(o.in) {
		return o.in[i]
	}
	return nil
}

func (o *call) list(name string, otherwise ...int) []int {
	if a := o.attributes[name]; a != nil && len(a.ints) > 0 {
		return slices.Clone(a.ints)
	}
	return otherwise
}

// listOrInput reads a list that later operator sets moved from an attribute to an input.
func (o *call) listOrInput(name string, i int) []int {
	if v := o.input(i); v != nil {
		return v.ints()
	}
	return o.list(name)
}

func (o *call) int(name string, otherwise int) int { return o.list(name, otherwise)[0] }

func (o *call) float(name string, otherwise float32) float32 {
	if a := o.attributes[name]; a != nil && len(a.floats) > 0 {
		return a.floats[0]
	}
	return otherwise
}

func (o *call) floatOrInput(name string, i int, otherwise float32) float32 {
	if v := o.input(i); v != nil {
		return v.known()[0]
	}
	return o.float(name, otherwise)
}

func (o *call) text(name, otherwise string) string {
	if a := o.attributes[name]; a != nil {
		return cmp.Or(a.text, otherwise)
	}
	return otherwise
}

// choose compiles one branch of an If, which PyTorch writes to ask about a shape.
func (o *call) choose() *value {
	name := "then_branch"
	if o.in[0].known()[0] == 0 {
		name = "else_branch"
	}
	branch := o.attributes[name].branch
	for _, n := range branch.nodes {
		o.run(n)
	}
	for i, result := range branch.outputs {
		o.values[o.outputs[i]] = o.lookup(result.name)
	}
	return nil
}

func (o *call) activation() *value {
	x := o.in[0]
	hardSigmoid := func(slope, offset float32) *value {
		return o.clip(o.binary("add", o.binary("mul", x, scalar(slope)), scalar(offset)), 0, 1)
	}
	switch o.op {
	case "Relu":
		return o.clip(x, 0, math.MaxFloat32)
	case "Clip":
		return o.clip(x, o.floatOrInput("min", 1, -math.MaxFloat32), o.floatOrInput("max", 2, math.MaxFloat32))
	case "LeakyRelu":
		return o.prelu(x, scalar(o.float("alpha", 0.01)))
	case "PRelu":
		slopes := o.in[1]
		if o.opset < 7 && slopes.rank() == 1 { // before broadcasting, a vector meant one slope a channel
			slopes = o.onAxis(slopes, 1, x.rank())
		}
		return o.prelu(x, slopes)
	case "HardSigmoid":
		return hardSigmoid(o.float("alpha", 0.2), o.float("beta", 0.5))
	case "HardSwish":
		return o.binary("mul", x, hardSigmoid(1.0/6, 0.5))
	case "Mish":
		return o.binary("mul", x, o.function(o.function(x, "softplus", 0), "tanh", 0))
	case "Elu":
		return o.function(x, "elu", o.float("alpha", 1))
	case "Selu":
		return o.binary("mul", o.function(x, "elu", o.float("alpha", 1.67326324)), scalar(o.float("gamma", 1.05070099)))
	case "Neg":
		return o.binary("mul", x, &value{data: []float32{-1}, integer: true})
	case "Reciprocal":
		return o.function(x, "pow", -1)
	}
	var gate *value
	if o.text("approximate", "none") == "tanh" {
		cubic := o.binary("add", x, o.binary("mul", o.function(x, "pow", 3), scalar(0.044715)))
		gate = o.function(o.binary("mul", cubic, scalar(math.Sqrt2/math.SqrtPi)), "tanh", 0)
	} else {
		gate = o.function(o.binary("mul", x, scalar(1/math.Sqrt2)), "erf", 0)
	}
	return o.binary("mul", x, o.binary("add", o.binary("mul", gate, scalar(0.5)), scalar(0.5)))
}

func (o *call) arithmetic() *value {
	result, op := o.in[0], strings.ToLower(o.op)
	switch o.op {
	case "Pow":
		supported(len(o.in[1].known()) == 1, "more than one exponent")
		return o.function(result, "pow", o.in[1].data[0])
	case "Sum":
		op = "add"
	}
	for _, v := range o.in[1:] {
		if axis := o.list("axis"); axis != nil { // operator sets before 7 broadcast from an axis
			v = o.onAxis(v, result.axis(axis[0]), result.rank())
		}
		result = o.binary(op, result, v)
	}
	return result
}

// onAxis shapes v to broadcast against a tensor of the given rank, starting at an axis.
func (c *compiler) onAxis(v *value, axis, rank int) *value {
	return c.reshape(v, slices.Concat(v.shape, slices.Repeat([]int{1}, max(0, rank-axis-v.rank()))))
}

func (o *call) batchNorm() *value {
	supported(o.int("training_mode", 0) == 0, "training mode; export the network for inference")
	x, gain, offset, mean, variance := o.in[0], o.in[1], o.in[2], o.in[3], o.in[4]
	scale := o.binary("div", gain, o.function(o.binary("add", variance, scalar(o.float("epsilon", 1e-5))), "sqrt", 0))
	shift := o.binary("sub", offset, o.binary("mul", mean, scale))
	return o.binary("add", o.binary("mul", x, o.onAxis(scale, 1, x.rank())), o.onAxis(shift, 1, x.rank()))
}

func (o *call) standardise() *value {
	x, gain, offset := o.in[0], o.in[1], cmp.Or(o.input(2), scalar(0))
	axes := fit.UpTo(x.rank())[x.axis(o.int("axis", -1)):]
	if o.op == "InstanceNormalization" {
		axes, gain, offset = fit.UpTo(x.rank())[2:], o.onAxis(gain, 1, x.rank()), o.onAxis(offset, 1, x.rank())
	}
	return o.binary("add", o.binary("mul", o.standardScores(x, axes), gain), offset)
}

func (o *call) standardScores(x *value, axes []int) *value {
	x = o.binary("sub", x, o.reduce("mean", x, axes))
	variance := o.binary("add", o.reduce("mean", o.binary("mul", x, x), axes), scalar(o.float("epsilon", 1e-5)))
	return o.binary("div", x, o.function(variance, "sqrt", 0))
}

func (o *call) groupNorm() *value {
	supported(o.opset >= 21, "its form before operator set 21")
	x, groups := o.in[0], o.int("num_groups", 0)
	x = o.reshape(o.standardScores(o.reshape(x, []int{groups, count(x.shape) / groups}), []int{1}), x.shape)
	return o.binary("add", o.binary("mul", x, o.onAxis(o.in[1], 1, x.rank())), o.onAxis(o.in[2], 1, x.rank()))
}

func (o *call) unitLength() *value {
	supported(o.int("p", 2) == 2, "a norm other than the Euclidean")
	x := o.in[0]
	length := o.function(o.reduce("sum", o.binary("mul", x, x), []int{x.axis(o.int("axis", -1))}), "sqrt", 0)
	return o.binary("div", x, o.clip(length, 1e-30, math.MaxFloat32))
}

func (o *call) reduction() *value {
	x, axes := o.in[0], o.listOrInput("axes", 1)
	switch {
	case strings.HasPrefix(o.op, "Global"):
		axes = fit.UpTo(x.rank())[2:]
	case len(axes) == 0 && o.int("noop_with_empty_axes", 0) == 0:
		axes = fit.UpTo(x.rank())
	}
	for i, a := range axes {
		axes[i] = x.axis(a)
	}
	switch o.op {
	case "GlobalAveragePool", "ReduceMean":
		x = o.reduce("mean", x, axes)
	case "GlobalMaxPool", "ReduceMax":
		x = o.reduce("max", x, axes)
	case "ReduceSum":
		x = o.reduce("sum", x, axes)
	case "ReduceSumSquare":
		x = o.reduce("sum", o.binary("mul", x, x), axes)
	case "ReduceL2":
		x = o.function(o.reduce("sum", o.binary("mul", x, x), axes), "sqrt", 0)
	}
	if o.int("keepdims", 1) == 0 {
		x = o.squeeze(x, axes)
	}
	return x
}

func (o *call) softmax() *value {
	x := o.in[0]
	shape, axis := x.shape, x.axis(o.int("axis", -1))
	if o.opset < 13 { // the axes from this one on count as one
		if axis = x.axis(o.int("axis", 1)); count(shape[axis+1:]) > 1 {
			x, axis = o.reshape(x, []int{count(shape[:axis]), count(shape[axis:])}), 1
		}
	}
	if o.op == "LogSoftmax" {
		x = o.binary("sub", x, o.reduce("max", x, []int{axis}))
		return o.reshape(o.binary("sub", x, o.function(o.reduce("sum", o.function(x, "exp", 0), []int{axis}), "log", 0)), shape)
	}
	x = o.byChannel(x, axis)
	return o.reshape(x.through(o.emit("softmax", x.from.extent, x.from)), shape)
}
