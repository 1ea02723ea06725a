package subspace

import (
	"cmp"
	"context"
	"math"
	"slices"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const (
	defaultLandmarks = 500
	// apart is the squared distance of a pair that is not to count.
	apart = 1e12
	// layoutBlock is the number of points that a thread takes at a time.
	layoutBlock = 48
)

// layout is a nonlinear embedding in the making. Every point has a place of its own, but is compared only with its
// nearest neighbours and with landmarks, which stand for all the rest. Where all points are landmarks, the methods are exact.
type layout struct {
	// rows are the samples in the order of the points, which is random. Points are taken from origin, and divided by radius.
	rows   []int
	origin []float32
	radius float32
	points fit.Matrix
	// places start as the points' principal components.
	places, velocity fit.Matrix
	// The landmarks are a run of so many points, from first on.
	first, landmarks int
	// near lists each point's neighbours, and nearTo the pairs in which it is the neighbour.
	near   [][]int
	nearTo [][]pair
	// target and forces have a row for each point, and a column for each landmark and then for each neighbour.
	// The target starts as their squared distances.
	target, forces fit.Matrix
}

// pair is a cell of the target and the forces.
type pair struct{ point, column int32 }

func newLayout(ctx context.Context, name string, data fit.Data, size Size, landmarks, neighbours int) (*layout, error) {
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
	l.landmarks, l.near, l.nearTo = min(x.Rows, cmp.Or(landmarks, defaultLandmarks)), make([][]int, x.Rows), make([][]pair, x.Rows)
	if !l.exact() {
		fit.Notef(ctx, "%s lets %d landmarks stand for the %d samples", name, l.landmarks, x.Rows)
	}
	if !l.exact() && neighbours > 0 {
		if err := l.link(ctx, neighbours); err != nil {
			return nil, err
		}
	}
	l.places, l.velocity = productT(x, s.Vectors), kernel.NewMatrix(x.Rows, len(s.Values))
	columns := l.landmarks + len(l.near[0])
	l.target, l.forces = kernel.NewMatrix(x.Rows, columns), kernel.NewMatrix(x.Rows, columns)
	l.squaredDistances(l.target, x, func(int, []float32) {})
	return l, nil
}

func (l *layout) exact() bool { return l.landmarks == l.points.Rows }

// link finds each point's nearest neighbours.
func (l *layout) link(ctx context.Context, neighbours int) error {
	err := rankRows(ctx, l.points, fit.UpTo(l.points.Rows), func(i int, distances []float32) {
		l.near[i] = infer.Least(make([]int, 0, neighbours), distances, neighbours)
	})
	for i, near := range l.near {
		for k, j := range near {
			l.nearTo[j] = append(l.nearTo[j], pair{int32(i), int32(l.landmarks + k)})
		}
	}
	return err
}

// landmarkWeight is the number of points that a landmark stands for.
func (l *layout) landmarkWeight() float32 { return float32(l.points.Rows) / float32(l.landmarks) }

// nextLandmarks gives other points their turn, so that the map can't fit itself to a few.
func (l *layout) nextLandmarks() {
	l.first = (l.first + l.landmarks) % (l.points.Rows - l.landmarks + 1)
}

func (l *layout) inBlocks(do func(from, to int)) {
	kernel.Parallel((l.points.Rows+layoutBlock-1)/layoutBlock, func(b int) {
		do(b*layoutBlock, min((b+1)*layoutBlock, l.points.Rows))
	})
}

// squaredDistances fills dst with those between the rows of x, on all threads. A landmark that is the point itself,
// or one of its neighbours, is set apart. It hands each row of dst to then, while that is in the cache.
func (l *layout) squaredDistances(dst, x fit.Matrix, then func(i int, row []float32)) {
	landmarks := infer.NewPoints(l.landmarks, x.Cols, func(dst []float32, i int) { copy(dst, x.Row(l.first+i)) })
	ones, squares := filled(dst.Cols, 1), make([]float32, x.Rows)
	for i := range squares {
		squares[i] = kernel.Dot(x.Row(i), x.Row(i))
	}
	l.inBlocks(func(from, to int) {
		landmarks.Distances(dst.Slice(from, to).Columns(0, l.landmarks), x.Slice(from, to))
		for i := from; i < to; i++ {
			row := dst.Row(i)
			setApart := func(point int) {
				if point >= l.first && point < l.first+l.landmarks {
					row[point-l.first] = apart
				}
			}
			setApart(i)
			for k, j := range l.near[i] {
				row[l.landmarks+k] = squares[j] - 2*kernel.Dot(x.Row(i), x.Row(j))
				setApart(j)
			}
			kernel.Axpy(row, squares[i], ones)
			kernel.Activate(row, kernel.ReLU)
			then(i, row)
		}
	})
}

func filled(n int, v float32) []float32 { return slices.Repeat([]float32{v}, n) }

// weighedSums returns, for each point, the sum of its partners' rows of values, times the weights of their pairs. A pair
// counts for both of its points. Where landmarks are a sample, they would bear all points' reactions, so each point
// takes its own action twice instead.
func (l *layout) weighedSums(weights, values fit.Matrix) fit.Matrix {
	sums := product(weights.Columns(0, l.landmarks), values.Slice(l.first, l.first+l.landmarks))
	if l.exact() {
		kernel.Gemm(sums, 1, weights, true, values, false, 1)
		return sums
	}
	l.inBlocks(func(from, to int) {
		var reactions []float32
		for i := from; i < to; i++ {
			sum, ownWeights := sums.Row(i), weights.Row(i)[l.landmarks:]
			kernel.Scale(sum, 2)
			for k, j := range l.near[i] {
				kernel.Axpy(sum, ownWeights[k], values.Row(j))
			}
			reactions = reactions[:0]
			for _, p := range l.nearTo[i] { // in a loop of their own, these cache misses overlap
				reactions = append(reactions, weights.Data[int(p.point)*weights.Stride+int(p.column)])
			}
			for k, p := range l.nearTo[i] {
				kernel.Axpy(sum, reactions[k], values.Row(int(p.point)))
			}
		}
	})
	return sums
}

// inertias returns each point's sum of the target. Dividing its force by that gives steps of the right length,
// whatever the number of points.
func (l *layout) inertias() []float32 {
	return l.weighedSums(l.target, kernel.View(l.points.Rows, 1, filled(l.points.Rows, 1))).Data
}

// move is a step of gradient descent with momentum, in which a pair attract each other with their force times their distance.
func (l *layout) move(inertias []float32, rate, momentum float32) {
	const lane = 8 // whole vectors are quicker to add
	dims := l.places.Cols
	extended := kernel.NewMatrix(l.places.Rows, (dims+lane)/lane*lane) // a column of ones sums the forces too
	for i := range extended.Rows {
		extended.Row(i)[copy(extended.Row(i), l.places.Row(i))] = 1
	}
	pulls := l.weighedSums(l.forces, extended)
	for i := range pulls.Rows {
		place, velocity, pull := l.places.Row(i), l.velocity.Row(i), pulls.Row(i)[:dims]
		kernel.Axpy(pull, -pulls.Row(i)[dims], place)
		kernel.Scale(velocity, momentum)
		kernel.Axpy(velocity, rate/max(inertias[i], 1e-20), pull)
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
