package neural

import (
	"math"
	"math/rand/v2"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// A layer is a part of a network in training. The matrices that it returns last until its next batch.
type layer interface {
	// adapt prepares the layer for inputs like the sample.
	adapt(sample matrix)
	forward(x matrix) matrix
	// backward takes, and overwrites, the direction in which the last outputs should move.
	// It moves the weights, and returns the direction for the inputs if asked to.
	backward(pull matrix, s step, passOn bool) matrix
	// shrink multiplies the weights by a factor.
	shrink(factor float32)
	stage() modelfmt.Stage
}

// dense computes act(W·(x - centre) + bias). Centring removes the steepest direction of the loss,
// which is the mean of sigmoid units, and so allows a rate many times as high.
type dense struct {
	weights *weights
	bias    vector
	centre  []float32
	act     kernel.Activation
	// pace multiplies the rate, so that one rate suits layers whose inputs differ in width and spread.
	pace                            float32
	in, out                         matrix
	inMem, outMem, shiftMem, pulled buffer
}

func newDense(inputs, outputs int, act kernel.Activation) *dense {
	return &dense{weights: newWeights(outputs, inputs), bias: newVector(outputs), centre: make([]float32, inputs), act: act, pace: 1}
}

// randomized gives inputs of unit variance sums with about this deviation.
func (d *dense) randomized(deviation float64, random *rand.Rand) *dense {
	randomize(d.weights.matrix, deviation, random)
	return d
}

func randomize(weights matrix, deviation float64, random *rand.Rand) {
	limit := float32(deviation * math.Sqrt(3/float64(weights.Cols)))
	for i := range weights.Data {
		weights.Data[i] = limit * (2*random.Float32() - 1)
	}
}

// adapt moves the centre to the sample's mean without changing what the layer computes.
func (d *dense) adapt(sample matrix) {
	mean := fit.Mean(sample)
	kernel.Axpy(d.centre, -1, mean)
	for i := range d.bias.values {
		d.bias.values[i] -= kernel.Dot(d.weights.Row(i), d.centre)
	}
	d.centre = mean
	if d.pace = paceFor(fit.Centered(sample, mean)); d.act == kernel.Sigmoid {
		d.pace *= float32(4) // which makes it learn as the tanh unit 2σ(2z) - 1 does
	}
}

// paceFor slows a layer down where its centred inputs vary much along some direction, and speeds it
// up where they vary as little as sigmoid units do.
func paceFor(centred matrix) float32 {
	meanVariance := kernel.Dot(centred.Data, centred.Data) / float32(len(centred.Data))
	return 1 / max(topVariance(centred)/steadyVariance, meanVariance, 0.25)
}

// steadyVariance is the largest variance of inputs at which a rate applies in full.
const steadyVariance = 10

// topVariance estimates the variance along the first principal axis, by power iteration.
func topVariance(centred matrix) (variance float32) {
	axis, next := make([]float32, centred.Cols), make([]float32, centred.Cols)
	randomize(kernel.View(1, len(axis), axis), 1, rand.New(rand.NewPCG(0, 0)))
	for range 8 {
		clear(next)
		for i := range centred.Rows {
			kernel.Axpy(next, kernel.Dot(centred.Row(i), axis)/float32(centred.Rows), centred.Row(i))
		}
		if variance = float32(math.Sqrt(float64(kernel.Dot(next, next)))); variance < 1e-12 {
			return 0
		}
		kernel.Scale(next, 1/variance)
		axis, next = next, axis
	}
	return variance
}

func (d *dense) forward(x matrix) matrix {
	d.in, d.out = d.inMem.matrix(x.Rows, x.Cols), d.outMem.matrix(x.Rows, d.weights.Rows)
	shift := d.shiftMem.matrix(1, x.Cols).Data
	copy(shift, d.centre)
	kernel.Scale(shift, -1)
	kernel.Combine(d.in, x, kernel.Repeated(shift, x.Rows), kernel.Sum)
	d.weights.up(d.out, d.in, d.bias.values, d.act)
	return d.out
}

func (d *dense) backward(pull matrix, s step, passOn bool) (before matrix) {
	if d.act != kernel.None {
		d.throughActivation(pull)
	}
	if passOn {
		before = d.pulled.matrix(pull.Rows, d.in.Cols)
		d.weights.down(before, pull, nil, kernel.None)
	}
	s.rate *= d.pace
	d.weights.climb(pull, d.in, s)
	d.bias.climb(pull, s)
	return before
}

// throughActivation multiplies by the slope at each output y, which is y - y² for σ and 1 - y² for tanh.
func (d *dense) throughActivation(pull matrix) {
	const run = 512
	var memory [run]float32
	for from := 0; from < len(d.out.Data); from += run {
		n := min(run, len(d.out.Data)-from)
		p, y, minusPY := kernel.View(1, n, pull.Data[from:]), kernel.View(1, n, d.out.Data[from:]), kernel.View(1, n, memory[:])
		kernel.Combine(minusPY, p, y, kernel.Product)
		if d.act == kernel.Sigmoid {
			copy(p.Data, minusPY.Data)
		}
		kernel.Scale(minusPY.Data, -1)
		kernel.Combine(p, minusPY, y, kernel.AddProduct)
	}
}

func (d *dense) shrink(factor float32) { kernel.Scale(d.weights.Data, factor) }

var activationNames = [...]string{kernel.Sigmoid: "sigmoid", kernel.Tanh: "tanh"}

func (d *dense) stage() modelfmt.Stage {
	return fit.Linear{Weights: d.weights.matrix, Mean: d.centre, Bias: d.bias.values, Activation: activationNames[d.act]}.Stage()
}

// grouped gives each output its own run of inputs. After a dense layer, it makes independent
// networks of one output each, whose first layers share one matrix product.
type grouped struct {
	weights, bias               vector
	size                        int
	in                          matrix
	outMem, gradientMem, pulled buffer
}

func newGrouped(groups, size int, random *rand.Rand) *grouped {
	g := &grouped{weights: newVector(groups * size), bias: newVector(groups), size: size}
	randomize(g.split(g.weights.values), 1, random)
	return g
}

func (g *grouped) split(row []float32) matrix { return kernel.View(len(g.bias.values), g.size, row) }

func (g *grouped) adapt(matrix) {}

func (g *grouped) forward(x matrix) matrix {
	g.in = x
	out, weights := g.outMem.matrix(x.Rows, len(g.bias.values)), g.split(g.weights.values)
	for i := range x.Rows {
		in := g.split(x.Row(i))
		for j, bias := range g.bias.values {
			out.Row(i)[j] = bias + kernel.Dot(in.Row(j), weights.Row(j))
		}
	}
	return out
}

func (g *grouped) backward(pull matrix, s step, _ bool) matrix {
	before, gradient := g.pulled.matrix(g.in.Rows, g.in.Cols), g.gradientMem.matrix(1, g.in.Cols)
	clear(gradient.Data)
	for output, p := range pull.Data {
		inputs := before.Data[output*g.size:][:g.size]
		for k := range inputs {
			inputs[k] = p
		}
	}
	kernel.Combine(kernel.Repeated(gradient.Data, pull.Rows), before, g.in, kernel.AddProduct)
	kernel.Combine(before, before, kernel.Repeated(g.weights.values, pull.Rows), kernel.Product)
	g.weights.climb(gradient, s)
	g.bias.climb(pull, s)
	return before
}

func (g *grouped) shrink(factor float32) { kernel.Scale(g.weights.values, factor) }

func (g *grouped) stage() modelfmt.Stage {
	return modelfmt.Stage{Kind: "grouped", Tensors: map[string]*modelfmt.Tensor{
		"weights": modelfmt.NewTensor(modelfmt.Float32, g.weights.values, len(g.bias.values), g.size),
		"bias":    modelfmt.NewTensor(modelfmt.Float32, g.bias.values),
	}}
}
