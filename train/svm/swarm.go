package svm

import (
	"context"
	"math"
	"math/rand/v2"

	"facerec/train/fit"
)

// position is a point of the search: the logarithms of C and of gamma, relative to where it starts.
type position [2]float64

type particle struct {
	at, velocity, best position
	loss               float64
}

// swarm is particle swarm optimisation (Kennedy and Eberhart 1995), with Clerc's constriction coefficients.
// One particle starts where the grid search does.
func (p searchSpace) swarm(ctx context.Context, random *rand.Rand) (SVM, error) {
	const particles, rounds, inertia, pull = 8, 6, 0.7298, 1.4962
	var reach position
	if len(p.costs) > 1 {
		reach[0] = math.Log(100)
	}
	if p.freeGamma {
		reach[1] = math.Log(16)
	}
	task := fit.Start(ctx, "particle swarm", particles*rounds)
	defer task.Done()
	flock := make([]particle, particles)
	for i := range flock {
		flock[i].loss = math.Inf(1)
		for axis := 0; axis < len(reach) && i > 0; axis++ {
			flock[i].at[axis] = reach[axis] * (2*random.Float64() - 1)
		}
	}
	leader, leaderAt := trial{loss: math.Inf(1)}, position{}
	for range rounds {
		for i := range flock {
			bird := &flock[i]
			tried, err := p.best(ctx, moved(p.start.Gamma, bird.at[1]), []float64{moved(p.start.C, bird.at[0])})
			if err != nil {
				return SVM{}, err
			}
			if tried.loss < bird.loss {
				bird.best, bird.loss = bird.at, tried.loss
			}
			if tried.loss < leader.loss {
				leader, leaderAt = tried, bird.at
			}
			task.Add(1)
		}
		for i := range flock {
			bird := &flock[i]
			for axis, at := range bird.at {
				bird.velocity[axis] = inertia*bird.velocity[axis] +
					pull*(random.Float64()*(bird.best[axis]-at)+random.Float64()*(leaderAt[axis]-at))
				bird.at[axis] = max(-reach[axis], min(reach[axis], at+bird.velocity[axis]))
			}
		}
	}
	return leader.SVM, nil
}

// moved leaves a setting that the user fixed exactly as it is.
func moved(setting, logFactor float64) float64 {
	if logFactor == 0 {
		return setting
	}
	return rounded(setting * math.Exp(logFactor))
}
