package infer

import (
	"math"
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// known measures how much a sample resembles the training samples of a class.
type known struct {
	*modelfmt.Known
	aside      *Chain
	prototypes func() kernel.Matrix
}

func newKnown(spec *modelfmt.Known, aside *Chain) *known {
	return &known{spec, aside, sync.OnceValue(func() kernel.Matrix {
		return kernel.View(spec.Prototypes.Shape[0], spec.Prototypes.RowLen(), spec.Prototypes.Floats())
	})}
}

func (k *known) score(x []float32, class int, scratch []float32) float32 {
	all := k.prototypes()
	end := all.Rows
	if class+1 < len(k.Starts) {
		end = k.Starts[class+1]
	}
	prototypes := all.Slice(k.Starts[class], end)
	if k.Metric == "cosine" {
		return nearestCosine(x, prototypes)
	}
	scale := k.Scale
	if len(k.Scales) > 0 {
		scale = k.Scales[class]
	}
	return float32(1 / (1 + NearestDistance(x, prototypes, scratch)/scale))
}

// nearestCosine expects prototypes of unit length.
func nearestCosine(x []float32, prototypes kernel.Matrix) float32 {
	best := float32(math.Inf(-1))
	for i := range prototypes.Rows {
		best = max(best, kernel.Dot(x, prototypes.Row(i)))
	}
	return min(1, best/max(1e-30, float32(math.Sqrt(float64(kernel.Dot(x, x))))))
}

// NearestDistance is the Euclidean distance from x to the nearest prototype. Scratch is as long as x.
func NearestDistance(x []float32, prototypes kernel.Matrix, scratch []float32) float64 {
	best := float32(math.Inf(1))
	for i := range prototypes.Rows {
		copy(scratch, x)
		kernel.Axpy(scratch, -1, prototypes.Row(i))
		best = min(best, kernel.Dot(scratch, scratch))
	}
	return math.Sqrt(float64(best))
}
