package svm

import (
	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// stage stores each support vector once, however many machines use it.
func (s SVM) stage(g *gram, solutions []solution) modelfmt.Stage {
	supports := make([]bool, len(g.rows))
	for _, found := range solutions {
		for _, sample := range found.support {
			supports[sample] = true
		}
	}
	var rows []int
	place, counts := make([]int, len(g.rows)), make([]int, g.classes())
	for sample, used := range supports {
		if used {
			place[sample], rows = len(rows), append(rows, g.rows[sample])
			counts[g.y[sample]]++
		}
	}
	stage := modelfmt.Stage{
		Kind: "svm", Spec: s.String(),
		Numbers: map[string]float64{"classes": float64(g.classes()), "gamma": s.Gamma, "coef0": s.Coef0, "degree": float64(s.Degree)},
		Words:   map[string]string{"kernel": s.Kernel, "multi": "ovr"},
		Tensors: map[string]*modelfmt.Tensor{},
	}
	columns := g.classes()
	if g.pairwise {
		stage.Words["multi"], stage.Lists = "ovo", map[string][]int{"counts": counts}
		columns--
	}
	weights, bias := kernel.NewMatrix(len(rows), columns), make([]float32, len(solutions))
	var heaviest float32
	for m, found := range solutions {
		bias[m] = found.bias
		for k, sample := range found.support {
			column := found.plus
			if g.pairwise && g.y[sample] == found.plus {
				column = found.minus - 1 // a vector has no column for its own class
			}
			weight := found.weights[k]
			weights.Row(place[sample])[column] = weight
			heaviest = max(heaviest, max(weight, -weight)*g.diagonal[sample])
		}
	}
	vectors := g.x.Gather(rows)
	if origin := g.similarity.Origin; origin != nil {
		stage.Tensors["origin"] = modelfmt.NewTensor(modelfmt.Float32, origin)
		for i := range rows {
			kernel.Axpy(vectors.Row(i), -1, origin)
		}
	}
	// Rounding errors grow with the weights, and must stay far below the margin of 1.
	const heaviestRounded = 128
	for name, m := range map[string]kernel.Matrix{"vectors": vectors, "weights": weights} {
		kind := modelfmt.Float32
		if len(m.Data) > 1<<14 && m.Cols > 4 && heaviest <= heaviestRounded {
			kind = modelfmt.Int16
		}
		stage.Tensors[name] = modelfmt.NewTensor(kind, m.Data, m.Rows, m.Cols)
	}
	stage.Tensors["bias"] = modelfmt.NewTensor(modelfmt.Float32, bias)
	return stage
}
