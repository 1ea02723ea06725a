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

// MFA is marginal Fisher analysis (Yan and others 2007). It draws each sample toward its nearest neighbours
// in its class, and away from those in other classes. Unlike LDA, it is not limited by the number of classes.
type MFA struct {
	// Dims is 0 for up to 32.
	Dims int
	// Within and Between count the two kinds of neighbour. At 0 they are the paper's 5 and 15.
	Within, Between int
	// Shrink is as in LDA.
	Shrink float64
}

// Fit returns a linear stage.
func (m MFA) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if data.Classes < 2 {
		return nil, errOneClass
	}
	span, err := newSpan(ctx, data.X)
	if err != nil {
		return nil, err
	}
	data.X = span.x
	intrinsic, penalty, err := m.graphs(ctx, data)
	if err != nil {
		return nil, err
	}
	within, err := intrinsic.scatter(ctx, data.X)
	if err != nil {
		return nil, err
	}
	white, err := whitener(ctx, within, min(len(intrinsic), data.X.Rows-data.Classes), m.Shrink)
	if err != nil {
		return nil, err
	}
	between, err := penalty.scatter(ctx, data.X)
	if err != nil {
		return nil, err
	}
	s, err := Leading(ctx, productT(product(white, between), white), Size{Dims: cmp.Or(m.Dims, 32)})
	if err != nil {
		return nil, err
	}
	noteFewer(ctx, "mfa", m.Dims, len(s.Values), "the data's rank")
	return span.stages(product(s.Vectors, white)), nil
}

// graph lists pairs of rows.
type graph [][2]int32

// scatter is the mean outer product of the differences along the edges: XᵀLX for the graph's Laplacian L, scaled.
func (g graph) scatter(ctx context.Context, x fit.Matrix) (fit.Matrix, error) {
	return deviations{len(g), x.Cols, func(dst []float32, i int) {
		difference(dst, x.Row(int(g[i][0])), x.Row(int(g[i][1])))
	}}.scatter(ctx)
}

// graphs links samples to their nearest neighbours inside and outside their class. Of large data, only
// a random part gets edges, to neighbours among all, so that the time grows in step with the rows.
func (m MFA) graphs(ctx context.Context, data fit.Data) (intrinsic, penalty graph, err error) {
	const block = 24
	byClass, mean := fit.ByClass(data.Y, data.Classes), fit.Mean(data.X)
	sources := sampled(ctx, data, "mfa finds the neighbours of")
	points := infer.NewPoints(data.X.Rows, data.X.Cols, centered(data.X, mean).row)
	task := fit.Start(ctx, "neighbours", len(sources))
	defer task.Done()
	blocks := slices.Collect(slices.Chunk(sources, block))
	near, far := make([]graph, len(blocks)), make([]graph, len(blocks))
	const lanes = 16 // each reuses one buffer
	kernel.Parallel(min(lanes, len(blocks)), func(lane int) {
		buffer := kernel.NewMatrix(block, data.X.Rows)
		var nearest []int
		var own []float32
		for b := lane; b < len(blocks) && ctx.Err() == nil; b += lanes {
			distances := buffer.Slice(0, len(blocks[b]))
			points.Distances(distances, fit.Centered(data.X.Gather(blocks[b]), mean))
			for i, source := range blocks[b] {
				row, mates := distances.Row(i), byClass[data.Y[source]]
				row[source], own = float32(math.Inf(1)), own[:0]
				for _, mate := range mates {
					own, row[mate] = append(own, row[mate]), row[source]
				}
				nearest = infer.Least(nearest, own, cmp.Or(m.Within, 5))
				for _, k := range nearest {
					near[b] = append(near[b], [2]int32{int32(source), int32(mates[k])})
				}
				nearest = infer.Least(nearest, row, cmp.Or(m.Between, 15))
				for _, other := range nearest {
					far[b] = append(far[b], [2]int32{int32(source), int32(other)})
				}
			}
			task.Add(distances.Rows)
		}
	})
	if intrinsic, penalty = slices.Concat(near...), slices.Concat(far...); len(penalty) == 0 {
		return nil, nil, cmp.Or(ctx.Err(), errOverflow)
	}
	return intrinsic, penalty, ctx.Err()
}

// mostSampled is the most rows that a method works on whose cost for each row grows with the data.
const mostSampled = 20000

// sampled returns the rows in random order, and no more than mostSampled of them.
func sampled(ctx context.Context, data fit.Data, what string) []int {
	rows := data.Rand(0).Perm(data.X.Rows)
	if len(rows) > mostSampled {
		fit.Notef(ctx, "%s %d random samples of the %d", what, mostSampled, len(rows))
	}
	return rows[:min(len(rows), mostSampled)]
}
