package subspace

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/internal/testenv"
	"facerec/train/fit"
)

// labelled gives the rows to the classes in turn.
func labelled(x fit.Matrix, classes int) fit.Data {
	y := make([]int, x.Rows)
	for i := range y {
		y[i] = i % classes
	}
	return fit.Data{X: x, Shape: infer.Vector(x.Cols), Y: y, Classes: classes, Seed: 1}
}

func oracle(t *testing.T) (fit.Data, map[string][]float32) {
	t.Helper()
	want := testenv.Oracle[map[string][]float32](t, "oracle.json")
	return labelled(kernel.View(48, 6, want["x"]), 4), want
}

func transform(ctx context.Context, fitter fit.Fitter, data fit.Data) (fit.Matrix, error) {
	stages, err := fitter.Fit(ctx, data)
	if err == nil {
		data, err = data.Apply(ctx, stages...)
	}
	return data.X, err
}

func mustTransform(t testing.TB, fitter fit.Fitter, data fit.Data) fit.Matrix {
	t.Helper()
	out, err := transform(t.Context(), fitter, data)
	if err != nil {
		t.Fatalf("%T%+v: %v", fitter, fitter, err)
	}
	return out
}

// gap is the distance between two vectors, relative to the second's length.
func gap(got, want []float32) float64 {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	d := make([]float32, len(got))
	difference(d, got, want)
	return math.Sqrt(float64(kernel.Dot(d, d) / kernel.Dot(want, want)))
}

// columnGap is gap for matrices whose columns have no particular sign.
func columnGap(got, want fit.Matrix) float64 {
	a, b := transposed(got), transposed(want)
	fixSigns(a)
	fixSigns(b)
	return gap(a.Data, b.Data)
}

func TestAgreesWithScikitLearn(t *testing.T) {
	data, want := oracle(t)
	for name, fitter := range map[string]fit.Fitter{
		"pca": PCA{Size{Dims: 3}}, "pca-share": PCA{Size{Share: 0.9}}, "lda": LDA{},
		"ppca": PPCA{Size{Dims: 3}}, "mds": MDS{Size{Dims: 3}}, "mfa": MFA{Dims: 3, Shrink: 0.1},
	} {
		if d := columnGap(mustTransform(t, fitter, data), kernel.View(48, len(want[name])/48, want[name])); !(d < 1e-3) {
			t.Errorf("%s is off by %g", name, d)
		}
	}
	// Whitening is defined up to a rotation, which inner products don't see.
	got, white := mustTransform(t, WCCN{Shrink: 0.2}, data), kernel.View(48, 6, want["wccn"])
	if d := gap(productT(got, got).Data, productT(white, white).Data); !(d < 1e-3) {
		t.Errorf("wccn is off by %g", d)
	}
	residuals, means := kernel.NewMatrix(48, 6), classMeans(data.X, data.Y, 4)
	for i, class := range data.Y {
		difference(residuals.Row(i), data.X.Row(i), means.Row(class))
	}
	if got := oracleShrinkage(widened(product(transposed(residuals), residuals)), 48); math.Abs(got-float64(want["oas"][0])) > 1e-4 {
		t.Errorf("the shrinkage is %g, not %g", got, want["oas"][0])
	}
}

// planted returns data of the given rank, whose components fade by a factor each.
func planted(rows, cols, rank int, fade float64) fit.Matrix {
	random := rand.New(rand.NewPCG(7, 8))
	axes := orthonormal(gaussian(random, rank, cols, 1))
	for k := range rank {
		kernel.Scale(axes.Row(k), float32(math.Pow(fade, float64(k))))
	}
	return product(gaussian(random, rows, rank, 1), axes)
}

func TestEveryRouteFindsTheSameComponents(t *testing.T) {
	rows, cols := 410, 420
	if testing.Short() {
		rows, cols = 50, 60
	}
	for _, rank := range []int{4, 45} {
		x := planted(rows, cols, rank, 0.9)
		mean, size := fit.Mean(x), Size{Dims: 6}
		covariance, err1 := centered(x, mean).scatter(t.Context())
		want, err2 := eigen(covariance)
		byGram, err3 := principalByGram(t.Context(), x, mean, size)
		unformed, err4 := centered(x, mean).operator(t.Context())
		iterated, err5 := unformed.iterate(t.Context(), size.Dims)
		if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
			t.Fatal(err)
		}
		for name, got := range map[string]Spectrum{"Gram": byGram, "iteration": iterated.first(unformed.rank(iterated))} {
			if d := gap(got.Vectors.Data, want.first(min(rank, 6)).Vectors.Data); !(d < 1e-3) {
				t.Errorf("rank %d by %s: %d vectors, off by %g", rank, name, got.Vectors.Rows, d)
			}
		}
	}
}

func TestSmallColumnSurvivesALargeOne(t *testing.T) {
	x := gaussian(rand.New(rand.NewPCG(1, 1)), 200, 3, 1)
	for i := range x.Rows {
		x.Row(i)[0] *= 1e5
	}
	if got := mustTransform(t, PCA{Size{Dims: 3}}, labelled(x, 2)).Cols; got != 3 {
		t.Errorf("kept %d of 3 dimensions", got)
	}
}

