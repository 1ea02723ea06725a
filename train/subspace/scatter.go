package subspace

import (
	"context"

	"facerec/internal/kernel"
	"facerec/train/fit"
)

// deviations is a matrix whose rows are made on demand, so that centred data is never held twice.
type deviations struct {
	rows, cols int
	row        func(dst []float32, i int)
}

func centered(x fit.Matrix, mean []float32) deviations {
	return deviations{x.Rows, x.Cols, func(dst []float32, i int) { difference(dst, x.Row(i), mean) }}
}

// inBlocks calls do with one run of rows after another.
func (d deviations) inBlocks(ctx context.Context, do func(from int, block fit.Matrix)) error {
	task := fit.Start(ctx, "scatter", d.rows)
	defer task.Done()
	buffer := kernel.NewMatrix(min(d.rows, 384), d.cols)
	for from := 0; from < d.rows && ctx.Err() == nil; from += buffer.Rows {
		block := buffer.Slice(0, min(buffer.Rows, d.rows-from))
		for i := range block.Rows {
			d.row(block.Row(i), from+i)
		}
		do(from, block)
		task.Add(block.Rows)
	}
	return ctx.Err()
}

// scatter returns DᵀD divided by the number of rows.
func (d deviations) scatter(ctx context.Context) (fit.Matrix, error) {
	s := kernel.NewMatrix(d.cols, d.cols)
	return s, d.inBlocks(ctx, func(_ int, block fit.Matrix) {
		kernel.Gemm(s, 1/float32(d.rows), block, true, block, false, 1)
	})
}

// operator is the scatter matrix, left unformed.
func (d deviations) operator(ctx context.Context) (operator, error) {
	o := operator{diagonal: make([]float64, d.cols), whole: func() (fit.Matrix, error) { return d.scatter(ctx) }}
	o.times = func(q fit.Matrix) (fit.Matrix, error) {
		image, packed := kernel.NewMatrix(q.Rows, q.Cols), kernel.PackT(q)
		return image, d.inBlocks(ctx, func(_ int, block fit.Matrix) {
			scores := kernel.NewMatrix(block.Rows, q.Rows)
			kernel.MulParallel(scores, block, packed, kernel.Epilogue{})
			kernel.Gemm(image, 1/float32(d.rows), scores, true, block, false, 1)
		})
	}
	return o, d.inBlocks(ctx, func(_ int, block fit.Matrix) {
		for i := range block.Rows {
			for j, v := range block.Row(i) {
				o.diagonal[j] += float64(v) * float64(v) / float64(d.rows)
			}
		}
	})
}

// principal returns the leading eigenvectors of the covariance of x's rows, by the cheapest of three routes:
// the covariance itself, the Gram matrix of the rows, or iteration on the data, which forms neither.
func principal(ctx context.Context, x fit.Matrix, mean []float32, size Size) (Spectrum, error) {
	const largestFormed = 4096
	rows, side := centered(x, mean), min(x.Rows, x.Cols)
	worthForming := side <= largestFormed && (size.Dims == 0 || side <= 2*powerRounds*oversampled(size.Dims))
	switch {
	case !worthForming && (x.Cols <= x.Rows || size.Dims > 0 && 2*oversampled(size.Dims) <= side || size.Share > 0):
		o, err := rows.operator(ctx)
		if err != nil {
			return Spectrum{}, err
		}
		return o.leading(ctx, size)
	case x.Cols <= x.Rows:
		covariance, err := rows.scatter(ctx)
		if err != nil {
			return Spectrum{}, err
		}
		return Leading(ctx, covariance, size)
	}
	return principalByGram(ctx, x, mean, size)
}

func principalByGram(ctx context.Context, x fit.Matrix, mean []float32, size Size) (Spectrum, error) {
	const width = 1024
	task := fit.Start(ctx, "Gram matrix", x.Cols)
	defer task.Done()
	gram := kernel.NewMatrix(x.Rows, x.Rows)
	for from := 0; from < x.Cols; from += width {
		if err := ctx.Err(); err != nil {
			return Spectrum{}, err
		}
		to := min(from+width, x.Cols)
		block := fit.Centered(x.Columns(from, to), mean[from:to])
		kernel.Gemm(gram, 1/float32(x.Rows), block, false, block, true, 1)
		task.Add(to - from)
	}
	s, err := Leading(ctx, gram, size)
	if err != nil {
		return Spectrum{}, err
	}
	s = s.first(min(len(s.Values), max(1, x.Rows-1))) // centring takes one dimension
	mixes := s.Vectors
	s.Vectors = kernel.NewMatrix(mixes.Rows, x.Cols)
	err = centered(x, mean).inBlocks(ctx, func(from int, block fit.Matrix) {
		kernel.Gemm(s.Vectors, 1, mixes.Columns(from, from+block.Rows), false, block, false, 1)
	})
	for k := range s.Values {
		normalize(s.Vectors.Row(k))
	}
	fixSigns(s.Vectors)
	return s, err
}

// project returns the coordinates of x's rows, less mean, along the rows of axes.
func project(ctx context.Context, x fit.Matrix, mean []float32, axes fit.Matrix) (fit.Matrix, error) {
	scores, packed := kernel.NewMatrix(x.Rows, axes.Rows), kernel.PackT(axes)
	return scores, centered(x, mean).inBlocks(ctx, func(from int, block fit.Matrix) {
		kernel.MulParallel(scores.Slice(from, from+block.Rows), block, packed, kernel.Epilogue{})
	})
}
