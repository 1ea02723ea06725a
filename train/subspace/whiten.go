package subspace

import (
	"context"
	"math"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Whiten is within-class whitening for classes that training never saw. A few hundred samples span a
// small part of a wide feature space, and what sets a newcomer apart lies mostly outside that span. So
// the output is the whitened principal components, followed by a sketch of everything that they leave out.
type Whiten struct {
	// Dims is the most principal components to keep, and Rest the length of the sketch.
	Dims, Rest int
	// Shrink is as in LDA. It also stands for the variance of the rest, which can't be measured.
	Shrink float64
}

// Fit returns a sketch stage.
func (w Whiten) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	mean := fit.Mean(data.X)
	basis, err := principal(ctx, data.X, mean, Size{Dims: w.Dims})
	if err != nil {
		return nil, err
	}
	scores, err := project(ctx, data.X, mean, basis.Vectors)
	if err != nil {
		return nil, err
	}
	centres, dims := classMeans(scores, data.Y, data.Classes), scores.Cols
	white, err := withinWhitener(ctx, scores, data.Y, centres, w.Shrink)
	if err != nil {
		return nil, err
	}
	// The rest is scaled as the direction that varies least within a class, which whitening stretches most.
	stretch, err := Leading(ctx, productT(white, white), Size{Dims: 1})
	if err != nil {
		return nil, err
	}
	factors, random := make([]float32, data.X.Cols), data.Rand(0)
	for i := range factors {
		factors[i] = float32(math.Sqrt(stretch.Values[0])) * float32(2*random.IntN(2)-1)
	}
	// The sketch of the rest is the input's, less those of the mean and of each component.
	mix, bias := kernel.NewMatrix(white.Rows+w.Rest, dims), make([]float32, white.Rows+w.Rest)
	sketches := kernel.NewMatrix(dims, w.Rest)
	for k := range dims {
		infer.AddSketch(sketches.Row(k), basis.Vectors.Row(k), factors)
	}
	kernel.Scale(sketches.Data, -1)
	copy(mix.Data, white.Data)
	kernel.Transpose(mix.Slice(white.Rows, mix.Rows), sketches)
	infer.AddSketch(bias[white.Rows:], mean, factors)
	kernel.Scale(bias, -1)
	return []modelfmt.Stage{{
		Kind: "sketch", Numbers: map[string]float64{"buckets": float64(w.Rest)},
		Tensors: map[string]*modelfmt.Tensor{"factors": modelfmt.NewTensor(modelfmt.Int8, factors, 1, len(factors))},
		Parts:   []modelfmt.Stage{fit.Linear{Weights: basis.Vectors, Mean: mean}.Stage(), fit.Linear{Weights: mix, Bias: bias}.Stage()},
	}}, nil
}
