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

// neighboursFor is the number of nearest points that hold nearly all of the probability (van der Maaten 2014).
func neighboursFor(perplexity float64) int { return int(3 * perplexity) }

// SNE is stochastic neighbour embedding (Hinton and Roweis 2002). Each sample picks neighbours with Gaussian
// probabilities, p in the data and q in the map, and the map minimises the sum of the divergences KL(p‖q).
type SNE struct {
	Size Size
	// Perplexity is about how many neighbours a sample picks, or 0 for 30. It is at most a third of the samples.
	Perplexity float64
	// Landmarks is the number of samples that stand for those that are not among a sample's nearest, or 0 for 500.
	Landmarks int
}

// Fit returns a stage that holds the training samples and their places.
func (s SNE) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	const rate, momentum = 0.3, 0.7
	perplexity := cmp.Or(s.Perplexity, defaultPerplexity)
	l, err := newLayout(ctx, "sne", data, s.Size, s.Landmarks, neighboursFor(perplexity))
	if err != nil {
		return nil, err
	}
	precision := l.pickNeighbours(perplexity)
	kernel.Scale(l.places.Data, float32(math.Sqrt(precision))) // so that q starts near p
	inertias, ones := l.inertias(), filled(l.target.Cols, 1)
	rounds := 20 // with sampled landmarks, more gain nothing
	if l.exact() {
		rounds = 60
	}
	err = repeat(ctx, "SNE", rounds, func(int) {
		l.nextLandmarks()
		l.squaredDistances(l.forces, l.places, func(i int, row []float32) {
			fromNearest(row, ones)
			gaussians(row, row, 1, ones)
			kernel.Scale(row[:l.landmarks], l.landmarkWeight())
			kernel.Scale(row, -1/kernel.Dot(row, ones))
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
	return tsne(ctx, x, seed, defaultPerplexity, 1000)
}

func tsne(ctx context.Context, x fit.Matrix, seed uint64, perplexity float64, landmarks int) (fit.Matrix, error) {
	const rounds, exaggeratedRounds = 400, 80
	if x.Rows > mostSampled {
		return fit.Matrix{}, errors.New("too many samples for t-SNE")
	}
	plane := kernel.NewMatrix(x.Rows, 2)
	l, err := newLayout(fit.Observe(ctx, nil), "t-SNE", fit.Data{X: x, Seed: seed}, Size{Dims: 2}, landmarks, neighboursFor(perplexity))
	if errors.Is(err, errConstant) {
		return plane, nil
	} else if err != nil {
		return fit.Matrix{}, err
	}
	l.pickNeighbours(perplexity)
	kernel.Scale(l.places.Data, 0.01)
	inertias, counts, sums := l.inertias(), filled(l.target.Cols, 1), make([]float64, x.Rows)
	kernel.Scale(counts[:l.landmarks], l.landmarkWeight())
	err = repeat(ctx, "t-SNE", rounds, func(round int) {
		exaggeration, rate, momentum := float32(1), float32(2), float32(0.85)
		if round < exaggeratedRounds {
			exaggeration, rate, momentum = 8, 1.0/8, 0.5
		}
		l.nextLandmarks()
		l.squaredDistances(l.forces, l.places, func(i int, row []float32) {
			for j, square := range row {
				row[j] = 1 / (1 + square)
			}
			sums[i] = float64(kernel.Dot(row, counts))
		})
		toQ := float32(float64(x.Rows) / floats.Sum(sums)) // like p, q then adds up to 1 for each point, on average
		kernel.Parallel(x.Rows, func(i int) {
			p, row := l.target.Row(i), l.forces.Row(i)
			for j, w := range row {
				row[j] = (exaggeration*p[j] - toQ*counts[j]*w) * w
			}
		})
		l.move(inertias, rate, momentum)
	})
	for i, row := range l.rows {
		copy(plane.Row(row), l.places.Row(i))
	}
	return plane, err
}

// pickNeighbours turns each row of the target into probabilities of the given perplexity, of which landmarks that are
// a mere sample get none. It returns the median of the Gaussians' precisions.
func (l *layout) pickNeighbours(perplexity float64) float64 {
	from := l.landmarks
	if l.exact() {
		from = 0
	}
	entropy := math.Log(max(1, min(perplexity, float64(l.points.Rows-1)/3)))
	precisions, ones := make([]float64, l.target.Rows), filled(l.target.Cols-from, 1)
	kernel.Parallel(l.target.Rows, func(i int) {
		squares, p := l.target.Row(i)[from:], l.forces.Row(i)[from:]
		fromNearest(squares, ones)
		for lo, hi := -5.0, 14.0; hi-lo > 1e-4; { // bisection on the precision's logarithm
			precisions[i] = math.Exp((lo + hi) / 2)
			gaussians(p, squares, float32(precisions[i]), ones)
			sum := kernel.Dot(p, ones)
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

// fromNearest takes the least of a point's squared distances from them all, so that their exponentials cannot all vanish.
func fromNearest(squares, ones []float32) {
	least := squares[0]
	for _, v := range squares {
		if v < least {
			least = v
		}
	}
	kernel.Axpy(squares, -least, ones)
}

// gaussians sets dst to exp(-precision·squares). Values too small to matter become zero,
// because products that underflow are slow.
func gaussians(dst, squares []float32, precision float32, ones []float32) {
	copy(dst, squares)
	kernel.Scale(dst, -precision)
	kernel.Exp(dst)
	kernel.Axpy(dst, -1e-12, ones)
	kernel.Activate(dst, kernel.ReLU)
}
