package infer

import (
	"fmt"
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

func init() { loaders["2dpca"] = loadPCA2D }

// pca2D projects each line of a picture on the same axes, and takes away the mean picture's projection.
type pca2D struct {
	in, out Shape
	mean    []float32
	axes    func() *kernel.Packed
}

func loadPCA2D(f *modelfmt.Fields) stage {
	axes := f.Tensor("axes", modelfmt.Any, modelfmt.Any)
	count, width := axes.Shape[0], axes.Shape[1]
	mean := f.Tensor("mean", modelfmt.Any, modelfmt.Any, count)
	return &pca2D{
		in:   Shape{mean.Shape[0], mean.Shape[1], width},
		out:  Shape{mean.Shape[0], mean.Shape[1], count},
		mean: mean.Floats(),
		axes: sync.OnceValue(func() *kernel.Packed { return kernel.PackRows(count, width, axes.RowTo) }),
	}
}

func (p *pca2D) shape(in Shape) (Shape, error) {
	if in != p.in {
		return Shape{}, fmt.Errorf("takes pictures of %v, but gets %v", p.in, in)
	}
	return p.out, nil
}

func (p *pca2D) run(dst, src Batch, _ *Workspace) error {
	lines := src.N * src.C * src.H
	kernel.Mul(kernel.View(lines, dst.W, dst.Data), kernel.View(lines, src.W, src.Data), p.axes(), kernel.Epilogue{})
	for i := range dst.N {
		kernel.Axpy(dst.Row(i), -1, p.mean)
	}
	return nil
}
