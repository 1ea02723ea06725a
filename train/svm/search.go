package svm

import (
	"context"
	"math"
	"slices"
	"sync"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/train/fit"
)

// validation measures settings by cross-validation on the training data.
type validation struct {
	samples
	origin []float32
	// heldOut has, for each fold, whether each sample is in it.
	heldOut [][]bool
	tested  int
}

// newValidation bounds the work on large data: it samples the large classes, and runs only as many
// of the five folds as it takes to test some thousands of rows.
func newValidation(data fit.Data, origin []float32) *validation {
	const folds, enoughTested = 5, 5000
	random, byClass := data.Rand(streamFolds), crowd(data.X, fit.ByClass(data.Y, data.Classes))
	largest := 0
	for _, rows := range byClass {
		largest = max(largest, len(rows))
	}
	share := float64(max(1000, 6000/data.Classes)) / float64(largest)
	for class, rows := range byClass {
		if keep := max(50, int(share*float64(len(rows)))); keep < len(rows) {
			byClass[class] = fit.Pick(rows, random.Perm(len(rows))[:keep])
		}
	}
	v := &validation{samples: newSamples(data.X, byClass), origin: origin}
	for _, split := range fit.Folds(v.y, len(byClass), folds, random) {
		if len(split.Test) == 0 || v.tested >= enoughTested {
			continue
		}
		heldOut := make([]bool, len(v.y))
		for _, sample := range split.Test {
			heldOut[sample] = true
		}
		v.heldOut, v.tested = append(v.heldOut, heldOut), v.tested+len(split.Test)
	}
	return v
}

// mostSearched bounds the classes of a search, whose machines grow with their square.
const mostSearched = 128

// crowd keeps the classes nearest to the mean sample, which are as hard to tell apart as any.
func crowd(x fit.Matrix, byClass [][]int) [][]int {
	if len(byClass) <= mostSearched {
		return byClass
	}
	centre, scratch := kernel.View(1, x.Cols, fit.Mean(x)), make([]float32, x.Cols)
	distances := slices.Repeat([]float32{math.MaxFloat32}, len(byClass))
	for class, rows := range byClass {
		if len(rows) > 1 { // A class of one is never tested.
			distances[class] = float32(infer.NearestDistance(fit.Mean(x.Gather(rows)), centre, scratch))
		}
	}
	return fit.Pick(byClass, infer.Least(nil, distances, mostSearched))
}

// losses returns, for each of the ascending costs, a smooth count of the held-out samples that s gets wrong.
// All folds and costs of a machine use one kernel cache.
func (v *validation) losses(ctx context.Context, s SVM, costs []float64) ([]float64, error) {
	const stepsEach, softness = 30, 0.1
	g := s.gram(v.samples, v.origin)
	machines, n := g.machines(), len(v.y)
	parts := 1
	if len(machines) < 3 {
		parts = len(v.heldOut) // too few machines to fill the threads
	}
	// A sample's margin is own - rival: its worst contest, or half its lead over the best other class.
	own, rival := make([]float32, len(costs)*n), slices.Repeat([]float32{-math.MaxFloat32}, len(costs)*n)
	var lock sync.Mutex
	record := func(w *worker, heldOut []bool, own, rival []float32) {
		bias := w.bias()
		lock.Lock()
		defer lock.Unlock()
		for i, sample := range w.members {
			if !heldOut[sample] {
				continue
			}
			switch label, decision := w.label(i), w.label(i)-w.gradient[i]+bias; {
			case g.pairwise:
				rival[sample] = max(rival[sample], -label*decision)
			case label > 0:
				own[sample] = decision / 2
			default:
				rival[sample] = max(rival[sample], decision/2)
			}
		}
	}
	err := g.inParallel(ctx, "cross-validation", len(machines)*parts, func(w *worker, task int) {
		w.load(machines[task/parts])
		for fold := task % parts; fold < len(v.heldOut); fold += parts {
			w.restart()
			for c, cost := range costs {
				w.train(ctx, cost, v.heldOut[fold], stepsEach)
				record(w, v.heldOut[fold], own[c*n:], rival[c*n:])
			}
		}
	})
	losses := make([]float64, len(costs))
	for i := range own {
		loss := 1 / (1 + math.Exp(float64(own[i]-rival[i])/softness)) // 0 for a sample that no fold tests
		if math.IsNaN(loss) {
			loss = 1
		}
		losses[i/n] += loss
	}
	return losses, err
}

// tuned fills in C and gamma.
func (s SVM) tuned(ctx context.Context, data fit.Data, origin []float32, spread float64) (SVM, error) {
	freeC, freeGamma := s.C == 0, s.Gamma == 0 && s.hasGamma()
	if freeGamma {
		s.Gamma = rounded(1 / spread)
	}
	if !freeC && (s.Search == "" || !freeGamma) {
		return s, nil
	}
	space := searchSpace{validation: newValidation(data, origin), start: s, costs: []float64{s.C}, freeGamma: freeGamma}
	if freeC {
		space.costs = []float64{0.3, 1, 3, 10, 30, 100}
		for i := 0; i < len(space.costs) && !s.hasGamma(); i++ {
			space.costs[i] = rounded(space.costs[i] / spread) // these kernels grow with the data's scale
		}
		space.start.C = space.costs[3]
	}
	switch {
	case space.tested == 0:
		return space.start, nil
	case s.Search == Swarm:
		return space.swarm(ctx, data.Rand(streamSwarm))
	}
	return space.climb(ctx)
}

// searchSpace is what a search may try.
type searchSpace struct {
	*validation
	start     SVM
	costs     []float64
	freeGamma bool
}

// trial is settings with their loss.
type trial struct {
	SVM
	loss float64
}

// best returns the best of the costs at one gamma.
func (p searchSpace) best(ctx context.Context, gamma float64, costs []float64) (trial, error) {
	s := p.start
	s.Gamma = gamma
	losses, err := p.losses(ctx, s, costs)
	least := slices.Min(losses)
	s.C = costs[slices.Index(losses, least)]
	return trial{s, least}, err
}

// climb tries every cost at the data's own gamma, then doubles or halves gamma while that clearly helps,
// trying only the costs next to the best.
func (p searchSpace) climb(ctx context.Context) (SVM, error) {
	const mostMoves = 6
	best, err := p.best(ctx, p.start.Gamma, p.costs)
	if err != nil || !p.freeGamma || p.start.Kernel != infer.RBF && p.start.Kernel != infer.ArcCos {
		return best.SVM, err
	}
	for _, factor := range []float64{2, 0.5} {
		for range mostMoves {
			if best.loss < 1 {
				break
			}
			at := slices.Index(p.costs, best.C)
			next, err := p.best(ctx, rounded(best.Gamma*factor), p.costs[max(at-1, 0):min(at+2, len(p.costs))])
			if err != nil {
				return SVM{}, err
			}
			if next.loss > 0.995*best.loss-0.5 {
				break
			}
			best = next
		}
		if best.Gamma != p.start.Gamma {
			break
		}
	}
	return best.SVM, nil
}
