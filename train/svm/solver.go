package svm

import (
	"context"
	"math"

	"facerec/internal/kernel"
)

// tolerance is how far the optimality conditions may be violated at the end, as in libsvm.
const tolerance = 1e-3

// solver is sequential minimal optimisation with second-order selection (Fan, Chen and Lin 2005) and shrinking.
// In terms of βᵢ = yᵢαᵢ, it maximises y·β - βᵀKβ/2 subject to Σβ = 0 and lower ≤ β ≤ upper.
type solver struct {
	beta, lower, upper []float64
	gradient           []float32 // y - Kβ
	diagonal           []float32
	noRise, noFall     []float32 // masks for kernel.Descend

	cache  rowCache
	budget int
	// fetch adds row i of K to the cache, and maybe others.
	fetch func(i int)
	// onRound, unless nil, is called after every thousand steps or so.
	onRound func()
	// top and bottom are the extreme gradients of the variables that can rise and fall.
	top, bottom float32

	// A shrunk problem is a solver of its own, over a compact copy of the active variables.
	active []int
	shrunk *solver
	// isShrunk is true while that is being solved.
	isShrunk bool
	// moved are the variables that it changed, and whose rows the whole gradient still needs.
	moved []int
	// mostAtOnce, unless 0, is the size beyond which a problem is solved in parts.
	mostAtOnce int
	urges      []float32
}

func (s *solver) reset(n, budget int) {
	for _, buffer := range [...]*[]float64{&s.beta, &s.lower, &s.upper} {
		kernel.Sized(buffer, n)
	}
	for _, buffer := range [...]*[]float32{&s.gradient, &s.diagonal, &s.noRise, &s.noFall} {
		kernel.Sized(buffer, n)
	}
	s.budget = budget
	s.cache.reset(n, budget)
}

func (s *solver) row(i int) []float32 {
	if !s.cache.has(i) {
		s.fetch(i)
	}
	return s.cache.get(i)
}

// set moves a variable, and leaves the gradient to the caller.
func (s *solver) set(i int, beta float64) {
	s.beta[i], s.noRise[i], s.noFall[i] = beta, 0, 0
	if beta >= s.upper[i] {
		s.noRise[i] = float32(math.Inf(-1))
	}
	if beta <= s.lower[i] {
		s.noFall[i] = float32(math.Inf(1))
	}
}

// descend updates the gradient after a step, and returns the variable that most wants to rise.
func (s *solver) descend(a, b []float32, step float32) int {
	i, bottom := kernel.Descend(s.gradient, a, b, s.noRise, s.noFall, step)
	s.top, s.bottom = s.gradient[i]+s.noRise[i], bottom
	return i
}

func (s *solver) converged() bool { return !(s.top-s.bottom >= tolerance) }

// solve goes on from the present β for at most so many steps, and returns how many are left.
func (s *solver) solve(ctx context.Context, steps int) int {
	const smallest, patience = 64, 10
	n := len(s.beta)
	if n > s.mostAtOnce && s.mostAtOnce > 0 {
		return s.solveInParts(ctx, steps)
	}
	interval := min(max(n/4, smallest), 1000)
	for {
		i := s.descend(s.diagonal, s.diagonal, 0)
		for k := 0; k < interval && steps > 0 && !s.converged(); k++ {
			i = s.step(i)
			steps--
		}
		if s.converged() || steps == 0 || ctx.Err() != nil {
			return steps
		}
		if s.onRound != nil {
			s.onRound()
		}
		if n > smallest && s.findActive() <= n/2 {
			// The shrunk problem may lack variables that matter, so it doesn't get all the time.
			allowed := min(steps, patience*n)
			steps -= allowed - s.solveActive(ctx, allowed)
		}
	}
}

// settled guesses the share of the work that is done, from the mean violation of the optimality conditions,
// which starts at 1.
func (s *solver) settled() float64 {
	middle, sum := (s.top+s.bottom)/2, 0.0
	for i, g := range s.gradient {
		sum += float64(max(0, g+s.noRise[i]-middle, middle-g-s.noFall[i]))
	}
	return 1 - math.Sqrt(min(1, sum/float64(len(s.gradient))))
}

// step moves weight to variable i from its best partner, and returns the next i.
func (s *solver) step(i int) int {
	rowI := s.row(i)
	j := kernel.Partner(s.gradient, s.noFall, s.diagonal, rowI, s.top, s.diagonal[i])
	rowJ := s.row(j)
	curvature := max(s.diagonal[i]+s.diagonal[j]-2*rowI[j], kernel.MinCurvature)
	roomI, roomJ := s.upper[i]-s.beta[i], s.beta[j]-s.lower[j]
	step := min(float64(s.gradient[i]-s.gradient[j])/float64(curvature), roomI, roomJ)
	betaI, betaJ := s.beta[i]+step, s.beta[j]-step
	if step == roomI {
		betaI = s.upper[i]
	}
	if step == roomJ {
		betaJ = s.lower[j]
	}
	s.set(i, betaI)
	s.set(j, betaJ)
	return s.descend(rowI, rowJ, float32(step))
}

// findActive lists the variables that are part of some violating pair, or close to it, and counts them.
func (s *solver) findActive() int {
	s.active = s.active[:0]
	for i, g := range s.gradient {
		if g+s.noRise[i] >= s.bottom || g+s.noFall[i] <= s.top {
			s.active = append(s.active, i)
		}
	}
	return len(s.active)
}

// solveActive optimises the active variables alone, then brings the whole gradient up to date.
func (s *solver) solveActive(ctx context.Context, steps int) int {
	if s.shrunk == nil {
		s.shrunk = new(solver)
		s.shrunk.fetch = func(k int) {
			full, part := s.row(s.active[k]), s.shrunk.cache.add(k)
			for at, i := range s.active {
				part[at] = full[i]
			}
		}
	}
	sub := s.shrunk
	sub.reset(len(s.active), s.budget/4)
	for k, i := range s.active {
		sub.lower[k], sub.upper[k], sub.gradient[k], sub.diagonal[k] = s.lower[i], s.upper[i], s.gradient[i], s.diagonal[i]
		sub.set(k, s.beta[i])
	}
	s.isShrunk = true
	defer func() { s.isShrunk = false }()
	steps = sub.solve(ctx, steps)
	for k, i := range s.active {
		if sub.beta[k] != s.beta[i] {
			s.moved = append(s.moved, i)
		}
	}
	for k, i := range s.active {
		if change := sub.beta[k] - s.beta[i]; change != 0 {
			kernel.Axpy(s.gradient, float32(-change), s.row(i))
			s.set(i, sub.beta[k])
			s.moved = s.moved[1:]
		}
	}
	for k, i := range s.active {
		s.gradient[i] = sub.gradient[k] // rounding must not reopen what the shrunk problem closed
	}
	return steps
}

// bias is the mean gradient of the free variables or, without any, the middle of the range that is left.
func (s *solver) bias() float32 {
	var sum, count float64
	for i, g := range s.gradient {
		if s.noRise[i] == s.noFall[i] {
			sum, count = sum+float64(g), count+1
		}
	}
	switch {
	case count > 0:
		return float32(sum / count)
	case math.IsInf(float64(s.top), 0) && math.IsInf(float64(s.bottom), 0):
		return 0
	case math.IsInf(float64(s.top), 0):
		return s.bottom
	case math.IsInf(float64(s.bottom), 0):
		return s.top
	}
	return (s.top + s.bottom) / 2
}
