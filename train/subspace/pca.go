package subspace

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// PCA projects onto the directions of greatest variance.
type PCA struct{ Size Size }

// Fit returns a linear stage. For reports it also holds "energy", each direction's share of the variance,
// and, where the input is a picture, "mean".
func (p PCA) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	s, mean, err := components(ctx, "pca", data.X, p.Size)
	if err != nil {
		return nil, err
	}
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

// MDS is classical multidimensional scaling, the linear map that best keeps inner products. On Euclidean distances
// it has PCA's solution (Gower 1966), so it needs no matrix of distances.
type MDS struct{ Size Size }

// Fit returns a linear stage.
func (m MDS) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	s, mean, err := components(ctx, "mds", data.X, m.Size)
	if err != nil {
		return nil, err
	}
	return []modelfmt.Stage{fit.Linear{Weights: s.Vectors, Mean: mean}.Stage()}, nil
}

// PPCA is probabilistic PCA, by the closed form of Tipping and Bishop (1999). Its output is the posterior mean of the
// latent variables: each component times √(λ-σ²)/λ, where σ² is the mean variance of the directions left out.
type PPCA struct{ Size Size }

// Fit returns a linear stage.
func (p PPCA) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	s, mean, err := components(ctx, "ppca", data.X, p.Size)
	if err != nil {
		return nil, err
	}
	var noise float64
	if left := data.X.Cols - len(s.Values); left > 0 {
		noise = max(0, s.Total-floats.Sum(s.Values)) / float64(left)
	}
	for k, v := range s.Values {
		// On data that is white already, the formula alone would leave nothing.
		kernel.Scale(s.Vectors.Row(k), float32(math.Sqrt(max(v-noise, 1e-3*v))/v))
	}
	return []modelfmt.Stage{fit.Linear{Weights: s.Vectors, Mean: mean}.Stage()}, nil
}

// components is PCA for the layer of that name.
func components(ctx context.Context, name string, x fit.Matrix, size Size) (s Spectrum, mean []float32, err error) {
	mean = fit.Mean(x)
	if s, err = principal(ctx, x, mean, size); err == nil {
		noteFewer(ctx, name, size.Dims, len(s.Values), "the data's rank")
	}
	return s, mean, err
}
