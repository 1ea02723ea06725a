package infer

import (
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

func init() { loaders["radial"] = loadRadial }

// radial is the hidden layer of an RBF network: exp(-gamma·‖x - c‖²) for each centre c.
type radial struct {
	inputs, centres int
	gamma           float32
	// expanded holds 2·gamma·c and -gamma·‖c‖², which leave only -gamma·‖x‖² to add.
	expanded func() (*kernel.Packed, []float32)
}

func loadRadial(f *modelfmt.Fields) stage {
	centres := f.Tensor("centres", modelfmt.Any, modelfmt.Any)
	r := &radial{centres: centres.Shape[0], inputs: centres.Shape[1], gamma: float32(f.Float("gamma"))}
	f.Require(r.gamma > 0 && r.gamma < 1e30, "gamma is %v", r.gamma)
	r.expanded = sync.OnceValues(func() (*kernel.Packed, []float32) {
		bias := make([]float32, r.centres)
		return kernel.PackRows(r.centres, r.inputs, func(centre []float32, i int) {
			centres.RowTo(centre, i)
			bias[i] = -r.gamma * kernel.Dot(centre, centre)
			kernel.Scale(centre, 2*r.gamma)
		}), bias
	})
	return r
}

func (r *radial) shape(in Shape) (Shape, error) { return vectorShape(in, r.inputs, r.centres) }

func (r *radial) run(dst, src Batch, w *Workspace) error {
	centres, bias := r.expanded()
	kernel.Mul(dst.Matrix(), src.Matrix(), centres, kernel.Epilogue{Bias: bias})
	ones := w.floats(r.centres)
	for i := range ones {
		ones[i] = 1
	}
	for i := range src.N {
		kernel.Axpy(dst.Row(i), -r.gamma*kernel.Dot(src.Row(i), src.Row(i)), ones)
	}
	kernel.Exp(dst.Data)
	return nil
}
