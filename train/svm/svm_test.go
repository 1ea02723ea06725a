package svm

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
	"facerec/internal/kernel"
	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/fit"
)

func dataOf(x fit.Matrix, y []int) fit.Data {
	return fit.Data{X: x, Shape: infer.Vector(x.Cols), Y: y, Classes: slices.Max(y) + 1, Seed: 1}
}

// blobs returns n samples around a random centre for each class.
func blobs(n, dims, classes int, noise float64) fit.Data {
	random := rand.New(rand.NewPCG(3, 4))
	x, y := kernel.NewMatrix(n, dims), make([]int, n)
	for i := range n {
		y[i] = i % classes
		centre := rand.New(rand.NewPCG(uint64(y[i]), 5))
		for j := range dims {
			x.Row(i)[j] = float32(centre.NormFloat64() + noise*random.NormFloat64())
		}
	}
	return dataOf(x, y)
}

func parse(t testing.TB, spec string) fit.Fitter {
	t.Helper()
	args := fit.NewArgs(strings.FieldsFunc(spec, func(r rune) bool { return r == ':' })...)
	fitter := Parse(args)
	if err := args.Err(); err != nil {
		t.Fatal(err)
	}
	return fitter
}

func train(t testing.TB, spec string, data fit.Data) modelfmt.Stage {
	t.Helper()
	stages, err := parse(t, spec).Fit(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	return stages[0]
}

func scores(t testing.TB, stage modelfmt.Stage, x fit.Matrix) fit.Matrix {
	t.Helper()
	out, err := fit.Data{X: x, Shape: infer.Vector(x.Cols)}.Apply(t.Context(), stage)
	if err != nil {
		t.Fatal(err)
	}
	return out.X
}

func accuracy(t testing.TB, stage modelfmt.Stage, data fit.Data) float64 {
	t.Helper()
	all, right := scores(t, stage, data.X), 0
	for i, class := range data.Y {
		if slices.Index(all.Row(i), slices.Max(all.Row(i))) == class {
			right++
		}
	}
	return float64(right) / float64(len(data.Y))
}

func halves(data fit.Data) (first, second fit.Data) {
	split := fit.SplitBy(len(data.Y), func(row int) bool { return 2*row >= len(data.Y) })
	return data.Subset(split.Train), data.Subset(split.Test)
}

func TestAgreesWithLibsvm(t *testing.T) {
	oracle := testenv.Oracle[struct {
		X, Probes []float32
		Y         []int
		Cases     map[string][]float32
	}](t, "oracle.json")
	if len(oracle.Cases) == 0 {
		t.Fatal("the oracle has no cases")
	}
	data := dataOf(kernel.View(len(oracle.Y), 5, oracle.X), oracle.Y)
	for spec, want := range oracle.Cases {
		got := scores(t, train(t, spec, data), kernel.View(len(oracle.Probes)/5, 5, oracle.Probes))
		for i, v := range got.Data {
			if !(math.Abs(float64(v-want[i])) < 0.01) {
				t.Errorf("%s: score %d is %g, and libsvm's is %g", spec, i, v, want[i])
				break
			}
		}
	}
}

func TestSpecRepeatsTheSearchsResult(t *testing.T) {
	data := blobs(90, 6, 3, 1.5)
	for _, spec := range []string{"", "search=pso", "c=3.14159:search=pso", "kernel=linear:multi=ovr", "kernel=poly"} {
		searched := train(t, spec, data)
		if again := train(t, strings.TrimPrefix(searched.Spec, "svm"), data); !reflect.DeepEqual(searched, again) {
			t.Errorf("%q chose %s, which trains another model", spec, searched.Spec)
		}
		if strings.Contains(spec, "c=") && !strings.Contains(searched.Spec, "c=3.14159") {
			t.Errorf("%q changed the given C: %s", spec, searched.Spec)
		}
	}
}

func TestSearchFindsANarrowKernel(t *testing.T) {
	data := blobs(700, 2, 1, 1)
	for i := range data.Y { // a chessboard, too fine for the data's own gamma
		row := data.X.Row(i)
		data.Y[i] = int(math.Floor(float64(row[0]))+math.Floor(float64(row[1]))) & 1
	}
	first, second := halves(dataOf(data.X, data.Y))
	plain := accuracy(t, train(t, "c=1", first), second)
	for _, spec := range []string{"", "search=pso", "multi=ovr"} {
		if got := accuracy(t, train(t, spec, first), second); got < plain+0.1 {
			t.Errorf("%q scores %.3f, and no search %.3f", spec, got, plain)
		}
	}
}

func TestASearchAmongManyClassesIsBounded(t *testing.T) {
	first, second := halves(blobs(6*(mostSearched+20), 16, mostSearched+20, 0.2))
	if v := newValidation(first, nil); v.classes() != mostSearched || v.tested != 3*mostSearched {
		t.Errorf("it tests %d samples of %d classes", v.tested, v.classes())
	}
	if got := accuracy(t, train(t, "", first), second); got < 0.99 {
		t.Errorf("accuracy is %.3f", got)
	}
}

func TestSameModelAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, classes := range []int{2, 4} {
		data := blobs(200, 45, classes, 4)
		for _, spec := range []string{"", "c=3:multi=ovr"} {
			runtime.GOMAXPROCS(1)
			one := train(t, spec, data)
			runtime.GOMAXPROCS(5)
			if !reflect.DeepEqual(one, train(t, spec, data)) {
				t.Errorf("%q on %d classes depends on the threads", spec, classes)
			}
		}
	}
}

