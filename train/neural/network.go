package neural

import (
	"context"
	"math"
	"math/rand/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// network is a stack of layers that back-propagation trains.
type network []layer

// maxWeights bounds a network, whose training takes about twelve bytes a weight.
const maxWeights = 1 << 27

// checkSize refuses layers of these widths, the input's first, where they would not fit in memory.
func checkSize(inputs int, widths ...int) error {
	var count int64
	for _, width := range widths {
		count, inputs = count+int64(inputs)*int64(width), width
	}
	if count > maxWeights {
		return hint.Errorf("use fewer units, or put a step such as pca:256 before it", "the network would have %d weights, and the limit is %d", count, maxWeights)
	}
	return nil
}

func (n network) forward(x matrix) matrix {
	for _, l := range n {
		x = l.forward(x)
	}
	return x
}

func (n network) backward(pull matrix, s step) {
	for i := len(n) - 1; i >= 0; i-- {
		pull = n[i].backward(pull, s, i > 0)
	}
}

func (n network) shrink(factor float32) {
	for _, l := range n {
		l.shrink(factor)
	}
}

func (n network) stages() []modelfmt.Stage {
	stages := make([]modelfmt.Stage, len(n))
	for i, l := range n {
		stages[i] = l.stage()
	}
	return stages
}

// An objective returns the loss of a network's output for a row, and writes minus its gradient to pull.
type objective func(pull, output []float32, row int) float64

// crossEntropy is the loss of a softmax over the outputs, against targets that spread a share, smooth,
// over all classes. Without it, learning stops once the few rows at hand are told apart in any way.
func crossEntropy(y []int, smooth float32) objective {
	return func(pull, output []float32, row int) float64 {
		copy(pull, output)
		infer.Softmax(pull)
		top := infer.ArgMax(output)
		floor, expected := smooth/float32(len(pull)), (1-smooth)*output[y[row]]
		logSum := float64(output[top]) - math.Log(float64(pull[top]))
		for i, p := range pull {
			pull[i], expected = floor-p, expected+floor*output[i]
		}
		pull[y[row]] += 1 - smooth
		return logSum - float64(expected)
	}
}

// eachAgainstRest sums the logistic losses of outputs that each tell one class from all others.
func eachAgainstRest(y []int) objective {
	return func(pull, output []float32, row int) (loss float64) {
		copy(pull, output)
		kernel.Activate(pull, kernel.Sigmoid)
		// log(1 + eᶻ) = max(z, 0) - log(max(p, 1-p)), and one logarithm serves many classes.
		likelihood := 1.0
		for i, p := range pull {
			loss += float64(max(output[i], 0))
			if likelihood *= float64(max(p, 1-p)); likelihood < 1e-200 {
				loss, likelihood = loss-math.Log(likelihood), 1
			}
		}
		kernel.Scale(pull, -1)
		pull[y[row]]++
		return loss - math.Log(likelihood) - float64(output[y[row]])
	}
}

// squaredError is half the squared distance from the target, times a weight.
func squaredError(targets matrix, weight float32) objective {
	return func(pull, output []float32, row int) float64 {
		copy(pull, targets.Row(row))
		kernel.Axpy(pull, -1, output)
		loss := weight * kernel.Dot(pull, pull) / 2
		kernel.Scale(pull, weight)
		return float64(loss)
	}
}

// backpropagation teaches a network to meet an objective on the rows of x.
type backpropagation struct {
	network
	x    matrix
	goal objective
	// noise is the deviation of what is added to each input, which keeps few rows from being learnt by heart.
	noise       float32
	normals     []float32
	random      *rand.Rand
	batch, pull buffer
}

// sampleRows is the number of rows from which a layer's centre and pace are estimated.
const sampleRows = 256

func sampleOf(x matrix, random *rand.Rand) matrix {
	return x.Gather(random.Perm(x.Rows)[:min(x.Rows, sampleRows)])
}

func (n network) train(ctx context.Context, x matrix, goal objective, noise float64, l lesson, random *rand.Rand) error {
	sample := sampleOf(x, random)
	for _, layer := range n {
		layer.adapt(sample)
		sample = layer.forward(sample)
	}
	b := &backpropagation{network: n, x: x, goal: goal, noise: float32(noise), random: random}
	if noise > 0 {
		// Drawing each value afresh would cost more than a small network's products.
		b.normals = make([]float32, x.Cols+1<<16)
		for i := range b.normals {
			b.normals[i] = float32(random.NormFloat64())
		}
	}
	l.rows, l.rateSetting = x.Rows, "rate"
	return l.teach(ctx, b, random)
}

func (b *backpropagation) learn(rows []int, s step) (loss float64) {
	batch := b.batch.matrix(len(rows), b.x.Cols)
	gather(batch, b.x, rows)
	for i := 0; i < batch.Rows && b.noise > 0; i++ {
		kernel.Axpy(batch.Row(i), b.noise, b.normals[b.random.IntN(len(b.normals)-b.x.Cols):][:b.x.Cols])
	}
	output := b.forward(batch)
	pull := b.pull.matrix(output.Rows, output.Cols)
	for i, row := range rows {
		loss += b.goal(pull.Row(i), output.Row(i), row)
	}
	b.backward(pull, s)
	return loss
}
