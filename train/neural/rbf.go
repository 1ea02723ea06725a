package neural

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// MaxCentres bounds an RBF network, whose least squares take memory for every pair of centres.
const MaxCentres = 8192

const defaultCentres = 1024

// Radial holds what both RBF networks share. Its zero value gives the defaults.
type Radial struct {
	// Width is the Gaussians' σ, in typical distances from a row to the nearest of another class.
	Width float64
	// Ridge is the penalty on the output weights, as a share of the hidden units' mean scatter.
	Ridge float64
	Scale Scaling
}

// RBF is a network of Gaussian units at k-means centres, with linear outputs found by least squares.
type RBF struct {
	// Centres is 1,024 by default, or two for each class if that is more. There is at most one for each row.
	Centres int
	Radial
}

// Fit places the centres without regard to class.
func (r RBF) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if r.Centres > data.X.Rows {
		fit.Notef(ctx, "rbf has a centre for each of the %d samples, not %d centres", data.X.Rows, r.Centres)
	}
	count := min(cmp.Or(r.Centres, max(defaultCentres, 2*data.Classes)), MaxCentres, data.X.Rows)
	if err := checkSize(data.X.Cols, count, data.Classes); err != nil {
		return nil, err
	}
	in, err := r.Scale.apply(ctx, data)
	if err != nil {
		return nil, err
	}
	task := fit.Start(ctx, "k-means", kMeansRounds)
	centres, err := kMeans(ctx, in.X, count, data.Rand(streamTraining), task)
	task.Done()
	if err != nil {
		return nil, err
	}
	return r.connect(ctx, in, centres, []subnet{{units: fit.UpTo(count), classes: fit.UpTo(data.Classes)}})
}

// HybridRBF is the paper's HRBFNNs: for each class, an RBF network with one output. Its units are the
// k-means centres of that class, and the nearest centres of the other classes.
type HybridRBF struct {
	// Centres is the most that a class has. By default, the classes share 1,024, and each has at least five.
	Centres int
	// Rivals is the number of other classes' centres in each network: by default half of all, from 32 to 384.
	Rivals int
	Radial
}

// Fit solves each network on its own. A centre that several use is stored once.
func (h HybridRBF) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	each := cmp.Or(h.Centres, max(defaultCentres/data.Classes, min(5, MaxCentres/data.Classes), 1))
	byClass, starts := fit.ByClass(data.Y, data.Classes), make([]int, data.Classes+1)
	for class, rows := range byClass {
		starts[class+1] = starts[class] + min(each, len(rows))
	}
	count := starts[data.Classes]
	if count > MaxCentres {
		return nil, hint.Errorf("ask for fewer centres a class, or use rbf", "the classes have %d centres, and the limit is %d", count, MaxCentres)
	}
	if err := checkSize(data.X.Cols, count, data.Classes); err != nil {
		return nil, err
	}
	in, err := h.Scale.apply(ctx, data)
	if err != nil {
		return nil, err
	}
	centres, faults := kernel.NewMatrix(count, in.X.Cols), make([]error, data.Classes)
	task := fit.Start(ctx, "k-means", kMeansRounds*data.Classes)
	kernel.Parallel(data.Classes, func(class int) {
		var own matrix
		own, faults[class] = kMeans(ctx, in.X.Gather(byClass[class]), each, data.Rand(streamClasses+uint64(class)), task)
		copy(centres.Slice(starts[class], starts[class+1]).Data, own.Data)
	})
	task.Done()
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	return h.connect(ctx, in, centres, withRivals(centres, starts, cmp.Or(h.Rivals, min(max(count/2, 32), 384))))
}

// subnet is a set of outputs that read the same hidden units.
type subnet struct{ units, classes []int }

// withRivals gives each class its own centres, which begin at starts[class], and the others nearest to those.
func withRivals(centres matrix, starts []int, rivals int) []subnet {
	subnets := make([]subnet, len(starts)-1)
	class, nearest := 0, slices.Repeat([]float32{math.MaxFloat32}, centres.Rows)
	eachDistances(centres, centres, func(centre int, distances []float32) {
		for i, distance := range distances {
			nearest[i] = min(nearest[i], distance)
		}
		if nearest[centre] = -math.MaxFloat32; centre+1 < starts[class+1] {
			return
		}
		units := fit.UpTo(centres.Rows)
		slices.SortFunc(units, func(a, b int) int { return cmp.Or(cmp.Compare(nearest[a], nearest[b]), a-b) })
		units = units[:min(len(units), starts[class+1]-starts[class]+rivals)]
		subnets[class] = subnet{slices.Clone(units), []int{class}}
		class, nearest = class+1, slices.Repeat([]float32{math.MaxFloat32}, centres.Rows)
	})
	return subnets
}