// The optimality conditions are checked against a gradient computed afresh, in float64.
func TestOptimalWithAnyCache(t *testing.T) {
	t.Run("at once", func(t *testing.T) { checkOptimal(t, 0) })
	t.Run("in parts", func(t *testing.T) { checkOptimal(t, 160) })
}

func checkOptimal(t *testing.T, mostAtOnce int) {
	const cost, gamma = 20, 0.002
	data := blobs(400, 45, 2, 2.5)
	g := SVM{Kernel: infer.RBF, Gamma: gamma}.gram(newSamples(data.X, fit.ByClass(data.Y, 2)), nil)
	var solved [2]*worker
	for k, budget := range []int{1 << 20, 1} {
		w := &worker{gram: g, solver: solver{mostAtOnce: mostAtOnce}}
		w.fetch, w.budget, solved[k] = w.fetchRows, budget, w
		w.load(machine{0, 1})
		w.restart()
		w.train(t.Context(), cost, nil, 1000)
	}
	w := solved[0]
	if w.shrunk == nil || !slices.Equal(w.beta, solved[1].beta) {
		t.Fatal("the problem was never shrunk, or a small cache changes its solution")
	}
	top, bottom := math.Inf(-1), math.Inf(1)
	for i, beta := range w.beta {
		gradient := float64(w.label(i))
		for j, weight := range w.beta {
			var distance float64
			for k, v := range data.X.Row(g.rows[i]) {
				d := float64(v - data.X.Row(g.rows[j])[k])
				distance += d * d
			}
			gradient -= weight * math.Exp(-gamma*distance)
		}
		if beta < w.upper[i] {
			top = max(top, gradient)
		}
		if beta > w.lower[i] {
			bottom = min(bottom, gradient)
		}
	}
	if top-bottom > 2*tolerance {
		t.Errorf("a pair violates the conditions by %g", top-bottom)
	}
}

// bar records the progress of the only task.
type bar struct {
	total int
	steps []int
}

func (b *bar) Start(_ string, total int) fit.Task { b.total = total; return b }
func (b *bar) Note(string)                        {}
func (b *bar) Add(steps int)                      { b.steps = append(b.steps, steps) }
func (b *bar) Done()                              {}

func TestOneLargeMachineShowsProgress(t *testing.T) {
	var seen bar
	if _, err := parse(t, "c=1").Fit(fit.Observe(t.Context(), &seen), blobs(mostAtOnce+100, 2, 2, 1.5)); err != nil {
		t.Fatal(err)
	}
	sum := 0
	for _, steps := range seen.steps {
		sum += steps
	}
	if len(seen.steps) < 4 || sum != seen.total {
		t.Errorf("progress comes in the steps %v of %d", seen.steps, seen.total)
	}
}

