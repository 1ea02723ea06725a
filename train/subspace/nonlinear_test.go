package subspace

import (
	"math"
	"math/rand/v2"
	"testing"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

func distance(x fit.Matrix, i, j int) float64 {
	d := make([]float32, x.Cols)
	difference(d, x.Row(i), x.Row(j))
	return normalize(d)
}

func stress(x, places fit.Matrix) float64 {
	var sum, total float64
	for i := range x.Rows {
		for j := range i {
			want := distance(x, i, j)
			miss := want - distance(places, i, j)
			sum, total = sum+miss*miss/want, total+want
		}
	}
	return sum / total
}

func TestSammonReachesSciPysStress(t *testing.T) {
	data, want := oracle(t)
	best := float64(want["sammon-stress"][0])
	for landmarks, slack := range map[int]float64{0: 1.03, 20: 1.3} {
		if got := stress(data.X, mustTransform(t, Sammon{Size{Dims: 2}, landmarks}, data)); !(got < slack*best) {
			t.Errorf("with %d landmarks the stress is %g, and SciPy's is %g", landmarks, got, best)
		}
	}
}

// affinities returns p, in the order of the samples.
func affinities(t *testing.T, data fit.Data, perplexity float64) fit.Matrix {
	t.Helper()
	l, err := newLayout(t.Context(), "sne", data, Size{Dims: 2}, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	l.pickNeighbours(perplexity)
	p := kernel.NewMatrix(data.X.Rows, data.X.Rows)
	for i, row := range l.rows {
		for j, column := range l.rows {
			p.Row(row)[column] = l.target.Row(i)[j]
		}
	}
	return p
}

func TestAffinitiesAgreeWithScikitLearn(t *testing.T) {
	data, want := oracle(t)
	if d := gap(affinities(t, data, 8).Slice(0, 4).Data, want["affinities"]); !(d < 1e-3) {
		t.Errorf("off by %g", d)
	}
}

func TestSNEEndsWhereTheNumericalGradientVanishes(t *testing.T) {
	data, _ := oracle(t)
	p := affinities(t, data, 8)
	cost := func(places fit.Matrix) (sum float64) {
		for i := range p.Rows {
			total := -1.0
			for j, v := range p.Row(i) {
				square := math.Pow(distance(places, i, j), 2)
				sum, total = sum+float64(v)*square, total+math.Exp(-square)
			}
			sum += math.Log(total)
		}
		return sum
	}
	slope := func(places fit.Matrix) (sum float64) {
		for k := 0; k < len(places.Data); k += 5 {
			places.Data[k] += 0.01
			above := cost(places)
			places.Data[k] -= 0.02
			sum += math.Abs(above - cost(places))
			places.Data[k] += 0.01
		}
		return sum
	}
	start := mustTransform(t, PCA{Size{Dims: 2}}, data)
	kernel.Scale(start.Data, 0.3)
	end := mustTransform(t, SNE{Size: Size{Dims: 2}, Perplexity: 8}, data)
	if !(cost(end) < cost(start) && slope(end) < 0.03*slope(start)) {
		t.Errorf("the cost goes from %g to %g, and its slope from %g to %g", cost(start), cost(end), slope(start), slope(end))
	}
}

func TestTSNEReachesScikitLearnsDivergence(t *testing.T) {
	data, want := oracle(t)
	p, best := affinities(t, data, 8), float64(want["tsne-divergence"][0])
	for landmarks, slack := range map[int]float64{1000: 1.1, 20: 1.3} {
		places, err := tsne(t.Context(), data.X, 1, 8, landmarks)
		if err != nil {
			t.Fatal(err)
		}
		if got := jointDivergence(p, places); !(got < slack*best) {
			t.Errorf("with %d landmarks the divergence is %g, and scikit-learn's is %g", landmarks, got, best)
		}
	}
}

func jointDivergence(p, places fit.Matrix) float64 {
	n := p.Rows
	divergence, total := 0.0, -float64(n)
	for i := range n {
		for j := range n {
			w := 1 / (1 + math.Pow(distance(places, i, j), 2))
			if joint := float64(p.Row(i)[j]+p.Row(j)[i]) / float64(2*n); joint > 0 {
				divergence += joint * math.Log(joint/w)
			}
			total += w
		}
	}
	return divergence + math.Log(total)
}

// There are more clusters than landmarks, so landmarks alone could not keep them apart.
func TestSNEKeepsNeighboursThatAreNoLandmarks(t *testing.T) {
	const clusters, each = 60, 6
	random := rand.New(rand.NewPCG(1, 1))
	centres, x := gaussian(random, clusters, 20, 1), gaussian(random, clusters*each, 20, 0.4)
	for i := range x.Rows {
		kernel.Axpy(x.Row(i), 1, centres.Row(i%clusters))
	}
	together := func(places fit.Matrix) (share float64) {
		for i := range places.Rows {
			nearest := (i + 1) % places.Rows
			for j := range places.Rows {
				if j != i && distance(places, i, j) < distance(places, i, nearest) {
					nearest = j
				}
			}
			if nearest%clusters == i%clusters {
				share += 1 / float64(places.Rows)
			}
		}
		return share
	}
	start := together(mustTransform(t, PCA{Size{Dims: 3}}, labelled(x, 2)))
	if end := together(mustTransform(t, SNE{Size{Dims: 3}, 5, 20}, labelled(x, 2))); start > 0.6 || end < 0.95 {
		t.Errorf("the share of points next to one of their own cluster goes from %.2f to %.2f", start, end)
	}
}

func TestTSNETakesDegenerateData(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, x := range []fit.Matrix{kernel.NewMatrix(5, 3), gaussian(random, 1, 3, 1), gaussian(random, 2, 3, 1), gaussian(random, 9, 1, 1)} {
		plane, err := TSNE(t.Context(), x, 1)
		if err != nil || plane.Rows != x.Rows || plane.Cols != 2 || !(kernel.Dot(plane.Data, plane.Data) < 1e9) {
			t.Errorf("%dx%d gives %v, %v", x.Rows, x.Cols, plane, err)
		}
	}
}

func TestNewPointsAgreeWithScikitLearn(t *testing.T) {
	data, want := oracle(t)
	known := data.X.Slice(0, 40)
	mean := fit.Mean(known)
	l := layout{origin: mean, radius: 1, points: fit.Centered(known, mean), places: fit.Centered(known.Columns(0, 2), []float32{0, 0})}
	stages := l.stages()
	data.X = data.X.Slice(38, 48)
	got, err := data.Apply(t.Context(), stages...)
	if d := gap(got.X.Data, want["neighbours"]); err != nil || !(d < 1e-4) {
		t.Errorf("off by %g: %v", d, err)
	}
	stages[0].Tensors["images"] = modelfmt.NewTensor(modelfmt.Float32, make([]float32, 78), 39, 2)
	if _, err := infer.NewChain(stages); err == nil {
		t.Error("a stage with fewer images than points is accepted")
	}
}
