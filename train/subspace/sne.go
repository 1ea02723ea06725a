package subspace

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const defaultPerplexity = 30

// SNE is stochastic neighbour embedding (Hinton and Roweis 2002). Each sample picks neighbours with Gaussian
// probabilities, p in the data and q in the map, and the map minimises the sum of the divergences KL(p‖q).
type SNE struct {
	Size Size
	// Perplexity is about how many neighbours a sample picks, or 0 for 30. It is at most a third of the landmarks.
	Perplexity float64
	// Landmarks is as in Sammon.
	Landmarks int
}

// Fit returns a stage that holds the training samples and their places.
func (s SNE) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	const rounds, rate, momentum = 60, 0.3, 0.7
	l, err := newLayout(ctx, "sne", data, s.Size, s.Landmarks)
	if err != nil {
		return nil, err
	}
	precision := l.pickNeighbours(cmp.Or(s.Perplexity, defaultPerplexity))
	kernel.Scale(l.places.Data, float32(math.Sqrt(precision))) // so that q starts near p
	inertias, ones := l.inertias(l.target), filled(l.target.Cols, 1)
	err = repeat(ctx, "SNE", rounds, func(int) {
		squaredDistances(l.forces, l.places, func(i int, row []float32) {
			fromNearest(i, row)
			kernel.Scale(row, -1/softly(row, row, 1, ones))
			kernel.Axpy(row, 1, l.target.Row(i)) // p - q
		})
		l.move(inertias, rate, momentum)
	})
	if err != nil {
		return nil, err
	}
	return l.stages(), nil
}

// TSNE returns a map of x's rows in two dimensions, by t-SNE (van der Maaten and Hinton 2008). It is exact for up to
// 1,000 rows, and uses that many as landmarks beyond. It takes at most 20,000 rows.
func TSNE(ctx context.Context, x fit.Matrix, seed uint64) (fit.Matrix, error) {
	return tsne(ctx, x, seed, defaultPerplexity)
}

func tsne(ctx context.Context, x fit.Matrix, seed uint64, perplexity float64) (fit.Matrix, error) {
	const rounds, exaggeratedRounds = 400, 80
	if x.Rows > mostSampled {
		return fit.Matrix{}, errors.New("too many samples for t-SNE")
	}
	plane := kernel.NewMatrix(x.Rows, 2)
	l, err := newLayout(fit.Observe(ctx, nil), "t-SNE", fit.Data{X: x, Seed: seed}, Size{Dims: 2}, 0)
	if errors.Is(err, errConstant) {
		return plane, nil
	} else if err != nil {
		return fit.Matrix{}, err
	}
	l.pickNeighbours(perplexity)
	kernel.Scale(l.places.Data, 0.01)
	inertias, ones, sums := l.inertias(l.target), filled(l.target.Cols, 1), make([]float64, x.Rows)
	err = repeat(ctx, "t-SNE", rounds, func(round int) {
		exaggeration, rate, momentum := float32(1), float32(2), float32(0.85)
		if round < exaggeratedRounds {
			exaggeration, rate, momentum = 8, 1.0/8, 0.5
		}
		squaredDistances(l.forces, l.places, func(i int, row []float32) {
			for j, square := range row {
				row[j] = 1 / (1 + square)
			}
			if i < len(row) {
				row[i] = 0
			}
			sums[i] = float64(kernel.Dot(row, ones))
		})
		toQ := float32(float64(x.Rows) / floats.Sum(sums)) // like p, q then adds up to 1 for each point, on average
		kernel.Parallel(x.Rows, func(i int) {
			p, row := l.target.Row(i), l.forces.Row(i)
			for j, w := range row {
				row[j] = (exaggeration*p[j] - toQ*w) * w
			}
		})
		l.move(inertias, rate, momentum)
	})
	for i, row := range l.rows {
		copy(plane.Row(row), l.places.Row(i))
	}
	return plane, err
}

// pickNeighbours turns each row of the target into probabilities of the given perplexity.
// It returns the median of the Gaussians' precisions.
func (l *layout) pickNeighbours(perplexity float64) float64 {
	entropy := math.Log(max(1, min(perplexity, float64(l.target.Cols-1)/3)))
	precisions, ones := make([]float64, l.target.Rows), filled(l.target.Cols, 1)
	kernel.Parallel(l.target.Rows, func(i int) {
		squares, p := l.target.Row(i), l.forces.Row(i)
		fromNearest(i, squares)
		for lo, hi := -5.0, 14.0; hi-lo > 1e-4; { // bisection on the precision's logarithm
			precisions[i] = math.Exp((lo + hi) / 2)
			sum := softly(p, squares, float32(precisions[i]), ones)
			kernel.Scale(p, 1/sum)
			if math.Log(float64(sum))+precisions[i]*float64(kernel.Dot(p, squares)) > entropy {
				lo = (lo + hi) / 2
			} else {
				hi = (lo + hi) / 2
			}
		}
	})
	l.target, l.forces = l.forces, l.target
	slices.Sort(precisions)
	return precisions[len(precisions)/2]
}

// fromNearest takes the least of point i's squared distances from them all, so that their exponentials
// cannot all vanish. The point is not its own neighbour.
func fromNearest(i int, squares []float32) {
	const far = 1e12
	if i < len(squares) {
		squares[i] = far
	}
	least := squares[0]
	for _, v := range squares {
		if v < least {
			least = v
		}
	}
	for j := range squares {
		squares[j] -= least
	}
}

// softly sets dst to exp(-precision·squares) and returns its sum. Values too small to matter become zero,
// because products that underflow are slow.
func softly(dst, squares []float32, precision float32, ones []float32) float32 {
	copy(dst, squares)
	kernel.Scale(dst, -precision)
	kernel.Exp(dst)
	kernel.Axpy(dst, -1e-12, ones)
	kernel.Activate(dst, kernel.ReLU)
	return kernel.Dot(dst, ones)
}
