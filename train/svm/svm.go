// Package svm trains support vector machines for classification.
package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// MaxPairwiseClasses is the most classes for one-vs-one, whose model grows with their square.
const MaxPairwiseClasses = 2500

// The ways to search for C and gamma.
const (
	Grid  = "grid"
	Swarm = "pso"
)

// SVM holds the settings of a classifier. The zero value is a one-vs-one RBF machine with a quick search.
type SVM struct {
	// Kernel is one of infer.Similarities, or "" for RBF.
	Kernel string
	// C is the cost of a margin error, or 0 to have it cross-validated.
	C float64
	// Gamma is 0 to follow the data's scale. A search then also tries multiples of that.
	Gamma float64
	// Degree (0 for 3) and Coef0 belong to the polynomial kernel, and Coef0 to the sigmoid too.
	Degree int
	Coef0  float64
	// OneVsRest trains a machine for each class, and not for each pair.
	OneVsRest bool
	// Search is Grid or Swarm. Where it is "", there is a grid search unless C is given.
	Search string
}

// Parse reads the settings of a pipeline step.
func Parse(args *fit.Args) fit.Fitter {
	s := SVM{Kernel: args.Word("kernel", infer.Similarities()...), C: args.Float("c", 0, 1e-30, 1e30)}
	if s.hasGamma() {
		s.Gamma = args.Float("gamma", 0, 1e-30, 1e30)
	}
	switch s.Kernel {
	case infer.Polynomial:
		s.Degree, s.Coef0 = args.Int("degree", 3, 1, 10), args.Float("coef0", 1, -1e6, 1e6)
	case infer.Sigmoid:
		s.Coef0 = args.Float("coef0", 0, -1e6, 1e6)
	}
	s.OneVsRest = args.Word("multi", "ovo", "ovr") == "ovr"
	search, given := args.Text("search")
	args.Require(!given || search == Grid || search == Swarm, "%q is not one of %s, %s", "search="+search, Grid, Swarm)
	s.Search = search
	return s
}

func (s SVM) hasGamma() bool { return s.Kernel != infer.Linear && s.Kernel != infer.ArcCosLinear }

// String returns the pipeline step that trains with these settings and no search.
func (s SVM) String() string {
	spec := "svm"
	if s.Kernel != infer.RBF {
		spec += ":kernel=" + s.Kernel
	}
	spec += fmt.Sprintf(":c=%g", s.C)
	if s.hasGamma() {
		spec += fmt.Sprintf(":gamma=%g", s.Gamma)
	}
	if s.Kernel == infer.Polynomial {
		spec += fmt.Sprintf(":degree=%d", s.Degree)
	}
	if s.Kernel == infer.Polynomial || s.Kernel == infer.Sigmoid {
		spec += fmt.Sprintf(":coef0=%g", s.Coef0)
	}
	if s.OneVsRest {
		spec += ":multi=ovr"
	}
	return spec
}

// Fit returns one stage, whose Spec has the chosen C and gamma. One-vs-one scores run from 0 to 1, and one-vs-rest
// scores are decision values.
func (s SVM) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	switch {
	case data.Classes < 2:
		return nil, hint.Errorf("add another class", "needs at least two classes")
	case data.Classes > MaxPairwiseClasses && !s.OneVsRest:
		return nil, hint.Errorf("use svm:multi=ovr, or train on fewer people and enroll the rest",
			"one-vs-one takes up to %d classes, not %d", MaxPairwiseClasses, data.Classes)
	}
	s.Kernel = cmp.Or(s.Kernel, infer.RBF)
	if s.Kernel == infer.Polynomial {
		s.Degree = cmp.Or(s.Degree, 3)
	}
	var origin []float32
	if s.Kernel == infer.RBF || s.Kernel == infer.Linear {
		origin = fit.Mean(data.X)
	}
	spread := s.spread(data, origin)
	if !(spread > 1e-30 && spread < 1e30) {
		return nil, errScale
	}
	s, err := s.tuned(ctx, data, origin, spread)
	if err != nil {
		return nil, err
	}
	g := s.gram(newSamples(data.X, fit.ByClass(data.Y, data.Classes)), origin)
	solutions, err := s.solve(ctx, g)
	if err != nil {
		return nil, err
	}
	return []modelfmt.Stage{s.stage(g, solutions)}, nil
}