type notes struct{ lines []string }

func (n *notes) Start(string, int) fit.Task { return fit.Start(context.Background(), "", 0) }
func (n *notes) Note(text string)           { n.lines = append(n.lines, text) }

// layers has every method, asking for 9 dimensions.
var layers = map[string]fit.Fitter{
	"pca": PCA{Size{Dims: 9}}, "lda": LDA{Dims: 9, Shrink: Firm}, "lda unshrunk": LDA{Dims: 9}, "wccn": WCCN{Shrink: Auto},
	"ppca": PPCA{Size{Dims: 9}}, "mds": MDS{Size{Dims: 9}}, "mfa": MFA{Dims: 9, Shrink: Firm}, "mfa unshrunk": MFA{Dims: 9},
	"sammon": Sammon{Size: Size{Dims: 9}}, "sne": SNE{Size: Size{Dims: 9}},
}

func TestAwkwardDataIsHandled(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	constantColumns, twins := gaussian(random, 30, 5, 1), gaussian(random, 3, 5, 1).Gather(slices.Repeat([]int{0, 1, 2}, 4))
	for i := range constantColumns.Rows {
		copy(constantColumns.Row(i), []float32{0.1, 0})
	}
	lonely := labelled(gaussian(random, 20, 4, 1), 2)
	lonely.Y[0], lonely.Classes = 2, 3
	for what, data := range map[string]fit.Data{
		"low rank": labelled(planted(40, 12, 3, 1), 4), "constant columns": labelled(constantColumns, 3),
		"more columns than rows": labelled(gaussian(random, 8, 70, 1), 2), "a class of one": lonely,
		"only classes of one": labelled(gaussian(random, 4, 6, 1), 4), "duplicates": labelled(twins, 3),
		"one column": labelled(gaussian(random, 12, 1, 1), 2), "two rows": labelled(gaussian(random, 2, 3, 1), 2),
	} {
		for name, fitter := range layers {
			var told notes
			out, err := transform(fit.Observe(t.Context(), &told), fitter, data)
			switch size := float64(kernel.Dot(out.Data, out.Data)); {
			case err != nil:
				t.Errorf("%s on %s: %v", name, what, err)
			case !(size > 1e-3 && size < 1e7):
				t.Errorf("%s on %s: the outputs' squares add up to %g", name, what, size)
			case name != "wccn" && (out.Cols >= 9 || !strings.Contains(strings.Join(told.lines, ""), ":9 keeps")):
				t.Errorf("%s on %s keeps %d dimensions, and says %q", name, what, out.Cols, told.lines)
			}
		}
	}
}

func TestHopelessDataIsRefused(t *testing.T) {
	same := kernel.View(6, 2, slices.Repeat([]float32{0.3, 7}, 6))
	huge := gaussian(rand.New(rand.NewPCG(1, 1)), 6, 2, 1e25)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, fitter := range layers {
		if _, err := fitter.Fit(t.Context(), labelled(same, 2)); !errors.Is(err, errConstant) && name != "wccn" {
			t.Errorf("%s on equal samples: %v", name, err)
		}
		if _, err := fitter.Fit(t.Context(), labelled(huge, 2)); !errors.Is(err, errOverflow) {
			t.Errorf("%s on huge values: %v", name, err)
		}
		if _, err := fitter.Fit(cancelled, labelled(planted(9, 3, 3, 1), 2)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", name, err)
		}
	}
	if _, err := (Stretch{L: 1 << 20}).Fit(t.Context(), labelled(kernel.NewMatrix(2, 1000), 2)); err == nil {
		t.Error("a stretch of 4 GB is accepted")
	}
}

// The paper's equation 11.
func TestStretchTendsToTheArcCosineKernel(t *testing.T) {
	x := gaussian(rand.New(rand.NewPCG(1, 1)), 5, 3, 1)
	stretched := mustTransform(t, Stretch{L: 20000}, labelled(x, 1))
	similarity, lifted, want := &infer.Similarity{Kind: infer.ArcCosLinear}, kernel.NewMatrix(5, 4), kernel.NewMatrix(5, 5)
	for i := range x.Rows {
		similarity.Lift(lifted.Row(i), x.Row(i))
	}
	similarity.Anchors(5, 3, func(dst []float32, i int) { copy(dst, lifted.Row(i)) }).Compare(want, lifted)
	if d := gap(productT(stretched, stretched).Data, want.Data); !(d < 0.04) {
		t.Errorf("inner products are off by %g", d)
	}
}

func BenchmarkPCA(b *testing.B) {
	for name, shape := range map[string][2]int{"wide": {200, 20000}, "tall": {50000, 256}, "large": {4000, 8000}} {
		b.Run(name, func(b *testing.B) {
			data := labelled(planted(shape[0], shape[1], 250, 0.99), 2)
			for b.Loop() {
				if _, err := (PCA{Size{Dims: 128}}).Fit(b.Context(), data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
