package svm

import (
	"context"
	"slices"

	"facerec/infer"
	"facerec/internal/kernel"
)

// solveInParts is solve for a matrix that is too large for the cache, where steps that roam over all variables
// would compute most rows many times. It optimises one small working set after another (Joachims 1999), whose
// rows are computed together.
func (s *solver) solveInParts(ctx context.Context, steps int) int {
	const stepsEach = 4
	s.active = s.active[:0]
	for {
		if s.descend(s.diagonal, s.diagonal, 0); s.converged() || steps <= 0 || ctx.Err() != nil {
			return max(steps, 0)
		}
		if s.onRound != nil {
			s.onRound()
		}
		s.pickWorkingSet(max(1, s.mostAtOnce/16))
		allowed := stepsEach * len(s.active)
		steps -= max(1, allowed-s.solveActive(ctx, allowed))
	}
}

// pickWorkingSet takes the k variables that most want to rise, and the k that most want to fall. It keeps
// the latest free variables of the sets before, without which the sets would undo each other's work.
func (s *solver) pickWorkingSet(k int) {
	s.active = slices.DeleteFunc(s.active, func(i int) bool { return s.noRise[i] != s.noFall[i] })
	s.active = slices.Delete(s.active, 0, max(0, len(s.active)-4*k))
	kernel.Sized(&s.urges, len(s.gradient))
	take := func(limit float32) {
		for _, i := range s.active {
			s.urges[i] = limit
		}
		for _, i := range infer.Least(nil, s.urges, k) {
			if s.urges[i] < limit { // the others are in no violating pair
				s.active = append(s.active, i)
			}
		}
	}
	for i, g := range s.gradient {
		s.urges[i] = -(g + s.noRise[i])
	}
	take(-s.bottom)
	for i, g := range s.gradient {
		s.urges[i] = g + s.noFall[i]
	}
	take(s.top)
}
