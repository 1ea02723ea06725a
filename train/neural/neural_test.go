package neural

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// corners has two classes that no line separates: each holds two opposite corners of a square.
// The columns are in very different units, and the last is constant.
func corners(rows int, seed uint64) fit.Data {
	data := fit.Data{X: kernel.NewMatrix(rows, 3), Shape: infer.Vector(3), Classes: 2}
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range rows {
		a, b := float64(i&1)+0.1*random.NormFloat64(), float64(i>>1&1)+0.1*random.NormFloat64()
		copy(data.X.Row(i), []float32{float32(5e6 + 1e5*a), float32(1e-3 * b), 0.7})
		data.Y = append(data.Y, (i^i>>1)&1)
	}
	return data
}

func classifiers() []fit.Fitter {
	return []fit.Fitter{
		BP{}, HybridBP{}, RBF{Centres: 8}, HybridRBF{Centres: 4, Rivals: 4}, DBN{Hidden: []int{24, 12}},
		Fusion{Voters: []Voter{{"rbf", RBF{}}, {"hrbfnn", HybridRBF{}}}},
	}
}

func accuracy(t *testing.T, data fit.Data, stages []modelfmt.Stage) float64 {
	t.Helper()
	scores, right := outputs(t, data, stages...), 0
	for i, class := range data.Y {
		if infer.ArgMax(scores.Row(i)) == class {
			right++
		}
	}
	return float64(right) / float64(len(data.Y))
}

func TestClassifiersLearnRawColumns(t *testing.T) {
	test := corners(100, 2)
	for i := range test.X.Rows {
		test.X.Row(i)[2] = 1e6 // what was constant in training must not count
	}
	for _, method := range classifiers() {
		if got := accuracy(t, test, fitted(t, method, corners(100, 1))); got < 0.97 {
			t.Errorf("%T: accuracy %v", method, got)
		}
	}
}

