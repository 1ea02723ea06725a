package subspace

import (
	"context"
	"iter"
	"math"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/train/fit"
)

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

// rankRows calls visit, on all threads, with values that order all rows of x by their distance from the row
// sources[k]. That row's own value is +Inf. Visit may overwrite them.
func rankRows(ctx context.Context, x fit.Matrix, sources []int, visit func(k int, distances []float32)) error {
	const block = 24
	mean := fit.Mean(x)
	points := infer.NewPoints(x.Rows, x.Cols, centered(x, mean).row)
	task := fit.Start(ctx, "neighbours", len(sources))
	defer task.Done()
	kernel.Share((len(sources)+block-1)/block, func(blocks iter.Seq[int]) {
		buffer := kernel.NewMatrix(block, x.Rows)
		for b := range blocks {
			if ctx.Err() != nil {
				return
			}
			from := b * block
			rows := sources[from:min(from+block, len(sources))]
			points.Distances(buffer.Slice(0, len(rows)), fit.Centered(x.Gather(rows), mean))
			for i, row := range rows {
				buffer.Row(i)[row] = float32(math.Inf(1))
				visit(from+i, buffer.Row(i))
			}
			task.Add(len(rows))
		}
	})
	return ctx.Err()
}
