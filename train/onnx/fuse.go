package onnx

import (
	"slices"

	"facerec/infer/network"
	"facerec/train/fit"
)

// fuse merges neighbouring layers, and drops those that no output needs.
//
// The merged layer takes the later one's place, where all its inputs are ready.
func (c *compiler) fuse(outputs []*layer) {
	readers := c.prune(outputs)
	alone := func(l *layer) bool { return readers[l] == 1 }
	for i, l := range c.layers {
		switch l.kind {
		case "affine":
			if before := l.inputs[0]; alone(before) && before.absorb(l) {
				*l = *before
				if l.kind == "input" {
					c.layers[0], c.layers[i] = l, before
				}
			}
		case "binary":
			l.addResidual(alone)
		case "conv", "dense":
			for alone(l.inputs[0]) && c.absorbInput(l) {
			}
		}
	}
	c.prune(outputs)
}

// prune returns the number of readers of each layer that is left.
func (c *compiler) prune(outputs []*layer) map[*layer]int {
	readers := map[*layer]int{}
	for _, l := range outputs {
		readers[l]++
	}
	for _, l := range slices.Backward(c.layers) {
		if readers[l] > 0 {
			for _, input := range l.inputs {
				readers[input]++
			}
		}
	}
	input := c.layers[0]
	c.layers = slices.DeleteFunc(c.layers, func(l *layer) bool { return readers[l] == 0 && l != input })
	return readers
}

// absorb makes l do the work of the affine layer after it too, if it can.
func (l *layer) absorb(next *layer) bool {
	scales := slices.ContainsFunc(next.weights, func(x float32) bool { return x != 1 })
	shifts := slices.ContainsFunc(next.bias, func(x float32) bool { return x != 0 })
	linear := l.kind == "conv" || l.kind == "dense" || l.kind == "affine"
	switch {
	case l.kind == "input" && next.activation.none():
	case linear && l.activation.none() && (len(l.inputs) == 1 || !scales):
	case scales || shifts:
		return false
	case next.activation.none():
		return true
	case l.activation.clips && next.activation.clips:
		inner, outer := l.activation, next.activation
		l.activation = clamp(min(max(inner.low, outer.low), outer.high), min(max(inner.high, outer.low), outer.high))
		return true
	case l.kind == "binary" && l.activation.none():
		l.activation = next.activation
		return true
	default:
		return false
	}
	width := len(l.weights) / len(l.bias)
	for channel, scale := range next.weights {
		for i := channel * width; scale != 1 && i < (channel+1)*width; i++ {
			l.weights[i] *= scale
		}
		l.bias[channel] = l.bias[channel]*scale + next.bias[channel]
	}
	l.activation = next.activation
	return true
}

// addResidual turns a sum into the convolution that feeds it, with the other term as a second input.
func (l *layer) addResidual(alone func(*layer) bool) {
	if l.words["op"] != "add" || l.inputs[0].extent != l.inputs[1].extent {
		return
	}
	for i, conv := range l.inputs {
		if conv.kind == "conv" && alone(conv) && len(conv.inputs) == 1 && conv.activation.none() {
			inputs := []*layer{conv.inputs[0], l.inputs[1-i]}
			*l = *conv
			l.inputs = inputs
			return
		}
	}
}

// absorbInput makes a convolution or dense layer do the work of the layer before it, if it can.
func (c *compiler) absorbInput(l *layer) bool {
	before, width := l.inputs[0], len(l.weights)/len(l.bias)
	switch {
	case before.kind == "reshape" && l.kind == "dense":
	case before.kind == "transpose" && l.kind == "dense":
		c.charge(len(l.weights))
		shape, axes := before.lists["shape"], before.lists["axes"]
		strides, row := make([]int, len(axes)), make([]float32, width)
		for i, stride := range network.Strides(fit.Pick(shape, axes)) {
			strides[axes[i]] = stride
		}
		for weights := range slices.Chunk(l.weights, width) {
			copy(row, weights)
			network.CopyStrided(weights, row, shape, strides)
		}
	case before.kind == "pad" && l.kind == "conv" && before.numbers["value"] == 0 && before.numbers["axis"] < 2:
		a := int(before.numbers["axis"])
		l.lists["pad"][a] += int(before.numbers["before"])
		l.lists["pad"][a+2] += int(before.numbers["after"])
	case before.kind == "affine" && before.activation.none() && (l.kind == "dense" || l.numbers["groups"] == 1 && slices.Max(l.lists["pad"]) == 0):
		// Zero padding comes after the shift, so a padded convolution cannot take it in.
		c.charge(len(l.weights))
		for unit := range l.bias {
			sum := float64(l.bias[unit])
			for weights := range slices.Chunk(l.weights[unit*width:(unit+1)*width], len(before.bias)) {
				for channel, w := range weights {
					sum += float64(w) * float64(before.bias[channel])
					weights[channel] = w * before.weights[channel]
				}
			}
			l.bias[unit] = float32(sum)
		}
	default:
		return false
	}
	l.inputs[0] = before.inputs[0]
	return true
}