func TestClassesOfOneAreLearnt(t *testing.T) {
	data := fit.Data{X: kernel.View(3, 3, []float32{1, 0, 0, 0, 1, 0, 0, 0, 1}), Shape: infer.Vector(3), Y: fit.UpTo(3), Classes: 3}
	for _, method := range classifiers() {
		if got := accuracy(t, data, fitted(t, method, data)); got != 1 {
			t.Errorf("%T: accuracy %v", method, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	good, same := corners(40, 1), corners(40, 1).Subset(make([]int, 40))
	same.Y = good.Y
	wild := Training{Descent: Descent{Rate: 1e4}}
	for _, c := range []struct {
		method        fit.Fitter
		data          fit.Data
		fault, advice string
	}{
		{BP{Training: wild}, good, "back-propagation diverged", "rate=0.1"},
		{HybridBP{Training: wild}, good, "back-propagation diverged", "rate=0.1"},
		{DBN{Hidden: []int{8}, Training: wild}, good, "fine-tuning diverged", " rate=0.1"},
		{DBN{Hidden: []int{8}, Pretraining: wild.Descent}, good, "RBM 1 of 1 diverged", "prerate=0.1"},
		{RBM{Hidden: []int{8}, Descent: wild.Descent}, good, "RBM 1 of 1 diverged", " rate=0.1"},
		{Autoencoder{Hidden: []int{2}, Training: wild}, good, "fine-tuning diverged", " rate=0.1"},
		{BP{Hidden: []int{60000, 60000}}, good, "the limit", "fewer units"},
		{BP{}, same, "same values", "check the data"},
		{RBF{}, same, "same values", "check the data"},
	} {
		_, err := c.method.Fit(t.Context(), c.data)
		if err == nil || !strings.Contains(err.Error(), c.fault) || !strings.Contains(hint.Of(err), c.advice) {
			t.Errorf("%+v: %v (%s)", c.method, err, hint.Of(err))
		}
	}
}

func TestCancellingStopsTraining(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, method := range classifiers() {
		if _, err := method.Fit(ctx, corners(40, 1)); !errors.Is(err, context.Canceled) {
			t.Errorf("%T: %v", method, err)
		}
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	once := Descent{Epochs: 1, Batch: 32}
	method := DBN{Hidden: []int{400, 400}, Pretraining: once, Training: Training{Descent: once}}
	runtime.GOMAXPROCS(1)
	want := fitted(t, method, corners(32, 1))
	runtime.GOMAXPROCS(3)
	if !reflect.DeepEqual(fitted(t, method, corners(32, 1)), want) {
		t.Error("one thread and three give different stages")
	}
}

func TestUnlabeledRowsReachPretraining(t *testing.T) {
	data := corners(8, 1)
	for _, method := range []fit.Fitter{RBM{Hidden: []int{4}}, DBN{Hidden: []int{4}}, Autoencoder{Hidden: []int{4}}} {
		data.Unlabeled = corners(40, 2).X
		first := fitted(t, method, data)[1]
		data.Unlabeled = corners(40, 3).X
		if reflect.DeepEqual(first, fitted(t, method, data)[1]) {
			t.Errorf("%T ignores what the unlabelled rows hold", method)
		}
		if !slices.Equal(first.Lists["visible"], []int{3, 1, 1}) {
			t.Errorf("%T marks its first layer with %v", method, first.Lists)
		}
	}
}

func TestAutoencoderFindsAPlane(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	data := fit.Data{X: kernel.NewMatrix(200, 10), Shape: infer.Shape{C: 1, H: 2, W: 5}}
	places, plane := kernel.NewMatrix(200, 2), kernel.NewMatrix(2, 10)
	randomize(places, 1, random)
	randomize(plane, 1, random)
	kernel.Gemm(data.X, 1, places, false, plane, false, 0)
	in, net, err := Autoencoder{Hidden: []int{12, 2}}.train(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	missed := outputs(t, in.Data, net.stages()...).Data
	kernel.Axpy(missed, -1, in.X.Data)
	if share := kernel.Dot(missed, missed) / kernel.Dot(in.X.Data, in.X.Data); share > 0.05 {
		t.Errorf("a code of two values misses %.3f of a plane's variance", share)
	}
}

// always is a classifier that names one class.
type always int

func (a always) Fit(_ context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	bias := make([]float32, data.Classes)
	bias[a] = 1
	return []modelfmt.Stage{fit.Linear{Weights: kernel.NewMatrix(data.Classes, data.X.Cols), Bias: bias}.Stage()}, nil
}

func TestOneGoodVoterOutweighsTwoPoorOnes(t *testing.T) {
	method := Fusion{Voters: []Voter{{"poor", always(0)}, {"poor", always(0)}, {"rbf", RBF{}}}}
	if got := accuracy(t, corners(100, 2), fitted(t, method, corners(60, 1))); got < 0.97 {
		t.Errorf("accuracy %v", got)
	}
}

func TestVotersAreJudgedOnRowsTheyNeverSaw(t *testing.T) {
	data := corners(120, 1)
	data.Rand(0).Shuffle(120, reflect.Swapper(data.Y))
	byHeart := RBF{Radial: Radial{Width: 0.2}}
	if got := accuracy(t, data, fitted(t, byHeart, data)); got < 0.9 {
		t.Fatalf("the voter has not learnt the random labels by heart: accuracy %v", got)
	}
	if e := fitted(t, Fusion{Voters: []Voter{{"rbf", byHeart}}}, data)[1].Parts[0].Numbers["error"]; e < 0.35 {
		t.Errorf("the error on random labels is %v", e)
	}
}

func TestVoteWeights(t *testing.T) {
	total := math.Log(9) + math.Log(3)
	testenv.Near(t, voteWeights([]float64{0.1, 0.25, 0.7}), []float32{float32(math.Log(9) / total), float32(math.Log(3) / total), 0}, 0.005)
	if w := voteWeights([]float64{0.9, 0.6, 0.6}); w[1] <= w[2] || w[2] <= w[0] || w[0] <= 0 {
		t.Errorf("voters that are mostly wrong get the weights %v", w)
	}
}