var errScale = hint.Errorf("put standardize before it", "the values are too large or too small for its kernel")

func (s SVM) gram(samples samples, origin []float32) *gram {
	similarity := &infer.Similarity{Kind: s.Kernel, Gamma: float32(s.Gamma), Offset: float32(s.Coef0), Degree: s.Degree, Origin: origin}
	return newGram(samples, similarity, !s.OneVsRest)
}

// spread is the data's scale: the mean squared length of what the kernel sees, or 1 where that is zero.
func (s SVM) spread(data fit.Data, origin []float32) float64 {
	var sum float64
	row := make([]float32, data.X.Cols)
	for i := range data.X.Rows {
		if copy(row, data.X.Row(i)); origin != nil {
			kernel.Axpy(row, -1, origin)
		}
		sum += float64(kernel.Dot(row, row))
	}
	spread := sum / float64(data.X.Rows)
	if s.Kernel == infer.ArcCos || s.Kernel == infer.ArcCosLinear {
		spread = max(spread/2-meanArcCosine(data), spread*1e-6)
	}
	return cmp.Or(spread, 1)
}

// meanArcCosine estimates the squared length of the mean sample, after a stretch of infinite length.
func meanArcCosine(data fit.Data) float64 {
	rows := data.Rand(streamScale).Perm(data.X.Rows)[:min(data.X.Rows, 512)]
	similarity, n := &infer.Similarity{Kind: infer.ArcCosLinear}, len(rows)
	lifted, values := kernel.NewMatrix(n, data.X.Cols+1), kernel.NewMatrix(n, n)
	for i, row := range rows {
		similarity.Lift(lifted.Row(i), data.X.Row(row))
	}
	similarity.Anchors(n, data.X.Cols, func(dst []float32, i int) { copy(dst, lifted.Row(i)) }).Compare(values, lifted)
	return float64(fit.Mean(kernel.View(n*n, 1, values.Data))[0])
}

// The streams of random numbers.
const (
	streamScale = iota
	streamFolds
	streamSwarm
)

// rounded keeps three digits, so that the settings in a stage's Spec are short and exact.
func rounded(v float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return short
}

// solution is a trained machine.
type solution struct {
	machine
	support []int32 // samples
	weights []float32
	bias    float32
}

func (s SVM) solve(ctx context.Context, g *gram) ([]solution, error) {
	const stepsEach = 1000
	machines := g.machines()
	solutions := make([]solution, len(machines))
	var unfinished, overflowed atomic.Bool
	err := g.inParallel(ctx, "machines", len(machines), func(w *worker, m int) {
		w.load(machines[m])
		w.restart()
		w.onRound = func() { w.tickTo(int(w.settled() * (ticks - 1))) } // one large machine can take minutes
		w.train(ctx, s.C, nil, stepsEach)
		found := solution{machine: machines[m], bias: w.bias()}
		for i, beta := range w.beta {
			if beta != 0 {
				found.support, found.weights = append(found.support, int32(w.members[i])), append(found.weights, float32(beta))
			}
			if !(math.Abs(float64(w.gradient[i])) <= math.MaxFloat32) {
				overflowed.Store(true)
			}
		}
		if solutions[m] = found; !w.converged() {
			unfinished.Store(true)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case overflowed.Load():
		return nil, errScale
	case unfinished.Load():
		fit.Notef(ctx, "svm stopped short of the optimum: lower c, or put standardize before it")
	}
	return solutions, nil
}
