package planar

import (
	"slices"
	"strings"
	"testing"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/internal/testenv"
	"facerec/train/fit"
	"facerec/train/subspace"
)

func readOracle(t *testing.T) (map[string][]float32, fit.Data) {
	t.Helper()
	oracle := testenv.Oracle[map[string][]float32](t, "oracle.json")
	return oracle, fit.Data{X: kernel.View(3, 48, oracle["pictures"]), Shape: infer.Shape{C: 1, H: 6, W: 8}, Y: []int{0, 1, 1}, Classes: 2}
}

func transform(t *testing.T, method fit.Fitter, training, data fit.Data) fit.Data {
	t.Helper()
	stages, err := method.Fit(t.Context(), training)
	if err == nil {
		data, err = data.Apply(t.Context(), stages...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPCA2DMatchesNumPy(t *testing.T) {
	oracle, data := readOracle(t)
	twoAxes := float64(oracle["energy"][0] + oracle["energy"][1])
	for _, size := range []subspace.Size{{Dims: 3}, {Share: twoAxes + 0.01}} {
		testenv.Near(t, transform(t, PCA2D{size}, data, data).X.Data, oracle["projected"], 0.01)
	}
	if got := transform(t, PCA2D{subspace.Size{Dims: 20}}, data, data).Shape; got != data.Shape {
		t.Errorf("20 axes of lines of 8 values give %v", got)
	}
}

func TestPCANetMatchesSciPy(t *testing.T) {
	oracle, data := readOracle(t)
	net := PCANet{Filters: []int{3, 2}, Side: 3, BlockWidth: 4, BlockHeight: 3, Overlap: 0.5}
	testenv.Near(t, transform(t, net, data, data).X.Data, oracle["histograms"], 1e-3)
}

func TestPCANetFindsNoSignsInAFlatRegion(t *testing.T) {
	_, data := readOracle(t)
	flat := fit.Data{X: kernel.View(1, 81, slices.Repeat([]float32{201.7}, 81)), Shape: infer.Shape{C: 1, H: 9, W: 9}}
	got := transform(t, PCANet{Filters: []int{3}, Side: 3, BlockWidth: 3, BlockHeight: 3}, data, flat).X.Data
	const middleBlock = 4 * 8
	testenv.Near(t, got[middleBlock:][:8], []float32{1, 0, 0, 0, 0, 0, 0, 0}, 1e-5)
}

func TestVectorsAreRefused(t *testing.T) {
	_, data := readOracle(t)
	data.Shape = infer.Vector(48)
	for _, method := range []fit.Fitter{PCA2D{}, PCANet{Filters: []int{2}, Side: 3}} {
		if _, err := method.Fit(t.Context(), data); err == nil || !strings.Contains(err.Error(), "needs pictures") {
			t.Errorf("%T: %v", method, err)
		}
	}
}
