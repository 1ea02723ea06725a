package subspace

import (
	"context"
	"math"

	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Stretch maps x to max(0, W·x)/√L, where W has L rows of standard normal values (the paper's equation 3).
type Stretch struct{ L int }

// Fit draws W.
func (s Stretch) Fit(_ context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	const mostWeights, mostOutputs = 1 << 27, 1 << 30
	if l := int64(s.L); l < 1 || l*int64(data.X.Cols) > mostWeights || l*int64(data.X.Rows) > mostOutputs {
		return nil, hint.Errorf("use a smaller L, put pca before it, or use stretch:inf, which stores nothing",
			"cannot stretch %d samples of %d values to %d", data.X.Rows, data.X.Cols, s.L)
	}
	weights := gaussian(data.Rand(0), s.L, data.X.Cols, 1/math.Sqrt(float64(s.L)))
	return []modelfmt.Stage{fit.Linear{Weights: weights, Activation: "relu"}.Stage()}, nil
}
