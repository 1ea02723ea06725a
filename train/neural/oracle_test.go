package neural

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/fit"
)

func readOracle(t *testing.T) (map[string][]float32, fit.Data) {
	t.Helper()
	oracle := testenv.Oracle[map[string][]float32](t, "oracle.json")
	return oracle, fit.Data{X: kernel.View(12, 4, oracle["x"]), Shape: infer.Vector(4), Y: slices.Repeat([]int{0, 1, 2}, 4), Classes: 3}
}

func outputs(t *testing.T, data fit.Data, stages ...modelfmt.Stage) matrix {
	t.Helper()
	out, err := data.Apply(t.Context(), stages...)
	if err != nil {
		t.Fatal(err)
	}
	return out.X
}

func fitted(t *testing.T, method fit.Fitter, data fit.Data) []modelfmt.Stage {
	t.Helper()
	stages, err := method.Fit(t.Context(), data)
	if err != nil {
		t.Fatalf("%T: %v", method, err)
	}
	return stages
}

func (d *dense) with(weights, bias []float32) *dense {
	copy(d.weights.Data, weights)
	copy(d.bias.values, bias)
	return d
}

func TestBackPropagationFollowsScikitLearn(t *testing.T) {
	oracle, data := readOracle(t)
	b := backpropagation{x: data.X, goal: crossEntropy(data.Y, 0), network: network{
		newDense(4, 5, kernel.Tanh).with(oracle["weights0"], oracle["bias0"]),
		newDense(5, 3, kernel.None).with(oracle["weights1"], oracle["bias1"]),
	}}
	for range 20 {
		b.learn(fit.UpTo(12), step{0.1 / 12, 0.9})
	}
	testenv.Near(t, outputs(t, data, append(b.stages(), modelfmt.Stage{Kind: "softmax"})...).Data, oracle["probabilities"], 1e-4)
}

func TestKMeansMatchesScikitLearn(t *testing.T) {
	oracle, data := readOracle(t)
	centres, nearest := data.X.Gather(fit.UpTo(3)), make([]int, 12)
	for changed := true; changed; {
		changed = lloydStep(centres, data.X, nearest)
	}
	testenv.Near(t, centres.Data, oracle["centres"], 1e-5)
}

// With every row a centre and every centre a rival, both networks are ridge regression on the kernel matrix.
func TestRadialNetworksMatchScikitLearn(t *testing.T) {
	oracle, data := readOracle(t)
	settings := Radial{Width: 1.5, Ridge: 0.1}
	for _, method := range []fit.Fitter{RBF{Radial: settings}, HybridRBF{Radial: settings}} {
		testenv.Near(t, outputs(t, data, fitted(t, method, data)...).Data, oracle["radial"], 1e-3)
	}
}

func TestHiddenProbabilitiesMatchScikitLearn(t *testing.T) {
	oracle, data := readOracle(t)
	m := newMachine(data.X, 5, true, data.Rand(0))
	m.with(oracle["weights0"], oracle["bias0"])
	testenv.Near(t, outputs(t, data, m.stage()).Data, oracle["hidden"], 1e-5)
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	_, data := readOracle(t)
	random := data.Rand(0)
	layer := func(inputs, outputs int, act kernel.Activation) *dense {
		return newDense(inputs, outputs, act).randomized(1, random)
	}
	for name, b := range map[string]backpropagation{
		// Wider than a block of rows and a strip of columns.
		"dbn":         {goal: crossEntropy(data.Y, 0.2), network: network{layer(4, 70, kernel.Sigmoid), layer(70, 3, kernel.None)}},
		"hbpnn":       {goal: eachAgainstRest(data.Y), network: network{layer(4, 6, kernel.Tanh), newGrouped(3, 2, random)}},
		"autoencoder": {goal: squaredError(data.X, 0.5), network: network{layer(4, 3, kernel.Sigmoid), layer(3, 2, kernel.Tanh), layer(2, 4, kernel.None)}},
	} {
		b.x = data.X
		var parameters []vector
		sample := data.X
		for _, l := range b.network {
			l.adapt(sample)
			sample = l.forward(sample)
			switch l := l.(type) {
			case *dense:
				parameters = append(parameters, vector{l.weights.Data, l.weights.velocity.Data}, l.bias)
			case *grouped:
				parameters = append(parameters, l.weights, l.bias)
			}
		}
		testenv.Near(t, outputs(t, data, b.stages()...).Data, sample.Data, 1e-5)
		// A step of no length leaves minus the gradient in the velocities.
		loss := func() float64 { return b.learn(fit.UpTo(12), step{}) }
		for _, p := range parameters {
			for i, value := range p.values {
				const h = 0.01
				p.values[i] = value - h
				below := loss()
				p.values[i] = value + h
				above := loss()
				p.values[i] = value
				loss()
				if want := (below - above) / (2 * h); math.Abs(float64(p.velocity[i])-want) > 3e-3*(1+math.Abs(want)) {
					t.Fatalf("%s: the pull on a parameter is %v, and by finite differences %v", name, p.velocity[i], want)
				}
			}
		}
	}
}

