package train

import (
	"math/rand/v2"
	"slices"
	"testing"

	"facerec/infer"
	"facerec/internal/testenv"
	"facerec/modelfmt"
)

const cloudWidth = 6

func cloud(random *rand.Rand, n int, centre, spread float64) []float32 {
	values := make([]float32, n*cloudWidth)
	for i := range values {
		values[i] = float32(centre + spread*random.NormFloat64())
	}
	return values
}

// knownShare trains on two classes, and returns a function that gives the share of rows that get a name.
func knownShare(t *testing.T, a, b []float32) func(rows []float32) float64 {
	t.Helper()
	data := &Dataset{
		Input: modelfmt.Input{Kind: modelfmt.Table, Channels: cloudWidth}, Values: slices.Concat(a, b),
		Labels: slices.Concat(slices.Repeat([]string{"a"}, len(a)/cloudWidth), slices.Repeat([]string{"b"}, len(b)/cloudWidth)),
	}
	session := testenv.Must(infer.New(testenv.Must(trainOn(t, data, "standardize,svm:c=10", 1)))).NewSession()
	return func(rows []float32) float64 {
		known := slices.DeleteFunc(testenv.Must(session.ClassifyRows(rows)), func(p infer.Prediction) bool { return !p.Known })
		return float64(len(known)*cloudWidth) / float64(len(rows))
	}
}

func TestASmallWideClassIsKeptToo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	share := knownShare(t, cloud(random, 1000, 0, 1), cloud(random, 15, 30, 6))
	common, rare, neither := share(cloud(random, 1000, 0, 1)), share(cloud(random, 1000, 30, 6)), share(cloud(random, 100, -60, 6))
	if common < 0.99 || rare < 0.98 || neither > 0 {
		t.Errorf("named: %v of the large class, %v of the small one, and %v of neither", common, rare, neither)
	}
}

func TestOneSampleAClassStillGivesUnknown(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	share := knownShare(t, cloud(random, 1, 0, 1), cloud(random, 1, 10, 1))
	if near, far := share(cloud(random, 100, 10, 1)), share(cloud(random, 100, 50, 1)); near < 1 || far > 0 {
		t.Errorf("named: %v of the near rows, and %v of the far ones", near, far)
	}
}
