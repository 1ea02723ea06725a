package onnx_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"facerec/infer/network"
	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/onnx"
)

// bottleneck widens a picture to 48 channels, filters them and narrows them again. Edit may change any tensor's values.
func bottleneck(edit func(layer int, name string, values []float32)) *modelfmt.Stage {
	random := rand.New(rand.NewPCG(1, 2))
	stage := &modelfmt.Stage{
		Kind: network.Kind, Numbers: map[string]float64{"height": 6, "width": 6, "channels": 3}, Lists: map[string][]int{"outputs": {3}},
		Tensors: map[string]*modelfmt.Tensor{
			"scale": modelfmt.NewTensor(modelfmt.Float32, []float32{0.01, 0.01, 0.01}), "shift": modelfmt.NewTensor(modelfmt.Float32, []float32{-1, -1, -1}),
		},
	}
	for layer, shape := range [][]int{{48, 1, 1, 3}, {48, 3, 3, 1}, {8, 1, 1, 48}} {
		tensor := func(name string, shape ...int) *modelfmt.Tensor {
			values := make([]float32, shape[0]*network.Strides(shape)[0])
			for i := range values {
				values[i] = float32(random.NormFloat64())
			}
			edit(layer, name, values)
			return modelfmt.NewTensor(modelfmt.Float32, values, shape...)
		}
		pad := shape[1] / 2
		stage.Parts = append(stage.Parts, modelfmt.Stage{
			Kind: "conv", Numbers: map[string]float64{"groups": float64(1 + 47*pad)}, Words: map[string]string{"activation": "prelu"},
			Lists:   map[string][]int{"inputs": {layer}, "stride": {1, 1}, "dilation": {1, 1}, "pad": {pad, pad, pad, pad}},
			Tensors: map[string]*modelfmt.Tensor{"weights": tensor("weights", shape...), "bias": tensor("bias", shape[0]), "slopes": tensor("slopes", shape[0])},
		})
	}
	return stage
}

func TestCompactDropsOnlyDeadChannels(t *testing.T) {
	for name, c := range map[string]struct {
		factors  map[[2]any]float32 // for the first twenty channels of a layer's tensor
		channels int
	}{
		"dead filters":               {map[[2]any]float32{{1, "weights"}: 1e-6}, 32},
		"dead inputs":                {map[[2]any]float32{{0, "weights"}: 0, {0, "bias"}: 0}, 32},
		"constant inputs":            {map[[2]any]float32{{0, "weights"}: 0}, 48},
		"small filters, large input": {map[[2]any]float32{{0, "weights"}: 1e6, {1, "weights"}: 1e-6}, 48},
	} {
		exact := bottleneck(func(layer int, name string, values []float32) {
			if factor, ok := c.factors[[2]any{layer, name}]; ok {
				for i := range len(values) / 48 * 20 {
					values[i] *= factor
				}
			}
		})
		samples := [][]float32{picture(3 * 6 * 6)}
		compact := testenv.Must(onnx.Compact(exact, samples))
		if got := compact.Parts[1].Tensors["weights"].Shape[0]; got != c.channels || exact.Parts[1].Numbers["groups"] != 48 {
			t.Errorf("%s: %d channels are left, want %d", name, got, c.channels)
		}
		slices.Reverse(samples[0])
		if got := cosine(testenv.Must(onnx.Answers(compact, samples))[0][0], testenv.Must(onnx.Answers(exact, samples))[0][0]); !(got > 0.9999) {
			t.Errorf("%s: the cosine is %v", name, got)
		}
	}
}
