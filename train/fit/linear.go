package fit

import (
	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// Linear describes the stage act(Weights·(x - Mean) + Bias).
type Linear struct {
	// Weights has a row for each output.
	Weights Matrix
	// Mean and Bias may be nil.
	Mean, Bias []float32
	// Activation is "", "relu", "sigmoid" or "tanh".
	Activation string
}

// Stage stores the weights in the smallest type that costs no accuracy. Rounding errors average out
// over a row, so the longer the rows are, the fewer bits they need.
func (l Linear) Stage() modelfmt.Stage {
	outputs, inputs := l.Weights.Rows, l.Weights.Cols
	stage := modelfmt.Stage{Kind: "linear"}
	kind, stored := modelfmt.Float32, inputs
	switch {
	case inputs >= 4096 && outputs*inputs > 1<<16:
		kind, stored = modelfmt.Int8, (inputs+15)/16*16
		stage.Numbers = map[string]float64{"inputs": float64(inputs)}
	case outputs*inputs > 1<<17:
		kind = modelfmt.Int16
	}
	dense := kernel.NewMatrix(outputs, stored)
	for i := range outputs {
		copy(dense.Row(i), l.Weights.Row(i))
	}
	weights := modelfmt.NewTensor(kind, dense.Data, outputs, stored)
	stage.Tensors = map[string]*modelfmt.Tensor{"weights": weights}
	if l.Activation != "" {
		stage.Words = map[string]string{"activation": l.Activation}
	}
	if l.Mean == nil && l.Bias == nil {
		return stage
	}
	bias, rounded := make([]float32, outputs), make([]float32, stored)
	copy(bias, l.Bias)
	for i := range bias {
		weights.RowTo(rounded, i)
		sum := float64(bias[i])
		for j, mean := range l.Mean {
			sum -= float64(rounded[j]) * float64(mean)
		}
		bias[i] = float32(sum)
	}
	stage.Tensors["bias"] = modelfmt.NewTensor(modelfmt.Float32, bias)
	return stage
}

// Standardize returns the stage (x - mean)·scale.
func Standardize(mean, scale []float32) modelfmt.Stage {
	return modelfmt.Stage{Kind: "standardize", Tensors: map[string]*modelfmt.Tensor{
		"mean": modelfmt.NewTensor(modelfmt.Float32, mean), "scale": modelfmt.NewTensor(modelfmt.Float32, scale),
	}}
}

// Mean returns the mean of the rows.
func Mean(x Matrix) []float32 {
	sums := make([]float64, x.Cols)
	for i := range x.Rows {
		for j, v := range x.Row(i) {
			sums[j] += float64(v)
		}
	}
	mean := make([]float32, x.Cols)
	for j, sum := range sums {
		mean[j] = float32(sum / float64(x.Rows))
	}
	return mean
}

// Centered returns a copy of x with mean taken from each row.
func Centered(x Matrix, mean []float32) Matrix {
	centered := kernel.NewMatrix(x.Rows, x.Cols)
	for i := range x.Rows {
		copy(centered.Row(i), x.Row(i))
		kernel.Axpy(centered.Row(i), -1, mean)
	}
	return centered
}