func TestUnitsAndOffsetsDoNotMatter(t *testing.T) {
	for _, spec := range []string{"", "kernel=linear"} {
		var want float64
		for i, change := range [][2]float32{{1, 0}, {1e-6, 0}, {1e6, 0}, {1, 1e4}} {
			data := blobs(160, 4, 4, 0.7)
			for k, v := range data.X.Data {
				data.X.Data[k] = v*change[0] + change[1]
			}
			first, second := halves(data)
			got := accuracy(t, train(t, spec, first), second)
			if i == 0 {
				want = got
			}
			if got < 0.7 || math.Abs(got-want) > 0.03 {
				t.Errorf("%q: scale and offset %v give %.3f, not %.3f", spec, change, got, want)
			}
		}
	}
}

func TestAwkwardData(t *testing.T) {
	lonely := blobs(21, 8, 2, 0.2)
	lonely.Y[20], lonely.Classes = 2, 3
	kernel.Scale(lonely.X.Row(20), -3)
	for name, data := range map[string]fit.Data{
		"a class of one": lonely, "only classes of one": blobs(5, 8, 5, 0), "duplicates": blobs(30, 8, 3, 0), "many classes": blobs(120, 16, 40, 0.2),
	} {
		for _, spec := range []string{"", "multi=ovr", "kernel=arccos"} {
			if got := accuracy(t, train(t, spec, data), data); got < 1 {
				t.Errorf("%s: %q gets %.2f of its own training data right", name, spec, got)
			}
		}
	}
	zeros := dataOf(kernel.NewMatrix(6, 3), []int{0, 1, 0, 1, 0, 1})
	for _, kind := range infer.Similarities() {
		for _, v := range scores(t, train(t, "kernel="+kind, zeros), zeros.X).Data {
			if !(v >= 0 && v <= 1) {
				t.Errorf("%s scores constant data %g", kind, v)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	huge := blobs(20, 3, 2, 1)
	kernel.Scale(huge.X.Data, 1e25)
	for want, data := range map[string]fit.Data{
		"two classes": blobs(5, 3, 1, 1), "too large": huge, "up to 2500 classes": blobs(2501, 1, 2501, 1),
	} {
		if _, err := (SVM{}).Fit(t.Context(), data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := parse(t, "kernel=poly:degree=10:gamma=1e9:c=1").Fit(t.Context(), blobs(20, 3, 2, 1)); !errors.Is(err, errScale) {
		t.Errorf("a kernel that overflows gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (SVM{}).Fit(ctx, blobs(20, 3, 2, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit gives %v", err)
	}
}

func TestDamagedStageIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*modelfmt.Stage){
		"counts":  func(s *modelfmt.Stage) { s.Lists["counts"][0]++ },
		"classes": func(s *modelfmt.Stage) { s.Numbers["classes"]++ },
		"gamma":   func(s *modelfmt.Stage) { s.Numbers["gamma"] = 1e300 },
		"degree":  func(s *modelfmt.Stage) { s.Numbers["degree"] = 1e9 },
		"kernel":  func(s *modelfmt.Stage) { s.Words["kernel"] = "other" },
		"multi":   func(s *modelfmt.Stage) { s.Words["multi"] = "ovr" },
		"origin":  func(s *modelfmt.Stage) { s.Tensors["origin"] = s.Tensors["bias"] },
		"vectors": func(s *modelfmt.Stage) { delete(s.Tensors, "vectors") },
	} {
		stage := train(t, "c=1", blobs(30, 4, 3, 1))
		damage(&stage)
		if _, err := infer.NewChain([]modelfmt.Stage{stage}); err == nil {
			t.Errorf("wrong %s: accepted", name)
		}
	}
}

func BenchmarkFit(b *testing.B) {
	for name, data := range map[string]fit.Data{"narrow": blobs(16000, 14, 26, 1), "wide": blobs(7000, 512, 10, 7)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				train(b, "c=10", data)
			}
		})
	}
}
