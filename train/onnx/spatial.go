package onnx

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"facerec/train/fit"
)

// slide emits a layer that moves a window over a picture, with the padding that ONNX's attributes mean.
func (o *call) slide(kind string, input *layer, window []int, channels int) *layer {
	stride, dilation, pad := o.list("strides", 1, 1), o.list("dilations", 1, 1), o.list("pads", 0, 0, 0, 0)
	supported(len(window) == 2 && len(stride) == 2 && len(dilation) == 2 && len(pad) == 4, "a window that is not two-dimensional")
	all := slices.Concat(window, stride, dilation, pad)
	require(slices.Min(all[:6]) > 0 && slices.Min(pad) >= 0 && slices.Max(all) < 1<<14, "its window, strides or padding are out of range")
	size, overhang := extent{0, 0, channels}, []int{0, 0}
	for a := range 2 {
		n, reach := input.extent[a], (window[a]-1)*dilation[a]+1
		switch mode := o.text("auto_pad", "NOTSET"); mode {
		case "SAME_UPPER", "SAME_LOWER":
			total := max(0, (n-1)/stride[a]*stride[a]+reach-n)
			pad[a], pad[a+2] = total/2, total-total/2
			if mode == "SAME_LOWER" {
				pad[a], pad[a+2] = pad[a+2], pad[a]
			}
		case "VALID":
			pad[a], pad[a+2] = 0, 0
		default:
			require(mode == "NOTSET", "auto_pad is %q", mode)
		}
		room := n + pad[a] + pad[a+2] - reach
		// Rounding up adds a window, unless that would start beyond the picture.
		if extra := -room % stride[a]; o.int("ceil_mode", 0) != 0 && extra != 0 {
			if extra = (extra + stride[a]) % stride[a]; room+extra < n+pad[a] {
				overhang[a] = extra
			}
		}
		require(room+overhang[a] >= 0, "its window is larger than its input of %dx%d", input.extent[1], input.extent[0])
		size[a] = (room+overhang[a])/stride[a] + 1
	}
	l := o.emit(kind, size, input)
	l.lists["stride"], l.lists["dilation"], l.lists["pad"] = stride, dilation, pad
	if slices.Max(overhang) > 0 {
		l.lists["overhang"] = overhang
	}
	return l
}

func (o *call) conv() *value {
	input, kernel, groups := o.picture(o.in[0]), o.in[1], o.int("group", 1)
	kernel.known()
	require(kernel.rank() == 4 && groups > 0 && kernel.shape[0]%groups == 0 && kernel.shape[1]*groups == input.extent[2],
		"weights of shape %v in %d groups do not fit %d channels", kernel.shape, groups, input.extent[2])
	l := o.slide("conv", input, kernel.shape[2:], kernel.shape[0])
	kernel = o.transpose(kernel, channelsLast)
	l.numbers["groups"], l.weights, l.weightsShape = float64(groups), kernel.data, kernel.shape
	l.bias = make([]float32, l.extent[2])
	if bias := o.input(2); bias != nil {
		require(len(bias.known()) == len(l.bias), "its bias does not fit %d channels", len(l.bias))
		copy(l.bias, bias.data)
	}
	return asPicture(l)
}

// product compiles Gemm and MatMul: one row makes a dense layer, and several a 1x1 convolution.
func (o *call) product() *value {
	x, matrix := o.in[0], o.in[1]
	supported(x.from != nil && matrix.from == nil && matrix.rank() == 2, "any product but that of features with a constant matrix")
	if o.int("transA", 0) != 0 {
		x = o.transpose(x, []int{1, 0})
	}
	axes := []int{1, 0}
	if o.int("transB", 0) != 0 {
		axes = []int{0, 1}
	}
	matrix = o.transpose(matrix, axes) // also a copy, which folding may change
	last, units, width := x.rank()-1, matrix.shape[0], matrix.shape[1]
	require(x.shape[last] == width, "a matrix of %d rows does not fit features of shape %v", width, x.shape)
	var l *layer
	if count(x.shape) == width {
		l = o.emit("dense", extent{1, 1, units}, x.from)
		l.weightsShape = matrix.shape
		x = o.arrange(x, fit.UpTo(x.rank()))
	} else {
		x = o.byChannel(x, last)
		l = o.emit("conv", extent{x.from.extent[0], x.from.extent[1], units}, x.from)
		l.weightsShape, l.numbers["groups"] = []int{units, 1, 1, width}, 1
		l.lists["stride"], l.lists["dilation"], l.lists["pad"] = []int{1, 1}, []int{1, 1}, []int{0, 0, 0, 0}
	}
	l.weights, l.bias = matrix.data, make([]float32, units)
	result := o.binary("mul", &value{shape: with(x.shape, last, units), from: l, order: x.order}, scalar(o.float("alpha", 1)))
	if bias := o.input(2); bias != nil {
		result = o.binary("add", result, o.binary("mul", bias, scalar(o.float("beta", 1))))
	}
	return result
}

func (o *call) pool() *value {
	if x, window := o.in[0], o.list("kernel_shape"); x.rank() == 5 {
		// PyTorch's local response normalisation pools along the first of three axes, which needs only two.
		stride, pad := o.list("strides", 1, 1, 1), o.list("pads", 0)
		supported(window[1]*window[2] == 1 && slices.Max(stride) == 1 && slices.Max(pad) == 0 && slices.Max(o.list("dilations", 1)) == 1 &&
			o.text("auto_pad", "NOTSET") == "NOTSET", "a window that is not two-dimensional")
		flat := &call{o.compiler, &node{op: o.op, attributes: map[string]*attribute{"kernel_shape": {ints: window[:2]}}},
			[]*value{o.reshape(x, append(slices.Clone(x.shape[:3]), count(x.shape[3:])))}}
		return o.reshape(flat.pool(), with(x.shape, 2, x.shape[2]-window[0]+1))
	}
	input, window := o.picture(o.in[0]), o.list("kernel_shape")
	l := o.slide("pool", input, window, input.extent[2])
	l.lists["window"], l.words["op"] = window, "max"
	if o.op == "AveragePool" {
		l.words["op"], l.numbers["countPad"] = "mean", float64(min(1, o.int("count_include_pad", 0)))
	}
	return asPicture(l)
}

