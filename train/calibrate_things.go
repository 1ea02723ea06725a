package train

import (
	"math"
	"slices"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// keptShare is above the promised 99%, as new samples stray further than those gathered with the training set.
const keptShare = 0.995

// keepKnown summarises each class by prototypes, and sets the threshold from the distances of samples
// that had no part in them.
func keepKnown(data fit.Data) *modelfmt.Known {
	budget := max(1, min(12, 1<<19/(data.X.Cols*data.Classes)))
	classes := fit.ByClass(data.Y, data.Classes)
	prototypes, distances := make([]fit.Matrix, len(classes)), make([][]float64, len(classes))
	kernel.Parallel(len(classes), func(class int) {
		rows := fit.Pick(classes[class], data.Rand(uint64(class)).Perm(len(classes[class])))
		prototypes[class], distances[class] = summarize(data.X.Gather(rows[:min(len(rows), 512)]), budget)
	})
	known := &modelfmt.Known{Metric: "distance", Scale: 1}
	var values []float32
	for _, p := range prototypes {
		known.Starts = append(known.Starts, len(values)/p.Cols)
		values = append(values, p.Data[:p.Rows*p.Cols]...)
	}
	kind := modelfmt.Float32
	if len(values) > 1<<16 {
		kind = modelfmt.Int16
	}
	known.Prototypes = modelfmt.NewTensor(kind, values, len(values)/data.X.Cols, data.X.Cols)
	if limit := distanceLimit(slices.Concat(distances...)); limit > 0 {
		known.Scale, known.Threshold = limit, 0.5
	}
	return known
}

// summarize returns prototypes of a class's shuffled samples, and the distances of other samples to them.
func summarize(x fit.Matrix, budget int) (prototypes fit.Matrix, distances []float64) {
	scratch := make([]float32, x.Cols)
	if x.Rows <= budget {
		for i := 0; i < x.Rows && x.Rows > 1; i++ {
			distances = append(distances, min(infer.NearestDistance(x.Row(i), x.Slice(0, i), scratch), infer.NearestDistance(x.Row(i), x.Slice(i+1, x.Rows), scratch)))
		}
		return x, distances
	}
	used := max(budget, x.Rows/2)
	prototypes = coverers(x.Slice(0, used), budget, scratch)
	for i := used; i < x.Rows; i++ {
		distances = append(distances, infer.NearestDistance(x.Row(i), prototypes, scratch))
	}
	return prototypes, distances
}

// coverers picks k samples, each the farthest from those before it, and moves each to the mean of the
// samples nearest to it. Rare kinds of a class get a prototype this way, which a threshold needs most.
func coverers(x fit.Matrix, k int, scratch []float32) fit.Matrix {
	nearest, distance := make([]int, x.Rows), slices.Repeat([]float64{math.Inf(1)}, x.Rows)
	for seed, next := 0, 0; seed < k; seed++ {
		for i := range x.Rows {
			if d := infer.NearestDistance(x.Row(i), x.Slice(next, next+1), scratch); d < distance[i] {
				nearest[i], distance[i] = seed, d
			}
		}
		next = slices.Index(distance, slices.Max(distance))
	}
	var means []float32
	for _, members := range fit.ByClass(nearest, k) {
		if len(members) > 0 {
			means = append(means, fit.Mean(x.Gather(members))...)
		}
	}
	return kernel.View(len(means)/x.Cols, x.Cols, means)
}

// distanceLimit is the distance that a new sample stays within at keptShare. Where there are too few
// samples to show that, it extends their range. It is 0 where nothing is known.
func distanceLimit(distances []float64) float64 {
	n := len(distances)
	if n == 0 {
		return 0
	}
	slices.Sort(distances)
	if rank := int(math.Ceil(keptShare * float64(n+1))); rank <= n && distances[rank-1] > 0 {
		return distances[rank-1]
	}
	return distances[n-1] * (1 + 2/math.Sqrt(float64(n)))
}
