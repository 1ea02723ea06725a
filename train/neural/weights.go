// Package neural fits the networks of Zhang and Chen, "Hierarchical Representations Feature Deep
// Learning for Face Recognition" (2020), and the deep autoencoder of Hinton and Salakhutdinov (2006).
//
// Every method centres and scales its own input, so it can follow any step of a pipeline.
package neural

import (
	"facerec/internal/kernel"
	"facerec/train/fit"
)

type matrix = fit.Matrix

// step is one move of gradient descent.
type step struct{ rate, momentum float32 }

// vector is a trainable vector with its velocity.
type vector struct{ values, velocity []float32 }

func newVector(n int) vector { return vector{make([]float32, n), make([]float32, n)} }

// climb moves along the sum of the rows.
func (v vector) climb(rows matrix, s step) {
	kernel.Scale(v.velocity, s.momentum)
	for i := range rows.Rows {
		kernel.Axpy(v.velocity, 1, rows.Row(i))
	}
	kernel.Axpy(v.values, s.rate, v.velocity)
}

// buffer is scratch memory for matrices of changing size.
type buffer []float32

func (b *buffer) matrix(rows, cols int) matrix {
	return kernel.View(rows, cols, kernel.Sized((*[]float32)(b), rows*cols))
}

// weights is a trainable matrix with a row for each output. It changes after every batch, and a batch
// is usually smaller than it, so the products pack the batch where they can, and read the weights in place.
type weights struct {
	matrix
	velocity   matrix
	batch      kernel.Packed
	transposed buffer
	strips     []kernel.Packed
}

const (
	// blockRows keeps a block of weights and its velocity in cache from the product to the update.
	blockRows = 48
	stripCols = 64
	// parallelWork is the number of multiplications below which waking a thread costs more than it saves.
	parallelWork = 1 << 22
)

func newWeights(outputs, inputs int) *weights {
	return &weights{
		matrix:   kernel.NewMatrix(outputs, inputs),
		velocity: kernel.NewMatrix(outputs, inputs),
		strips:   make([]kernel.Packed, (inputs+stripCols-1)/stripCols),
	}
}

// inBlocks cuts n into runs of size, and shares them among threads if a batch of this many rows is worth it.
func (w *weights) inBlocks(n, size, rows int, do func(from, to int)) {
	if len(w.Data) < parallelWork/rows {
		for from := 0; from < n; from += size {
			do(from, min(from+size, n))
		}
		return
	}
	kernel.Parallel((n+size-1)/size, func(i int) { do(i*size, min(i*size+size, n)) })
}

// up sets dst = act(x·Wᵀ + bias).
func (w *weights) up(dst, x matrix, bias []float32, act kernel.Activation) {
	if 2*x.Rows >= w.Rows { // the weights are then less to transpose than the batch and its sums
		w.batch.RepackT(w.matrix)
		kernel.MulParallel(dst, x, &w.batch, kernel.Epilogue{Bias: bias, Act: act})
		return
	}
	w.batch.RepackT(x)
	sums := w.transposed.matrix(w.Rows, x.Rows)
	w.inBlocks(w.Rows, blockRows, x.Rows, func(from, to int) {
		kernel.Mul(sums.Slice(from, to), w.Slice(from, to), &w.batch, kernel.Epilogue{})
		kernel.Transpose(dst.Columns(from, to), sums.Slice(from, to))
	})
	addToRows(dst, 1, bias)
	kernel.Activate(dst.Data, act)
}

// down sets dst = act(y·W + bias). The bias may be nil.
func (w *weights) down(dst, y matrix, bias []float32, act kernel.Activation) {
	w.inBlocks(w.Cols, stripCols, y.Rows, func(from, to int) {
		strip, finish := &w.strips[from/stripCols], kernel.Epilogue{Act: act}
		if bias != nil {
			finish.Bias = bias[from:to]
		}
		strip.Repack(w.Columns(from, to))
		kernel.Mul(dst.Columns(from, to), y, strip, finish)
	})
}

// climb moves along yᵀ·x.
func (w *weights) climb(y, x matrix, s step) {
	w.batch.Repack(x)
	columns := w.transposed.matrix(w.Rows, y.Rows)
	w.inBlocks(w.Rows, blockRows, x.Rows, func(from, to int) {
		velocity := w.velocity.Slice(from, to)
		kernel.Transpose(columns.Slice(from, to), y.Columns(from, to))
		kernel.Scale(velocity.Data, s.momentum)
		kernel.Mul(velocity, columns.Slice(from, to), &w.batch, kernel.Epilogue{Add: velocity})
		kernel.Axpy(w.Slice(from, to).Data, s.rate, velocity.Data)
	})
}

func addToRows(x matrix, alpha float32, v []float32) {
	for i := range x.Rows {
		kernel.Axpy(x.Row(i), alpha, v)
	}
}

// gather copies rows of x to dst. Shuffled rows are rarely in cache, so it first reads a value from each
// of their cache lines: those reads wait for memory together, where copies would wait one after another.
func gather(dst, x matrix, rows []int) {
	const lineValues, together = 16, 8
	for from := 0; from < len(rows); from += together {
		some := rows[from:min(from+together, len(rows))]
		for j := 0; j < x.Cols; j += lineValues {
			for i, row := range some {
				dst.Data[(from+i)*dst.Stride+j] = x.Data[row*x.Stride+j]
			}
		}
		for i, row := range some {
			copy(dst.Row(from+i), x.Row(row))
		}
	}
}
