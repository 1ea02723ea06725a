package svm

import (
	"slices"
	"sync/atomic"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/train/fit"
)

const (
	// sharedValues bounds the kernel values that all machines share, and privateValues those that workers hold, together.
	sharedValues, privateValues = 64 << 20, 128 << 20
	// mostAtOnce is the size of the largest kernel matrix that each of eight workers can hold. A larger
	// machine is solved in parts. It is a constant, so that the number of threads can't change a model.
	mostAtOnce = 4096
	// wholeRows is the size up to which a machine's kernel matrix is computed at once.
	wholeRows = 48
)

// samples are training rows, in order of class.
type samples struct {
	x      fit.Matrix
	rows   []int // of x
	y      []int
	starts []int // of each class, and the end of the last
}

func newSamples(x fit.Matrix, byClass [][]int) samples {
	s := samples{x: x, rows: slices.Concat(byClass...), starts: []int{0}}
	for class, rows := range byClass {
		s.y = append(s.y, slices.Repeat([]int{class}, len(rows))...)
		s.starts = append(s.starts, len(s.y))
	}
	return s
}

func (s samples) classes() int { return len(s.starts) - 1 }

// gram computes the kernel matrix of samples on demand. Its columns come in blocks: a class each for one-vs-one,
// and one for one-vs-rest. A row's values in its own block serve many machines, so they are kept for all.
type gram struct {
	samples
	similarity *infer.Similarity
	pairwise   bool
	diagonal   []float32
	blocks     []block
	shared     []atomic.Pointer[[]float32]
	room       atomic.Int64
}

type block struct {
	from, to int
	anchors  *infer.Anchors
}

func newGram(s samples, similarity *infer.Similarity, pairwise bool) *gram {
	n := len(s.rows)
	g := &gram{samples: s, similarity: similarity, pairwise: pairwise, diagonal: make([]float32, n), shared: make([]atomic.Pointer[[]float32], n)}
	bounds := []int{0, n}
	if pairwise {
		bounds = s.starts
	}
	if s.classes() > 2 {
		g.room.Store(sharedValues)
	}
	g.blocks = make([]block, len(bounds)-1)
	kernel.Parallel(len(g.blocks), func(b int) {
		from, to := bounds[b], bounds[b+1]
		g.blocks[b] = block{from, to, similarity.Anchors(to-from, s.x.Cols, func(dst []float32, i int) {
			g.lift(dst, from+i)
			g.diagonal[from+i] = similarity.Self(dst)
		})}
	})
	return g
}

func (g *gram) lift(dst []float32, sample int) { g.similarity.Lift(dst, g.x.Row(g.rows[sample])) }

// A machine tells class plus from class minus or, where that is rest, from all others.
type machine struct{ plus, minus int }

const rest = -1

func (g *gram) machines() []machine {
	var list []machine
	for plus := range g.classes() {
		if !g.pairwise {
			list = append(list, machine{plus, rest})
			continue
		}
		for minus := plus + 1; minus < g.classes(); minus++ {
			list = append(list, machine{plus, minus})
		}
	}
	return list
}

func (g *gram) blocksOf(dst []block, m machine) []block {
	if m.minus == rest {
		return append(dst, g.blocks[0])
	}
	return append(dst, g.blocks[m.plus], g.blocks[m.minus])
}

// share offers a row's values in its own block to other machines, while there is room.
func (g *gram) share(sample int, values []float32) {
	if g.room.Add(-int64(len(values))) >= 0 {
		kept := slices.Clone(values)
		g.shared[sample].Store(&kept)
	}
}
