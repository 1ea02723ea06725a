package svm

import (
	"context"
	"iter"
	"runtime"
	"slices"

	"facerec/internal/kernel"
	"facerec/train/fit"
)

// worker trains one machine after another. Kernel values are the same to the bit whichever way they reach it,
// so neither the size of its cache nor the other workers can change a result.
type worker struct {
	solver
	*gram
	machine machine
	blocks  []block
	members []int // the sample behind each variable

	progress fit.Task
	ticked   int

	wanted, missing        []int
	urgency, lifted, fresh []float32
	targets                [][]float32 // where the wanted rows go
}

// ticks is the number of steps of progress that a task is worth.
const ticks = 100

// inParallel calls do for each of n tasks, with a worker that is the goroutine's own.
func (g *gram) inParallel(ctx context.Context, name string, n int, do func(w *worker, task int)) error {
	progress := fit.Start(ctx, name, n*ticks)
	defer progress.Done()
	workers := min(n, runtime.GOMAXPROCS(0))
	kernel.Share(n, func(tasks iter.Seq[int]) {
		w := &worker{gram: g, progress: progress}
		w.fetch, w.budget, w.mostAtOnce = w.fetchRows, privateValues/max(2, workers), mostAtOnce
		for task := range tasks {
			if ctx.Err() != nil {
				return
			}
			w.ticked = 0
			do(w, task)
			w.tickTo(ticks)
		}
	})
	return ctx.Err()
}

func (w *worker) tickTo(tick int) {
	if tick > w.ticked {
		w.progress.Add(tick - w.ticked)
		w.ticked = tick
	}
}

// load turns to another machine.
func (w *worker) load(m machine) {
	w.machine, w.blocks, w.members = m, w.blocksOf(w.blocks[:0], m), w.members[:0]
	for _, b := range w.blocks {
		for sample := b.from; sample < b.to; sample++ {
			w.members = append(w.members, sample)
		}
	}
	w.reset(len(w.members), w.budget)
	for i, sample := range w.members {
		w.solver.diagonal[i] = w.gram.diagonal[sample]
	}
}

func (w *worker) label(i int) float32 {
	if w.y[w.members[i]] == w.machine.plus {
		return 1
	}
	return -1
}

// restart sets β to zero, and keeps the cache.
func (w *worker) restart() {
	for i := range w.members {
		w.beta[i], w.gradient[i] = 0, w.label(i)
	}
}

// train solves at a cost no lower than the last since restart, going on from that solution. Samples that
// are held out, unless that is nil, get no weight: so their decision values can be read from the gradient.
func (w *worker) train(ctx context.Context, cost float64, heldOut []bool, stepsEach int) {
	for i, sample := range w.members {
		bound := cost * float64(w.label(i))
		if heldOut != nil && heldOut[sample] {
			bound = 0
		}
		w.lower[i], w.upper[i] = min(bound, 0), max(bound, 0)
		w.set(i, w.beta[i])
	}
	w.solve(ctx, stepsEach*max(len(w.members), 1000))
}

// fetchRows computes row i and, as a product of several rows costs little more, those likely to be needed next.
func (w *worker) fetchRows(i int) {
	w.choose(i)
	w.targets = w.targets[:0]
	kernel.Sized(&w.lifted, len(w.wanted)*(w.x.Cols+1))
	for _, row := range w.wanted {
		w.targets = append(w.targets, w.cache.add(row))
	}
	column := 0
	for _, b := range w.blocks {
		w.fill(column, b)
		column += b.to - b.from
	}
}

// fill sets the wanted rows' values in one block, which starts at column.
func (w *worker) fill(column int, b block) {
	lifted, width := kernel.View(len(w.wanted), w.x.Cols+1, w.lifted), b.to-b.from
	own := func(sample int) bool { return sample >= b.from && sample < b.to }
	w.missing = w.missing[:0]
	for k, i := range w.wanted {
		sample := w.members[i]
		if kept := w.shared[sample].Load(); kept != nil && own(sample) {
			copy(w.targets[k][column:], *kept)
			continue
		}
		w.lift(lifted.Row(len(w.missing)), sample)
		w.missing = append(w.missing, k)
	}
	if len(w.missing) == 0 || width == 0 {
		return
	}
	fresh := kernel.View(len(w.missing), width, kernel.Sized(&w.fresh, len(w.missing)*width))
	b.anchors.Compare(fresh, lifted.Slice(0, len(w.missing)))
	for at, k := range w.missing {
		copy(w.targets[k][column:], fresh.Row(at))
		if sample := w.members[w.wanted[k]]; own(sample) {
			w.share(sample, fresh.Row(at))
		}
	}
}

// choose lists row i, then the uncached rows whose variables violate the optimality conditions most.
func (w *worker) choose(i int) {
	const narrow, tile = 24, 6
	batch := tile * min(4, 1+len(w.members)/2500) // the larger the machine, the further its samples are from the processor
	w.wanted, w.urgency = append(w.wanted[:0], i), append(w.urgency[:0], 0)
	if len(w.members) <= wholeRows {
		for j := range w.members {
			if j != i {
				w.wanted = append(w.wanted, j)
			}
		}
		return
	}
	if len(w.moved) > 0 { // no guess is needed
		for _, j := range w.moved[1:] {
			if len(w.wanted) < batch && !w.cache.has(j) {
				w.wanted = append(w.wanted, j)
			}
		}
		return
	}
	if w.x.Cols <= narrow && batch == tile {
		return // choosing would cost more than computing
	}
	middle, least := (w.top+w.bottom)/2, float32(0)
	candidates := len(w.members)
	if w.isShrunk {
		candidates = len(w.active)
	}
	for j := range candidates {
		if w.isShrunk {
			if w.shrunk.cache.has(j) {
				continue
			}
			j = w.active[j]
		}
		g := w.gradient[j]
		rise, fall := g+w.noRise[j]-middle, middle-g-w.noFall[j]
		if !(rise > least || fall > least) || j == i || w.cache.has(j) {
			continue
		}
		urgency, at := max(rise, fall), len(w.wanted)
		for at > 1 && w.urgency[at-1] < urgency {
			at--
		}
		w.wanted, w.urgency = slices.Insert(w.wanted, at, j), slices.Insert(w.urgency, at, urgency)
		if len(w.wanted) > batch {
			w.wanted, w.urgency, least = w.wanted[:batch], w.urgency[:batch], w.urgency[batch-1]
		}
	}
}