func TestStatesFollowTheirProbabilities(t *testing.T) {
	m, probabilities := machine{bits: rand.NewPCG(1, 2)}, []float32{0, 1, 0.1, 0.5, 0.9, 0.3}
	states, shares := make([]float32, 6), slices.Repeat([]float32{0.5}, 6)
	for range 1 << 14 {
		m.sample(states, probabilities)
		kernel.Axpy(shares, 1.0/(1<<14), states)
	}
	testenv.Near(t, shares[:2], probabilities[:2], 0)
	testenv.Near(t, shares, probabilities, 0.015)
}

// logLikelihood is the exact mean log-probability of the rows, summed over all hidden states.
func (m *machine) logLikelihood() (mean float64) {
	softplus := func(z float64) float64 { return math.Log1p(math.Exp(z)) }
	var partition float64
	rows := make([]float64, m.x.Rows)
	for state := range 1 << m.weights.Rows {
		field, energy := slices.Clone(m.visibleBias.values), 0.0
		for j, bias := range m.bias.values {
			h := float32(state>>j&1) - 0.5
			kernel.Axpy(field, h, m.weights.Row(j))
			energy += float64(h * (bias - kernel.Dot(m.weights.Row(j), m.centre)))
		}
		total := energy
		for _, f := range field {
			if m.visibleAct == kernel.Sigmoid {
				total += softplus(float64(f))
			} else {
				total += float64(f*f)/2 + math.Log(2*math.Pi)/2
			}
		}
		partition += math.Exp(total)
		for i := range rows {
			v := m.x.Row(i)
			joint := energy + float64(kernel.Dot(v, field))
			if m.visibleAct != kernel.Sigmoid {
				joint -= float64(kernel.Dot(v, v)) / 2
			}
			rows[i] += math.Exp(joint)
		}
	}
	for _, p := range rows {
		mean += math.Log(p/partition) / float64(len(rows))
	}
	return mean
}

// The rows are two patterns in equal shares, so the best possible model gives each the probability ½
// or, with Gaussian units, half the density at a Gaussian's centre.
func TestContrastiveDivergenceNearsTheBestLikelihood(t *testing.T) {
	for _, c := range []struct {
		gaussian bool
		patterns []float32
		best     float64
	}{
		{false, []float32{1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1}, math.Log(0.5)},
		{true, []float32{1, 1, 1, -1, -1, -1, -1, -1, -1, 1, 1, 1}, math.Log(0.5) - 3*math.Log(2*math.Pi)},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		m := newMachine(kernel.View(32, 6, slices.Repeat(c.patterns, 16)), 3, c.gaussian, random)
		before := m.logLikelihood()
		if err := (lesson{Descent: Descent{Epochs: 500, Batch: 16, Rate: 0.1}, rows: 32}).teach(t.Context(), m, random); err != nil {
			t.Fatal(err)
		}
		if after := m.logLikelihood(); before > c.best-1.5 || after < c.best-0.5 {
			t.Errorf("gaussian %v: the log-likelihood went from %.2f to %.2f, and the best is %.2f", c.gaussian, before, after, c.best)
		}
	}
}
