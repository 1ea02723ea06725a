package onnx

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// deadShare is the share of a typical channel's influence below which a channel counts as constant.
const deadShare = 1e-3

// narrowed returns the stage without its dead channels, or nil if it has too few to save any work.
//
// Weight decay leaves some channels with weights of almost nothing. Where one runs from a convolution,
// perhaps through a depthwise one, to a 1x1 convolution alone, its constant value joins that one's bias.
func narrowed(stage *modelfmt.Stage) *modelfmt.Stage {
	readers := make([]int, len(stage.Parts)+1)
	for _, v := range stage.Lists["outputs"] {
		readers[v]++
	}
	for _, part := range stage.Parts {
		for _, v := range part.Lists["inputs"] {
			readers[v]++
		}
	}
	narrow, changed := *stage, false
	narrow.Parts = slices.Clone(stage.Parts)
	source := func(reader *modelfmt.Stage) *modelfmt.Stage {
		v := reader.Lists["inputs"][0]
		if v == 0 || readers[v] > 1 || narrow.Parts[v-1].Kind != "conv" || len(narrow.Parts[v-1].Lists["inputs"]) > 1 {
			return nil
		}
		return &narrow.Parts[v-1]
	}
	for i := range narrow.Parts {
		sink := &narrow.Parts[i]
		if sink.Kind != "conv" || sink.Numbers["groups"] != 1 || slices.Max(sink.Lists["pad"]) > 0 || slices.Max(sink.Tensors["weights"].Shape[1:3]) > 1 {
			continue
		}
		path := []*modelfmt.Stage{source(sink)}
		if last := path[0]; last != nil && isDepthwise(last) {
			path = []*modelfmt.Stage{source(last), last}
		}
		if path[0] != nil && path[0].Numbers["groups"] == 1 && dropDead(path, sink) {
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return &narrow
}

func isDepthwise(conv *modelfmt.Stage) bool {
	shape := conv.Tensors["weights"].Shape
	return shape[3] == 1 && shape[0] > 1 && conv.Numbers["groups"] == float64(shape[0])
}

// dropDead removes dead channels from the path and the sink's input, but only to save whole panels.
func dropDead(path []*modelfmt.Stage, sink *modelfmt.Stage) bool {
	influence := influences(path, sink)
	order := fit.UpTo(len(influence))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(influence[b], influence[a]) })
	typical := influence[order[len(order)/4]]
	alive := slices.IndexFunc(order, func(c int) bool { return influence[c] < deadShare*typical })
	count := (alive + kernel.PanelCols - 1) / kernel.PanelCols * kernel.PanelCols
	if alive <= 0 || count >= len(order) {
		return false
	}
	kept := slices.Sorted(slices.Values(order[:count]))

	resting, bias := restingValues(path[len(path)-1]), biasOf(sink)
	var weights []float32
	for output, row := range slices.Collect(slices.Chunk(sink.Tensors["weights"].Floats(), len(order))) {
		for _, c := range order[count:] {
			bias[output] += row[c] * resting[c]
		}
		weights = append(weights, fit.Pick(row, kept)...)
	}
	sink.Tensors = maps.Clone(sink.Tensors)
	sink.Tensors["weights"] = modelfmt.NewTensor(modelfmt.Float32, weights, len(bias), 1, 1, count)
	sink.Tensors["bias"] = modelfmt.NewTensor(modelfmt.Float32, bias)
	for _, conv := range path {
		keepOutputs(conv, kept)
	}
	return true
}

// influences multiplies the sizes of each channel's weights along the path and into the sink.
func influences(path []*modelfmt.Stage, sink *modelfmt.Stage) []float64 {
	squares := make([]float64, sink.Tensors["weights"].Shape[3])
	for i, w := range sink.Tensors["weights"].Floats() {
		squares[i%len(squares)] += float64(w) * float64(w)
	}
	for i, conv := range path {
		weights, resting := conv.Tensors["weights"], restingValues(conv)
		row := make([]float32, weights.RowLen())
		for c := range squares {
			weights.RowTo(row, c)
			size := kernel.Dot(row, row)
			if i+1 < len(path) {
				size += resting[c] * resting[c] // the next layer's padding makes even a constant vary
			}
			squares[c] *= float64(size)
		}
	}
	for c, square := range squares {
		squares[c] = math.Sqrt(square)
	}
	return squares
}

func biasOf(conv *modelfmt.Stage) []float32 {
	if bias := conv.Tensors["bias"]; bias != nil {
		return bias.Floats()
	}
	return make([]float32, conv.Tensors["weights"].Shape[0])
}

// restingValues returns what a convolution would give if its weights were zero.
func restingValues(conv *modelfmt.Stage) []float32 {
	values := biasOf(conv)
	switch conv.Words["activation"] {
	case "relu":
		kernel.Activate(values, kernel.ReLU)
	case "clip":
		kernel.Clamp(values, float32(conv.Numbers["min"]), float32(conv.Numbers["max"]))
	case "prelu":
		for c, slope := range conv.Tensors["slopes"].Floats() {
			values[c] = max(values[c], 0) + slope*min(values[c], 0)
		}
	}
	return values
}

func keepOutputs(conv *modelfmt.Stage, kept []int) {
	if isDepthwise(conv) {
		conv.Numbers = maps.Clone(conv.Numbers)
		conv.Numbers["groups"] = float64(len(kept))
	}
	conv.Tensors = maps.Clone(conv.Tensors)
	for name, t := range conv.Tensors {
		rows := slices.Collect(slices.Chunk(t.Floats(), t.RowLen()))
		conv.Tensors[name] = modelfmt.NewTensor(modelfmt.Float32, slices.Concat(fit.Pick(rows, kept)...), slices.Concat([]int{len(kept)}, t.Shape[1:])...)
	}
}
