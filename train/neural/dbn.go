package neural

import (
	"context"
	"slices"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// DBN is the paper's DBNESR: a stack of RBMs under a softmax layer, fine-tuned by back-propagation.
type DBN struct {
	Hidden []int
	// Pretraining is the descent of each RBM, and Training that of fine-tuning.
	Pretraining Descent
	Training
}

// Fit pretrains on all rows, and fine-tunes on those with a label.
func (d DBN) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if err := checkSize(data.X.Cols, slices.Concat(d.Hidden, []int{data.Classes})...); err != nil {
		return nil, err
	}
	in, err := d.Scale.apply(ctx, data)
	if err != nil {
		return nil, err
	}
	random := data.Rand(streamTraining)
	stack, err := pretrain(ctx, in.Data, d.Hidden, d.Pretraining, "prerate", random)
	if err != nil {
		return nil, err
	}
	features := slices.Concat([]int{data.X.Cols}, d.Hidden)[len(d.Hidden)]
	net := append(encoders(stack), newDense(features, data.Classes, kernel.None).randomized(0.5, random))
	l := lesson{Descent: d.withDefaults(in.X.Rows, 60, 0.1), name: "fine-tuning", decay: weightDecay}
	if err := net.train(ctx, in.X, crossEntropy(in.Y, d.smoothFor(in.X)), d.noiseFor(in.X), l, random); err != nil {
		return nil, err
	}
	return append(stackStages(in, net, len(stack)), modelfmt.Stage{Kind: "softmax"}), nil
}

// Autoencoder is a stack of RBMs, unrolled into an encoder and a decoder and fine-tuned to give back
// its input. The encoder's last layer is the features.
type Autoencoder struct {
	Hidden      []int
	Pretraining Descent
	Training
}

// Fit trains on all rows, with a label or without, and keeps the encoder.
func (a Autoencoder) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	in, net, err := a.train(ctx, data)
	if err != nil {
		return nil, err
	}
	return stackStages(in, net[:len(a.Hidden)], len(a.Hidden)), nil
}

func (a Autoencoder) train(ctx context.Context, data fit.Data) (input, network, error) {
	if err := checkSize(data.X.Cols, a.Hidden...); err != nil {
		return input{}, nil, err
	}
	in, err := a.Scale.apply(ctx, data)
	if err != nil {
		return input{}, nil, err
	}
	random := data.Rand(streamTraining)
	stack, err := pretrain(ctx, in.Data, a.Hidden, a.Pretraining, "prerate", random)
	if err != nil {
		return input{}, nil, err
	}
	net := encoders(stack)
	for _, m := range slices.Backward(stack) {
		net = append(net, m.decoder())
	}
	x := allRows(in.Data)
	l := lesson{Descent: a.withDefaults(x.Rows, 60, 0.1), name: "fine-tuning"}
	// The loss is steeper the more outputs there are to get wrong together.
	goal := squaredError(x, float32(1)/max(1, topVariance(sampleOf(x, random))))
	return in, net, net.train(ctx, x, goal, max(a.Noise, 0), l, random)
}
