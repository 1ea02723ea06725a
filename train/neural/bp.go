package neural

import (
	"cmp"
	"context"
	"math"
	"slices"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Training holds what the methods that back-propagate share. Its zero value gives the defaults.
type Training struct {
	Descent
	Scale Scaling
	// Noise is the deviation of the noise that is added to the scaled inputs, and Smooth the share of a
	// softmax's target that is spread over all classes. Zero stands for a default that grows with the
	// number of inputs for each row, and Off for none.
	Noise, Smooth float64
}

// Off turns noise or smoothing off.
const Off = -1

func (t Training) noiseFor(x matrix) float64 { return max(0, cmp.Or(t.Noise, scarcity(x))) }

func (t Training) smoothFor(x matrix) float32 {
	return float32(max(0, cmp.Or(t.Smooth, 0.3*scarcity(x))))
}

// scarcity runs from 0, where rows abound, to 1, where there are four or fewer for each input.
func scarcity(x matrix) float64 { return min(1, 2*math.Sqrt(float64(x.Cols)/float64(x.Rows))) }

const weightDecay = 1e-4

// paperWidth is the paper's rule for a hidden layer (equation 22), with its constant at the top of its range.
func paperWidth(inputs, outputs int) int { return int(math.Sqrt(float64(inputs+outputs))) + 10 }

// BP is a network of tanh layers under a softmax, trained by back-propagation.
type BP struct {
	// Hidden lists the widths of the hidden layers. By default there is one, of √(inputs + classes) + 10.
	Hidden []int
	Training
}

// Fit trains the network.
func (b BP) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if len(b.Hidden) == 0 {
		b.Hidden = []int{paperWidth(data.X.Cols, data.Classes)}
	}
	if err := checkSize(data.X.Cols, slices.Concat(b.Hidden, []int{data.Classes})...); err != nil {
		return nil, err
	}
	in, err := b.Scale.apply(ctx, data)
	if err != nil {
		return nil, err
	}
	var net network
	random, inputs := data.Rand(streamTraining), data.X.Cols
	for _, width := range b.Hidden {
		net, inputs = append(net, newDense(inputs, width, kernel.Tanh).randomized(0.5, random)), width
	}
	net = append(net, newDense(inputs, data.Classes, kernel.None).randomized(0.5, random))
	l := lesson{Descent: b.withDefaults(in.X.Rows, 100, 0.1), name: "back-propagation", decay: weightDecay}
	if err := net.train(ctx, in.X, crossEntropy(in.Y, b.smoothFor(in.X)), b.noiseFor(in.X), l, random); err != nil {
		return nil, err
	}
	return slices.Concat([]modelfmt.Stage{in.stage}, net.stages(), []modelfmt.Stage{{Kind: "softmax"}}), nil
}

// HybridBP is the paper's HBPNNs: for each class, a network of one hidden layer and one output,
// which tells that class from the rest.
type HybridBP struct {
	// Hidden is the width of each network. By default it is √(inputs + 1) + 10.
	Hidden int
	Training
}

// Fit trains all networks on the same batches. They share no weight.
func (h HybridBP) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if h.Hidden == 0 {
		h.Hidden = paperWidth(data.X.Cols, 1)
	}
	units := int(min(int64(h.Hidden)*int64(data.Classes), math.MaxInt32))
	if err := checkSize(data.X.Cols, units); err != nil {
		return nil, err
	}
	in, err := h.Scale.apply(ctx, data)
	if err != nil {
		return nil, err
	}
	random := data.Rand(streamTraining)
	outputs := newGrouped(data.Classes, h.Hidden, random)
	for class, rows := range fit.ByClass(in.Y, in.Classes) {
		// Starting at the prior odds spares the hidden units from learning to say "no".
		outputs.bias.values[class] = float32(math.Log(float64(len(rows)+1) / float64(in.X.Rows-len(rows)+1)))
	}
	net := network{newDense(data.X.Cols, units, kernel.Tanh).randomized(0.5, random), outputs}
	l := lesson{Descent: h.withDefaults(in.X.Rows, 60, 0.1), name: "back-propagation", decay: weightDecay}
	if err := net.train(ctx, in.X, eachAgainstRest(in.Y), h.noiseFor(in.X), l, random); err != nil {
		return nil, err
	}
	return slices.Concat([]modelfmt.Stage{in.stage}, net.stages(), []modelfmt.Stage{{Kind: "softmax"}}), nil
}