func (o *call) lrn() *value {
	input := o.picture(o.in[0])
	l := o.emit("lrn", input.extent, input)
	l.numbers = map[string]float64{"size": float64(o.int("size", 0)), "alpha": float64(o.float("alpha", 1e-4)),
		"beta": float64(o.float("beta", 0.75)), "bias": float64(o.float("bias", 1))}
	return asPicture(l)
}

func (o *call) pad() *value {
	x, pads, axes := o.in[0], o.listOrInput("pads", 1), o.listOrInput("axes", 3)
	if len(axes) == 0 {
		axes = fit.UpTo(x.rank())
	}
	require(len(pads) == 2*len(axes), "pads %v do not fit %d axes", pads, len(axes))
	supported(x.from != nil, "padding a constant")
	for i, axis := range axes {
		axis = x.axis(axis)
		before, after, n := pads[i], pads[i+len(axes)], x.shape[axis]
		if mode := o.text("mode", "constant"); mode != "constant" {
			places := o.span(-before, n+after, 1)
			for j, p := range places {
				switch mode {
				case "edge":
					places[j] = min(max(p, 0), n-1)
				case "reflect":
					places[j] = min(max(p, -p), 2*(n-1)-p)
				default:
					supported(false, "padding in mode %q", mode)
				}
			}
			x = o.take(x, axis, places)
			continue
		}
		if before < 0 || after < 0 {
			x = o.take(x, axis, o.span(max(0, -before), n+min(0, after), 1))
		}
		if before, after = max(0, before), max(0, after); before+after > 0 {
			input, a := o.along(x, axis)
			l := o.emit("pad", extent(with(input.extent[:], a, input.extent[a]+before+after)), input)
			l.numbers = map[string]float64{"axis": float64(a), "before": float64(before), "after": float64(after),
				"value": float64(o.floatOrInput("value", 2, 0))}
			x = &value{shape: with(x.shape, axis, l.extent[a]), from: l, order: x.order}
		}
	}
	return x
}

// resizeScales returns the factor for each of a picture's four axes, from whichever form the operator set has.
func (o *call) resizeScales() []float64 {
	x, scales := o.in[0], []float64{1, 1, 1, 1}
	supported(o.text("keep_aspect_ratio_policy", "stretch") == "stretch" && o.int("antialias", 0) == 0, "antialiasing, or a policy for the aspect ratio")
	factors := cmp.Or(o.input(2), o.input(1))
	if a := o.attributes["scales"]; a != nil {
		factors = &value{data: a.floats}
	}
	for i, axis := range o.list("axes", 0, 1, 2, 3) {
		axis = x.axis(axis)
		if sizes := o.input(3); sizes != nil && len(sizes.known()) > 0 {
			scales[axis] = float64(sizes.data[i]) / float64(x.shape[axis])
		} else {
			scales[axis] = float64(factors.known()[i])
		}
	}
	supported(scales[1] == 1 && (scales[0] == 1 || scales[0] == float64(o.batch)), "resizing anything but height and width")
	return scales
}

// resize reduces ONNX's many conventions to one: output place p reads the input at p*step + offset.
func (o *call) resize() *value {
	input, scales := o.picture(o.in[0]), o.resizeScales()[2:]
	mode, places, rounding := o.text("mode", "nearest"), "asymmetric", "floor"
	if mode = strings.TrimPrefix(mode, "bi"); o.opset >= 11 {
		places, rounding = o.text("coordinate_transformation_mode", "half_pixel"), o.text("nearest_mode", "round_prefer_floor")
	}
	supported(mode == "nearest" || mode == "linear", "resizing in mode %q", mode)
	const nudge = 1e-5 // settles a place that lies on a border, whatever the rounding error
	size, numbers := input.extent, map[string]float64{}
	for a, name := range []string{"Y", "X"} {
		require(scales[a] > 0 && scales[a] <= 1<<10, "a scale is %v", scales[a])
		size[a] = int(min(huge, math.Floor(float64(size[a])*scales[a]+nudge)))
		step, offset := 1/scales[a], 0.0
		switch {
		case places == "asymmetric", places == "pytorch_half_pixel" && size[a] == 1:
		case places == "half_pixel", places == "pytorch_half_pixel":
			offset = step/2 - 0.5
		case places == "tf_half_pixel_for_nn":
			offset = step / 2
		case places == "align_corners" && o.options.Multiple == 0:
			step = float64(input.extent[a]-1) / float64(max(1, size[a]-1))
		default:
			supported(false, "resizing with coordinates %q", places)
		}
		if mode == "nearest" {
			shift, known := map[string]float64{"floor": nudge, "ceil": 1 - nudge, "round_prefer_floor": 0.5 - nudge, "round_prefer_ceil": 0.5 + nudge}[rounding]
			require(known, "nearest_mode is %q", rounding)
			offset += shift
		}
		numbers["scale"+name], numbers["step"+name], numbers["offset"+name] = scales[a], step, offset
	}
	l := o.emit("resize", size, input)
	l.numbers, l.words["mode"] = numbers, mode
	return asPicture(l)
}