// connect chooses the Gaussians' width, and fits each subnet's outputs to 1 for its class and 0 for the rest.
func (r Radial) connect(ctx context.Context, in input, centres matrix, subnets []subnet) ([]modelfmt.Stage, error) {
	width := cmp.Or(r.Width, 1)
	hidden := modelfmt.Stage{
		Kind:    "radial",
		Numbers: map[string]float64{"gamma": 1 / (width * width * spacing(in.Data, centres))},
		Tensors: map[string]*modelfmt.Tensor{"centres": modelfmt.NewTensor(modelfmt.Int16, centres.Data, centres.Rows, centres.Cols)},
	}
	sums, err := gatherMoments(ctx, in.Data, hidden, centres.Rows)
	if err != nil {
		return nil, err
	}
	outputs := fit.Linear{Weights: kernel.NewMatrix(in.Classes, centres.Rows), Mean: sums.mean, Bias: sums.shares}
	task := fit.Start(ctx, "least squares", len(subnets))
	defer task.Done()
	// With a centre for each row the network could match every label, the wrong ones too.
	ridge := cmp.Or(r.Ridge, max(1e-5, 0.05*math.Pow(float64(centres.Rows)/float64(in.X.Rows), 3)))
	faults := make([]error, len(subnets))
	kernel.Parallel(len(subnets), func(i int) {
		if faults[i] = ctx.Err(); faults[i] == nil {
			faults[i] = sums.solve(outputs.Weights, subnets[i], ridge)
		}
		task.Add(1)
	})
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	return []modelfmt.Stage{in.stage, hidden, outputs.Stage()}, nil
}

// spacing is the mean squared distance from a row to the nearest row of another class or, where centres
// are so few that it is more, to the nearest centre.
func spacing(data fit.Data, centres matrix) float64 {
	order := data.Rand(streamSpacing).Perm(data.X.Rows)
	sample, others := data.Subset(order[:min(len(order), sampleRows)]), data.Subset(order[:min(len(order), 16*sampleRows)])
	gaps := make([]float32, sample.X.Rows)
	eachDistances(sample.X, others.X, func(row int, distances []float32) {
		gaps[row] = slices.Max(distances)
		for i, distance := range distances {
			if others.Y[i] != sample.Y[row] {
				gaps[row] = min(gaps[row], distance)
			}
		}
	})
	var sum float64
	eachDistances(sample.X, centres, func(row int, distances []float32) {
		sum += float64(max(gaps[row], slices.Min(distances)))
	})
	return max(sum/float64(len(gaps)), 1e-3*float64(data.X.Cols))
}

// moments are what least squares needs of the hidden units' outputs, centred on their mean.
type moments struct {
	mean, shares []float32
	scatter      matrix
	byClass      matrix // the sum of each class's centred outputs
}

// gatherMoments takes the rows in blocks, twice, so that memory does not grow with their number.
func gatherMoments(ctx context.Context, data fit.Data, hidden modelfmt.Stage, units int) (*moments, error) {
	chain, err := infer.NewChain([]modelfmt.Stage{hidden})
	if err != nil {
		return nil, err
	}
	task := fit.Start(ctx, "radial units", 2*data.X.Rows)
	defer task.Done()
	eachBlock := func(visit func(outputs matrix, y []int)) error {
		const block = 2048
		all := infer.Batch{Shape: data.Shape, N: data.X.Rows, Data: data.X.Data}
		for from := 0; from < all.N; from += block {
			out, err := chain.RunAll(ctx, all.Slice(from, min(from+block, all.N)), task.Add)
			if err != nil {
				return err
			}
			visit(out.Matrix(), data.Y[from:][:out.N])
		}
		return nil
	}
	m := &moments{make([]float32, units), make([]float32, data.Classes), kernel.NewMatrix(units, units), kernel.NewMatrix(data.Classes, units)}
	if err := eachBlock(func(outputs matrix, _ []int) {
		kernel.Axpy(m.mean, float32(outputs.Rows)/float32(data.X.Rows), fit.Mean(outputs))
	}); err != nil {
		return nil, err
	}
	for class, rows := range fit.ByClass(data.Y, data.Classes) {
		m.shares[class] = float32(len(rows)) / float32(data.X.Rows)
	}
	return m, eachBlock(func(outputs matrix, y []int) {
		addToRows(outputs, -1, m.mean)
		kernel.Gemm(m.scatter, 1, outputs, true, outputs, false, 1)
		for i, class := range y {
			kernel.Axpy(m.byClass.Row(class), 1, outputs.Row(i))
		}
	})
}

// solve writes a subnet's weights to its classes' rows. It raises a ridge that rounding has swamped.
func (m *moments) solve(weights matrix, s subnet, ridge float64) error {
	n := len(s.units)
	normal, targets := mat.NewSymDense(n, nil), mat.NewDense(n, len(s.classes), nil)
	for i, unit := range s.units {
		for j := i; j < n; j++ {
			normal.SetSym(i, j, float64(m.scatter.Row(unit)[s.units[j]]))
		}
		for j, class := range s.classes {
			targets.Set(i, j, float64(m.byClass.Row(class)[unit]))
		}
	}
	penalty := ridge * max(normal.Trace()/float64(n), 1e-12)
	for range 8 {
		for i := range n {
			normal.SetSym(i, i, normal.At(i, i)+penalty)
		}
		var factors mat.Cholesky
		var solution mat.Dense
		if factors.Factorize(normal) && factors.SolveTo(&solution, targets) == nil {
			for i, unit := range s.units {
				for j, class := range s.classes {
					weights.Row(class)[unit] = float32(solution.At(i, j))
				}
			}
			return nil
		}
		penalty *= 10
	}
	return hint.Errorf("raise ridge=, or lower width=", "the output weights have no stable solution")
}
