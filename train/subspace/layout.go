package subspace

import (
	"cmp"
	"context"
	"math"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const defaultLandmarks = 1000

// layout is a nonlinear embedding in the making. Every point has a place of its own, but is only compared with
// the landmarks, which are the first points. Where all points are landmarks, the methods are exact.
type layout struct {
	// rows are the samples in the order of the points. Those are taken from origin, and divided by radius.
	rows   []int
	origin []float32
	radius float32
	points fit.Matrix
	// places start as the points' principal components.
	places, velocity fit.Matrix
	// target and forces have a row for each point and a column for each landmark.
	// The target starts as their squared distances.
	target, forces fit.Matrix
}

func newLayout(ctx context.Context, name string, data fit.Data, size Size, landmarks int) (*layout, error) {
	l := &layout{rows: sampled(ctx, data, name+" places")}
	x := data.X.Gather(l.rows)
	s, origin, err := components(ctx, name, x, size)
	if err != nil {
		return nil, err
	}
	l.points, l.origin, l.radius = x, origin, float32(math.Sqrt(s.Total))
	for i := range x.Rows {
		kernel.Axpy(x.Row(i), -1, origin)
		kernel.Scale(x.Row(i), 1/l.radius)
	}
	landmarks = min(x.Rows, cmp.Or(landmarks, defaultLandmarks))
	if landmarks < x.Rows {
		fit.Notef(ctx, "%s compares each of %d samples with %d landmarks", name, x.Rows, landmarks)
	}
	l.places, l.velocity = productT(x, s.Vectors), kernel.NewMatrix(x.Rows, len(s.Values))
	l.target, l.forces = kernel.NewMatrix(x.Rows, landmarks), kernel.NewMatrix(x.Rows, landmarks)
	squaredDistances(l.target, x, func(int, []float32) {})
	return l, nil
}

// squaredDistances fills dst with those from each row of x to its first rows, on all threads.
// It hands each row of dst to then, while that is in the cache.
func squaredDistances(dst, x fit.Matrix, then func(i int, row []float32)) {
	const block = 48
	points := infer.NewPoints(dst.Cols, x.Cols, func(dst []float32, i int) { copy(dst, x.Row(i)) })
	ones := filled(dst.Cols, 1)
	kernel.Parallel((x.Rows+block-1)/block, func(b int) {
		from, to := b*block, min((b+1)*block, x.Rows)
		points.Distances(dst.Slice(from, to), x.Slice(from, to))
		for i := from; i < to; i++ {
			kernel.Axpy(dst.Row(i), kernel.Dot(x.Row(i), x.Row(i)), ones)
			kernel.Activate(dst.Row(i), kernel.ReLU)
			then(i, dst.Row(i))
		}
	})
}

func filled(n int, v float32) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = v
	}
	return values
}

// inertias returns each point's sum of pair weights, as a point and as a landmark. Dividing its force by that
// gives steps of the right length, whatever the number of points.
func (l *layout) inertias(weights fit.Matrix) []float32 {
	sums, ones := filled(weights.Rows, 1e-20), filled(weights.Cols, 1)
	for i := range weights.Rows {
		sums[i] += kernel.Dot(weights.Row(i), ones)
		kernel.Axpy(sums[:weights.Cols], 1, weights.Row(i))
	}
	return sums
}

// move is a step of gradient descent with momentum, in which point i and landmark j attract each other
// with forces[i][j] times their distance.
func (l *layout) move(inertias []float32, rate, momentum float32) {
	dims, landmarks := l.places.Cols, l.forces.Cols
	extended := kernel.NewMatrix(l.places.Rows, dims+1) // a column of ones makes the products sum the forces too
	for i := range extended.Rows {
		extended.Row(i)[copy(extended.Row(i), l.places.Row(i))] = 1
	}
	pulls := product(l.forces, extended.Slice(0, landmarks))
	kernel.Gemm(pulls.Slice(0, landmarks), 1, l.forces, true, extended, false, 1)
	for i := range pulls.Rows {
		place, velocity, pull := l.places.Row(i), l.velocity.Row(i), pulls.Row(i)[:dims]
		kernel.Axpy(pull, -pulls.Row(i)[dims], place)
		kernel.Scale(velocity, momentum)
		kernel.Axpy(velocity, rate/inertias[i], pull)
		kernel.Axpy(place, 1, velocity)
	}
}

// repeat calls step so many times, with progress.
func repeat(ctx context.Context, name string, times int, step func(round int)) error {
	task := fit.Start(ctx, name, times)
	defer task.Done()
	for round := 0; round < times && ctx.Err() == nil; round++ {
		step(round)
		task.Add(1)
	}
	return ctx.Err()
}

// stages returns the stage that maps a sample by its three nearest points, as the paper does. It ends the layout.
func (l *layout) stages() []modelfmt.Stage {
	kernel.Scale(l.points.Data, l.radius)
	compact := func(m fit.Matrix) *modelfmt.Tensor {
		if len(m.Data) <= 1<<14 || m.Cols <= 4 {
			return modelfmt.NewTensor(modelfmt.Float32, m.Data, m.Rows, m.Cols)
		}
		return modelfmt.NewTensor(modelfmt.Int16, m.Data, m.Rows, m.Cols)
	}
	return []modelfmt.Stage{{
		Kind: "neighbours", Numbers: map[string]float64{"count": 3},
		Tensors: map[string]*modelfmt.Tensor{
			"origin": modelfmt.NewTensor(modelfmt.Float32, l.origin), "points": compact(l.points), "images": compact(l.places),
		},
	}}
}
