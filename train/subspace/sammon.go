package subspace

import (
	"context"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Sammon is Sammon's mapping (1969). It minimises Σ (δ-d)²/δ over pairs of samples, where δ is their distance
// in the data and d that in the map.
type Sammon struct {
	Size Size
	// Landmarks is the number of samples that each is compared with, or 0 for 500.
	Landmarks int
}

// Fit returns a stage that holds the training samples and their places.
func (s Sammon) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	const (
		rounds, rate, momentum = 40, 1, 0.6
		// touching, a share of the data's radius, softens every distance, so that equal samples divide nothing by zero.
		touching = 0.01
	)
	l, err := newLayout(ctx, "sammon", data, s.Size, s.Landmarks, 0)
	if err != nil {
		return nil, err
	}
	softening := filled(l.target.Cols, touching*touching)
	inverseRoots := func(squares []float32) {
		kernel.Axpy(squares, 1, softening)
		kernel.Sqrt(squares)
		for j, d := range squares {
			squares[j] = 1 / d
		}
	}
	kernel.Parallel(l.target.Rows, func(i int) { inverseRoots(l.target.Row(i)) })
	inertias := l.inertias()
	err = repeat(ctx, "Sammon mapping", rounds, func(int) {
		l.squaredDistances(l.forces, l.places, func(i int, row []float32) {
			inverseRoots(row)
			kernel.Scale(row, -1)
			kernel.Axpy(row, 1, l.target.Row(i)) // 1/δ - 1/d
		})
		l.move(inertias, rate, momentum)
	})
	if err != nil {
		return nil, err
	}
	kernel.Scale(l.places.Data, l.radius)
	return l.stages(), nil
}
