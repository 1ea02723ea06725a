package infer

import (
	"facerec/internal/kernel"
	"facerec/modelfmt"
)

func init() { loaders["grouped"] = loadGrouped }

// grouped is the output layer of small networks that stand side by side: each output is a weighted
// sum of its own run of inputs.
type grouped struct {
	weights kernel.Matrix
	bias    []float32
}

func loadGrouped(f *modelfmt.Fields) stage {
	weights := f.Tensor("weights", modelfmt.Any, modelfmt.Any)
	groups, size := weights.Shape[0], weights.Shape[1]
	return &grouped{kernel.View(groups, size, weights.Floats()), f.Tensor("bias", groups).Floats()}
}

func (g *grouped) shape(in Shape) (Shape, error) {
	return vectorShape(in, len(g.weights.Data), g.weights.Rows)
}

func (g *grouped) run(dst, src Batch, _ *Workspace) error {
	for i := range src.N {
		in, out := kernel.View(g.weights.Rows, g.weights.Cols, src.Row(i)), dst.Row(i)
		for j := range out {
			out[j] = g.bias[j] + kernel.Dot(in.Row(j), g.weights.Row(j))
		}
	}
	return nil
}
