package neural

import (
	"context"
	"math/rand/v2"

	"facerec/internal/kernel"
	"facerec/train/fit"
)

const (
	kMeansRounds = 10
	// rowsPerCentre bounds the rows that k-means looks at. More would hardly move the centres.
	rowsPerCentre = 32
)

// kMeans returns k centres for the rows of x, or the rows themselves where there are no more than k.
// It reports kMeansRounds steps to the task.
func kMeans(ctx context.Context, x matrix, k int, random *rand.Rand, task fit.Task) (matrix, error) {
	order := random.Perm(x.Rows)
	centres := x.Gather(order[:min(k, x.Rows)])
	if x.Rows/rowsPerCentre > k {
		x = x.Gather(order[:k*rowsPerCentre])
	}
	nearest := make([]int, x.Rows)
	moving := x.Rows > k
	for range kMeansRounds {
		if err := ctx.Err(); err != nil {
			return matrix{}, err
		}
		if moving {
			moving = lloydStep(centres, x, nearest)
		}
		task.Add(1)
	}
	return centres, nil
}

// lloydStep moves each centre to the mean of the rows nearest to it, and reports whether a row changed
// its centre. A centre without rows stays where it is.
func lloydStep(centres, x matrix, nearest []int) (changed bool) {
	sums, counts := kernel.NewMatrix(centres.Rows, x.Cols), make([]int, centres.Rows)
	eachDistances(x, centres, func(row int, distances []float32) {
		centre := argMin(distances)
		changed, nearest[row] = changed || centre != nearest[row], centre
		kernel.Axpy(sums.Row(centre), 1, x.Row(row))
		counts[centre]++
	})
	for centre, count := range counts {
		if count > 0 {
			kernel.Scale(sums.Row(centre), 1/float32(count))
			copy(centres.Row(centre), sums.Row(centre))
		}
	}
	return changed
}
