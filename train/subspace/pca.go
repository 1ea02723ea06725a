package subspace

import (
	"context"

	"facerec/modelfmt"
	"facerec/train/fit"
)

// PCA projects onto the directions of greatest variance.
type PCA struct{ Size Size }

// Fit returns a linear stage. For reports it also holds "energy", each direction's share of the variance,
// and, where the input is a picture, "mean".
func (p PCA) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	mean := fit.Mean(data.X)
	s, err := principal(ctx, data.X, mean, p.Size)
	if err != nil {
		return nil, err
	}
	noteFewer(ctx, "pca", p.Size.Dims, len(s.Values), "the data's rank")
	stage := fit.Linear{Weights: s.Vectors, Mean: mean}.Stage()
	energy := make([]float32, len(s.Values))
	for k, v := range s.Values {
		energy[k] = float32(v / s.Total)
	}
	stage.Tensors["energy"] = modelfmt.NewTensor(modelfmt.Float32, energy)
	if !data.Shape.IsVector() {
		stage.Tensors["mean"] = modelfmt.NewTensor(modelfmt.Float32, mean)
	}
	return []modelfmt.Stage{stage}, nil
}

func noteFewer(ctx context.Context, name string, asked, kept int, limit string) {
	if kept < asked {
		fit.Notef(ctx, "%s:%d keeps %d dimensions, %s", name, asked, kept, limit)
	}
}
