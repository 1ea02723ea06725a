package subspace

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// widestScatter is the most dimensions in which scatter matrices are formed. Wider data goes through PCA first.
const widestScatter = 1024

// Shrinkages that are taken from the data.
const (
	// Auto is the least that a good estimate of the scatter needs.
	Auto = -1
	// Firm adds at least the median column's variance to the diagonal: about 0.5, unless the columns' units differ.
	// An RBF kernel does better on features that are only half whitened.
	Firm = -2
)

// LDA is Fisher's linear discriminant analysis. Unshrunk, its outputs have unit variance within a class.
type LDA struct {
	// Dims is 0 for all, which is one fewer than the classes.
	Dims int
	// Shrink moves the within-class scatter toward a multiple of the identity, from 0 to 1, or is Auto or Firm.
	Shrink float64
}

// Fit returns a linear stage.
func (l LDA) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if data.Classes < 2 {
		return nil, errOneClass
	}
	span, err := newSpan(ctx, data.X)
	if err != nil {
		return nil, err
	}
	means := classMeans(span.x, data.Y, data.Classes)
	white, err := withinWhitener(ctx, span.x, data.Y, means, l.Shrink)
	if err != nil {
		return nil, err
	}
	between := fit.Centered(means, fit.Mean(span.x))
	for class, rows := range fit.ByClass(data.Y, data.Classes) {
		kernel.Scale(between.Row(class), float32(math.Sqrt(float64(len(rows))/float64(data.X.Rows))))
	}
	size := Size{Dims: data.Classes - 1}
	if l.Dims > 0 {
		size.Dims = min(size.Dims, l.Dims)
	}
	s, err := principal(ctx, productT(between, white), make([]float32, white.Rows), size)
	if err != nil {
		return nil, err
	}
	noteFewer(ctx, "lda", l.Dims, len(s.Values), "all that the class means span")
	return span.stages(product(s.Vectors, white)), nil
}

var errOneClass = hint.Errorf("add another class, or use pca", "needs at least two classes")

// WCCN is within-class covariance normalisation (Hatch, Kajarekar and Stolcke 2006). It whitens what varies
// within a class and, unlike LDA, keeps the directions that tell apart classes that it never saw.
type WCCN struct {
	// Shrink is as in LDA.
	Shrink float64
}

// Fit returns a linear stage, with as many outputs as the samples span.
func (w WCCN) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	span, err := newSpan(ctx, data.X)
	if err != nil {
		return nil, err
	}
	white, err := withinWhitener(ctx, span.x, data.Y, classMeans(span.x, data.Y, data.Classes), w.Shrink)
	if err != nil {
		return nil, err
	}
	return span.stages(white), nil
}

// span holds data in few enough dimensions to form its scatter matrices.
type span struct {
	x    fit.Matrix
	mean []float32
	axes fit.Matrix // empty where x is the data itself
}

func newSpan(ctx context.Context, x fit.Matrix) (span, error) {
	s := span{x: x, mean: fit.Mean(x)}
	if x.Cols <= min(x.Rows, widestScatter) {
		return s, nil
	}
	basis, err := principal(ctx, x, s.mean, Size{Dims: widestScatter})
	if err != nil {
		return span{}, err
	}
	if len(basis.Values) == widestScatter {
		fit.Notef(ctx, "scatter is measured in the first %d principal components of %d values", widestScatter, x.Cols)
	}
	s.axes = basis.Vectors
	s.x, err = project(ctx, x, s.mean, s.axes)
	return s, err
}

// stages returns the linear stage that applies weights in the span's coordinates.
func (s span) stages(weights fit.Matrix) []modelfmt.Stage {
	if s.axes.Rows > 0 {
		weights = product(weights, s.axes)
	}
	return []modelfmt.Stage{fit.Linear{Weights: weights, Mean: s.mean}.Stage()}
}

func classMeans(x fit.Matrix, y []int, classes int) fit.Matrix {
	means := kernel.NewMatrix(classes, x.Cols)
	for class, rows := range fit.ByClass(y, classes) {
		if len(rows) > 0 {
			copy(means.Row(class), fit.Mean(x.Gather(rows)))
		}
	}
	return means
}

func withinWhitener(ctx context.Context, x fit.Matrix, y []int, means fit.Matrix, shrink float64) (fit.Matrix, error) {
	within, err := deviations{x.Rows, x.Cols, func(dst []float32, i int) {
		difference(dst, x.Row(i), means.Row(y[i]))
	}}.scatter(ctx)
	if err != nil {
		return fit.Matrix{}, err
	}
	return whitener(ctx, within, x.Rows-means.Rows, shrink)
}

// whitener returns W with W·S·Wᵀ = I, where S is (1-shrink)·scatter + shrink·(its mean eigenvalue)·I.
// A singular S is shrunk further until it can be inverted.
func whitener(ctx context.Context, scatter fit.Matrix, samples int, shrink float64) (fit.Matrix, error) {
	n, s := scatter.Rows, widened(scatter)
	level := s.Trace() / float64(n)
	switch {
	case !(level < math.MaxFloat32):
		return fit.Matrix{}, errOverflow
	case level == 0:
		fit.Notef(ctx, "no class varies, so there is no within-class scatter to whiten")
		level, shrink = 1, 1
	case shrink == Auto:
		shrink = oracleShrinkage(s, samples)
	case shrink == Firm:
		diagonal := explicit(scatter).diagonal
		slices.Sort(diagonal)
		median := diagonal[(n-1)/2]
		shrink = max(oracleShrinkage(s, samples), median/(median+level))
	}
	var factor mat.Cholesky
	for shrunk := mat.NewSymDense(n, nil); ; shrink = min(1, max(1e-4, 10*shrink)) {
		shrunk.ScaleSym(1-shrink, s)
		for i := range n {
			shrunk.SetSym(i, i, shrunk.At(i, i)+shrink*level)
		}
		if factor.Factorize(shrunk) && wellPosed(factor.RawU(), shrunk) {
			break
		}
	}
	var inverse mat.TriDense
	_ = inverse.InverseTri(factor.RawU()) // its only complaint is a high condition number, which unscaled columns cause harmlessly
	white := kernel.NewMatrix(n, n)
	for i := range n {
		for j := range i + 1 {
			white.Row(i)[j] = float32(inverse.At(j, i))
		}
	}
	return white, nil
}

// wellPosed reports whether each column keeps more than rounding noise once those before it are regressed out.
func wellPosed(factor mat.Triangular, s *mat.SymDense) bool {
	for i := range s.SymmetricDim() {
		if pivot := factor.At(i, i); pivot*pivot < roundingNoise*s.At(i, i) {
			return false
		}
	}
	return true
}

// oracleShrinkage is the estimate of Chen, Wiesel, Eldar and Hero (2010), for a scatter of so many samples.
func oracleShrinkage(s *mat.SymDense, samples int) float64 {
	p, trace, norm := float64(s.SymmetricDim()), s.Trace(), s.Norm(2)
	spread := float64(samples+1) * (norm*norm - trace*trace/p)
	if spread <= 0 {
		return 1
	}
	return min(1, (norm*norm+trace*trace)/spread)
}
