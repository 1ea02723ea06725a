package subspace

import (
	"cmp"
	"context"
	"math"
	"slices"

	"facerec/infer"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// MFA is marginal Fisher analysis (Yan and others 2007). It draws each sample toward its nearest neighbours
// in its class, and away from those in other classes. Unlike LDA, it is not limited by the number of classes.
type MFA struct {
	// Dims is 0 for up to 64.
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
	s, err := Leading(ctx, productT(product(white, between), white), Size{Dims: cmp.Or(m.Dims, 64)})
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
	byClass, sources := fit.ByClass(data.Y, data.Classes), sampled(ctx, data, "mfa finds the neighbours of")
	near, far := make([]graph, len(sources)), make([]graph, len(sources))
	err = rankRows(ctx, data.X, sources, func(k int, distances []float32) {
		source := sources[k]
		mates := byClass[data.Y[source]]
		near[k] = star(source, fit.Pick(mates, infer.Least(nil, fit.Pick(distances, mates), cmp.Or(m.Within, 5))))
		for _, mate := range mates {
			distances[mate] = float32(math.Inf(1))
		}
		far[k] = star(source, infer.Least(nil, distances, cmp.Or(m.Between, 15)))
	})
	if intrinsic, penalty = slices.Concat(near...), slices.Concat(far...); len(penalty) == 0 {
		return nil, nil, cmp.Or(err, errOverflow)
	}
	return intrinsic, penalty, err
}

// star links one row to each of the others.
func star(centre int, others []int) graph {
	edges := make(graph, len(others))
	for i, other := range others {
		edges[i] = [2]int32{int32(centre), int32(other)}
	}
	return edges
}
