package neural

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// machine is a restricted Boltzmann machine with binary hidden units, in centred form (Montavon and
// Müller 2012). Its energy couples v - centre with h - ½, so that
//
//	P(h|v) = σ(W·(v - centre) + bias)
//	E[v|h] = act(Wᵀ·(h - ½) + visibleBias)
//
// where act is σ for binary visible units, and nothing for Gaussian ones of unit variance.
type machine struct {
	*dense
	visibleBias vector
	visibleAct  kernel.Activation
	x           matrix
	bits        *rand.PCG
	// visible and hidden hold the data's rows above the reconstruction's, so one product gives the gradient.
	visible, hidden, states buffer
}

func newMachine(x matrix, units int, gaussian bool, random *rand.Rand) *machine {
	m := &machine{
		dense:       newDense(x.Cols, units, kernel.Sigmoid).randomized(0.3, random),
		visibleBias: newVector(x.Cols),
		x:           x,
		bits:        rand.NewPCG(random.Uint64(), random.Uint64()),
	}
	m.centre = fit.Mean(x)
	m.pace = paceFor(fit.Centered(sampleOf(x, random), m.centre))
	copy(m.visibleBias.values, m.centre)
	if gaussian {
		// Nothing bounds a Gaussian reconstruction, and every hidden unit adds to it.
		m.pace = min(m.pace, float32(100)/float32(units)) * float32(0.1)
		return m
	}
	m.visibleAct = kernel.Sigmoid
	for i, p := range m.centre {
		m.visibleBias.values[i] = float32(math.Log(float64((p + 0.01) / (1.01 - p))))
	}
	return m
}

// learn takes a step of one-step contrastive divergence. The loss is the squared error of the reconstruction.
func (m *machine) learn(rows []int, s step) float64 {
	n := len(rows)
	visible, hidden := m.visible.matrix(2*n, m.weights.Cols), m.hidden.matrix(2*n, m.weights.Rows)
	v0, v1, h0, h1 := visible.Slice(0, n), visible.Slice(n, 2*n), hidden.Slice(0, n), hidden.Slice(n, 2*n)
	gather(v0, m.x, rows)
	addToRows(v0, -1, m.centre)
	m.weights.up(h0, v0, m.bias.values, kernel.Sigmoid)
	states := m.states.matrix(n, m.weights.Rows)
	m.sample(states.Data, h0.Data)
	m.weights.down(v1, states, m.visibleBias.values, m.visibleAct)
	addToRows(v1, -1, m.centre)
	m.weights.up(h1, v1, m.bias.values, kernel.Sigmoid)

	addToRows(hidden, -1, m.halves())
	kernel.Scale(h1.Data, -1)
	s.rate *= m.pace
	m.weights.climb(hidden, visible, s)
	m.bias.climb(hidden, s)
	kernel.Axpy(v0.Data, -1, v1.Data)
	m.visibleBias.climb(v0, s)
	return float64(kernel.Dot(v0.Data, v0.Data))
}

func (m *machine) halves() []float32 { return slices.Repeat([]float32{0.5}, m.weights.Rows) }

// sample sets each state to ½ with its probability, and otherwise to -½. One draw serves four units.
func (m *machine) sample(states, probabilities []float32) {
	const half, signBit = 0x3f000000, 1 << 31
	state := func(p float32, draw uint64) float32 {
		return math.Float32frombits(half | uint32(int32(p*(1<<16))-int32(uint16(draw))-1)&signBit)
	}
	for len(states) >= 4 && len(probabilities) >= 4 {
		draw := m.bits.Uint64()
		states[0], states[1] = state(probabilities[0], draw), state(probabilities[1], draw>>16)
		states[2], states[3] = state(probabilities[2], draw>>32), state(probabilities[3], draw>>48)
		states, probabilities = states[4:], probabilities[4:]
	}
	for i, p := range probabilities {
		states[i] = state(p, m.bits.Uint64())
	}
}

// decoder returns the layer that computes E[v|h].
func (m *machine) decoder() *dense {
	d := newDense(m.weights.Rows, m.weights.Cols, m.visibleAct)
	kernel.Transpose(d.weights.matrix, m.weights.matrix)
	copy(d.bias.values, m.visibleBias.values)
	d.centre = m.halves()
	return d
}

// encoder returns the layer that computes P(h|v), at rest. It shares the machine's weights.
func (m *machine) encoder() *dense {
	clear(m.weights.velocity.Data)
	clear(m.bias.velocity)
	return m.dense
}

// pretrain fits a stack of machines, each to the hidden probabilities of the one below.
// The first has Gaussian visible units. Rows without a label count like the others.
func pretrain(ctx context.Context, data fit.Data, widths []int, d Descent, rateSetting string, random *rand.Rand) ([]*machine, error) {
	x := allRows(data)
	l := lesson{Descent: d.withDefaults(x.Rows, 20, 0.1), rateSetting: rateSetting, rows: x.Rows, decay: weightDecay}
	var stack []*machine
	for i, units := range widths {
		if i > 0 {
			above, err := fit.Data{X: x, Shape: infer.Vector(x.Cols)}.Apply(ctx, stack[i-1].stage())
			if err != nil {
				return nil, err
			}
			x = above.X
		}
		m := newMachine(x, units, i == 0, random)
		l.name = fmt.Sprintf("RBM %d of %d", i+1, len(widths))
		if err := l.teach(ctx, m, random); err != nil {
			return nil, err
		}
		m.x, stack = matrix{}, append(stack, m)
	}
	return stack, nil
}

func allRows(data fit.Data) matrix {
	if data.Unlabeled.Rows == 0 {
		return data.X
	}
	return kernel.View(data.X.Rows+data.Unlabeled.Rows, data.X.Cols, slices.Concat(data.X.Data, data.Unlabeled.Data))
}

// stackStages returns the input's scaling and the layers. Those that began as machines list the
// shape of their visible units, so that a report can draw their weights as filters.
func stackStages(in input, layers network, machines int) []modelfmt.Stage {
	stages, visible := layers.stages(), in.Shape
	for i := range machines {
		stages[i].Lists = map[string][]int{"visible": {visible.C, visible.H, visible.W}}
		visible = infer.Vector(stages[i].Tensors["weights"].Shape[0])
	}
	return append([]modelfmt.Stage{in.stage}, stages...)
}

func encoders(stack []*machine) (layers network) {
	for _, m := range stack {
		layers = append(layers, m.encoder())
	}
	return layers
}

// RBM is a stack of restricted Boltzmann machines, whose top hidden probabilities are the features.
type RBM struct {
	Hidden []int
	Descent
	Scale Scaling
}

// Fit trains the machines one after another, by contrastive divergence.
func (r RBM) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if err := checkSize(data.X.Cols, r.Hidden...); err != nil {
		return nil, err
	}
	in, err := r.Scale.apply(ctx, data)
	if err != nil {
		return nil, err
	}
	stack, err := pretrain(ctx, in.Data, r.Hidden, r.Descent, "rate", data.Rand(streamTraining))
	if err != nil {
		return nil, err
	}
	return stackStages(in, encoders(stack), len(stack)), nil
}
