package train

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// keptShare is above the promised 99%, as new samples stray further than those gathered with the training set.
const keptShare = 0.995

// keepKnown summarises each class by prototypes, and sets the threshold from the distances of samples
// that had no part in them.
func keepKnown(ctx context.Context, data fit.Data) *modelfmt.Known {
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
	limit := distanceLimit(slices.Concat(distances...))
	if limit == 0 {
		fit.Notef(ctx, "no class has two different samples, so only what lies further off than the classes lie apart is unknown")
		limit = widestGap(prototypes)
	}
	if limit > 0 {
		known.Scale, known.Scales, known.Threshold = limit, classLimits(distances, limit), 0.5
	}
	return known
}

// classLimits widens the common limit for each class that varies more than the rest. A small class would
// otherwise be the whole of the share that is lost.
func classLimits(distances [][]float64, common float64) []float64 {
	spreads := make([]float64, len(distances))
	var relative []float64
	for class, own := range distances {
		if spreads[class] = floats.Sum(own) / float64(max(1, len(own))); spreads[class] > 0 {
			relative = append(relative, floats.ScaleTo(make([]float64, len(own)), 1/spreads[class], own)...)
		}
	}
	reach := distanceLimit(relative)
	for class, spread := range spreads {
		spreads[class] = max(common, reach*spread)
	}
	return spreads
}

// widestGap is the largest distance from a class to its nearest neighbour, over some hundred classes.
func widestGap(prototypes []fit.Matrix) (widest float64) {
	scratch := make([]float32, prototypes[0].Cols)
	for class := 0; class < len(prototypes); class += 1 + len(prototypes)/100 {
		nearest := math.Inf(1)
		for other, p := range prototypes {
			if other != class {
				nearest = min(nearest, infer.NearestDistance(prototypes[class].Row(0), p, scratch))
			}
		}
		widest = max(widest, nearest)
	}
	return widest
}

// summarize returns prototypes of a class's shuffled samples, and the samples' distances to prototypes
// that they had no part in.
func summarize(x fit.Matrix, budget int) (prototypes fit.Matrix, distances []float64) {
	scratch, used := make([]float32, x.Cols), x.Rows/2
	if used > budget {
		prototypes = coverers(x.Slice(0, used), budget, scratch)
	} else {
		used = min(budget, x.Rows)
		prototypes = x.Slice(0, used)
		for i := 0; i < used && used > 1; i++ {
			distances = append(distances, min(infer.NearestDistance(x.Row(i), x.Slice(0, i), scratch), infer.NearestDistance(x.Row(i), x.Slice(i+1, used), scratch)))
		}
	}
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
