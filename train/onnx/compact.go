package onnx

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"facerec/infer/network"
	"facerec/internal/kernel"
	"facerec/modelfmt"
)

const (
	// A layer with fewer weights than this is too small to be worth any error.
	fewWeights = 1 << 12
	// leastCosine is how closely a compact network must follow the exact one, on every sample.
	leastCosine = 0.9995
	// narrowedCosine is the same for dropping dead channels, which must change next to nothing.
	narrowedCosine = 0.99999
)

// Compact returns a compiled stage without dead channels, and with its weights in 8 bits, as far as accuracy allows.
//
// Small and depthwise layers stay exact. The smallest of the rest get 16 bits, until every output for
// every sample is within a cosine of 0.9995 of the exact network's. Samples are inputs for Runner.Run
// at the stage's own size. A compact stage allows integer arithmetic, whose error the same test covers;
// a network that passes in no form stays exact.
func Compact(stage *modelfmt.Stage, samples [][]float32) (*modelfmt.Stage, error) {
	exact, err := Answers(stage, samples)
	if err != nil {
		return nil, err
	}
	if narrow := narrowed(stage); narrow != nil {
		if answers, err := Answers(narrow, samples); err == nil && agree(exact, answers, narrowedCosine) {
			stage = narrow
		}
	}
	compact := *stage
	compact.Words = map[string]string{"arithmetic": "integer"}
	maps.Copy(compact.Words, stage.Words)
	compact.Parts = slices.Clone(stage.Parts)
	var rounded []int
	for i, part := range stage.Parts {
		weights := part.Tensors["weights"]
		if (part.Kind == "conv" && weights.Shape[3] > 1 || part.Kind == "dense") && weights.Len() >= fewWeights {
			compact.Parts[i].Tensors = maps.Clone(part.Tensors)
			compact.Parts[i].Tensors["weights"] = roundBalanced(weights)
			rounded = append(rounded, i)
		}
	}
	for limit := fewWeights; ; limit *= 4 {
		answers, err := Answers(&compact, samples)
		if err != nil {
			return nil, err
		}
		if agree(exact, answers, leastCosine) {
			return &compact, nil
		}
		if len(rounded) == 0 {
			return stage, nil
		}
		for n := len(rounded); len(rounded) == n; limit *= 2 {
			rounded = slices.DeleteFunc(rounded, func(i int) bool {
				weights := stage.Parts[i].Tensors["weights"]
				if weights.Len() <= limit {
					compact.Parts[i].Tensors["weights"] = modelfmt.NewTensor(modelfmt.Int16, weights.Floats(), weights.Shape...)
				}
				return weights.Len() <= limit
			})
		}
		limit = min(limit, maxElements) / 2
	}
}

// Answers runs a compiled stage on all threads, and returns every output for each sample.
func Answers(stage *modelfmt.Stage, samples [][]float32) ([][][]float32, error) {
	net, err := network.Load(stage)
	if err != nil {
		return nil, err
	}
	_, h, w := net.InputShape()
	answers, faults := make([][][]float32, len(samples)), make([]error, len(samples))
	kernel.Share(len(samples), func(indices iter.Seq[int]) {
		runner := net.NewRunner()
		for i := range indices {
			var outputs [][]float32
			outputs, faults[i] = runner.Run(samples[i], h, w)
			for _, output := range outputs {
				answers[i] = append(answers[i], slices.Clone(output))
			}
		}
	})
	return answers, cmp.Or(faults...)
}

func agree(exact, answers [][][]float32, cosine float64) bool {
	for sample := range exact {
		for i, a := range exact[sample] {
			b := answers[sample][i]
			close := float64(kernel.Dot(a, b)) >= cosine*math.Sqrt(float64(kernel.Dot(a, a))*float64(kernel.Dot(b, b)))
			if !close {
				return false
			}
		}
	}
	return true
}

// roundBalanced rounds each row to 8 bits so that its errors sum to nothing.
//
// A layer's inputs are mostly positive, so errors that lean one way would shift every output. The
// weights that lie nearest to halfway are rounded the other way, which costs almost nothing.
func roundBalanced(exact *modelfmt.Tensor) *modelfmt.Tensor {
	values := exact.Floats()
	rounded := modelfmt.NewTensor(modelfmt.Int8, values, exact.Shape...)
	n := exact.RowLen()
	errors, sorted := make([]float32, n), make([]float32, n)
	for r := range exact.Shape[0] {
		row, scale, lean := rounded.Elements()[r*n:(r+1)*n], rounded.Scale(r), 0.0
		if scale == 0 {
			continue
		}
		for i, q := range row {
			errors[i] = float32(int8(q)) - values[r*n+i]/scale
			lean += float64(errors[i])
		}
		direction, flips := math.Copysign(1, lean), min(n, int(math.Round(math.Abs(lean))))
		if flips == 0 {
			continue
		}
		kernel.Scale(errors, float32(direction))
		sorted = sorted[:0]
		for _, e := range errors {
			if e > 0.25 {
				sorted = append(sorted, e)
			}
		}
		slices.Sort(sorted)
		for i, q := range row {
			if flipped := int(int8(q)) - int(direction); len(sorted) > 0 && errors[i] >= sorted[max(0, len(sorted)-flips)] && max(flipped, -flipped) <= 127 {
				row[i] = byte(flipped)
			}
		}
	}
	return rounded
}
