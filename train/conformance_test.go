package train

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"facerec/infer"
	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const (
	side         = 16
	stripeKinds  = 4
	stripesEach  = 12
	reshapeToUse = "reshape:16x16,"
)

// stripes is a table of small noisy pictures, whose classes differ in the direction of their stripes.
func stripes(seed uint64) *Dataset {
	random := rand.New(rand.NewPCG(seed, 0))
	data := &Dataset{Input: modelfmt.Input{Kind: modelfmt.Table, Channels: side * side}}
	for i := range stripeKinds * stripesEach {
		class := i % stripeKinds
		down, across := math.Sincos(math.Pi * float64(class) / stripeKinds)
		for pixel := range side * side {
			wave := math.Sin(0.9 * (across*float64(pixel%side) + down*float64(pixel/side)))
			data.Values = append(data.Values, float32(math.Round(128+70*wave+30*random.Float64())))
		}
		data.Labels = append(data.Labels, string(rune('a'+class)))
	}
	return data
}

// examplePipelines has a pipeline for each example of each method.
func examplePipelines(t testing.TB) []string {
	specs := []string{reshapeToUse + "pca:8,stretch:inf,svm"}
	for _, method := range Methods() {
		if len(method.Examples) == 0 {
			t.Errorf("%s has no example for the conformance suite", method.Name)
		}
		for _, example := range method.Examples {
			if method.Role != fit.Classifier {
				example += ",svm:c=10"
			}
			specs = append(specs, reshapeToUse+example)
		}
	}
	return specs
}

func trainOn(t testing.TB, data *Dataset, spec string, threads int) (*modelfmt.Model, error) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	pipeline, err := ParsePipeline(spec)
	if err != nil {
		t.Fatal(err)
	}
	trained, err := Train(t.Context(), data, pipeline, Options{Seed: 3})
	if err != nil {
		return nil, err
	}
	return trained.Model, nil
}

func scoresOf(model *modelfmt.Model, rows []float32) []float32 {
	in := infer.Batch{Shape: infer.Vector(side * side), N: len(rows) / (side * side), Data: rows}
	return testenv.Must(testenv.Must(infer.NewChain(model.Stages)).Run(new(infer.Workspace), in)).Data
}

func TestEveryStageConforms(t *testing.T) {
	data, unseen := stripes(1), stripes(2)
	for _, spec := range examplePipelines(t) {
		t.Run(strings.TrimPrefix(spec, reshapeToUse), func(t *testing.T) {
			model := testenv.Must(trainOn(t, data, spec, 1))
			file := testenv.Must(modelfmt.Encode(model))
			if !bytes.Equal(file, testenv.Must(modelfmt.Encode(testenv.Must(trainOn(t, data, spec, 3))))) {
				t.Error("the same seed gave other bytes on three threads")
			}
			if !slices.Equal(data.Values, stripes(1).Values) {
				t.Fatal("training changed its data")
			}
			loaded, scores := testenv.Must(modelfmt.Decode(file)), scoresOf(model, unseen.Values)
			if !slices.Equal(scores, scoresOf(loaded, unseen.Values)) {
				t.Error("the loaded model gives other scores")
			}
			if !slices.Equal(scores[:stripeKinds], scoresOf(loaded, unseen.Values[:side*side])) {
				t.Error("a sample's scores depend on the others in its batch")
			}
			running := testenv.Must(infer.New(loaded))
			checkLearnt(t, running, unseen)
			checkRefusesNaN(t, running, spec)
		})
	}
}

func checkLearnt(t *testing.T, model *infer.Model, unseen *Dataset) {
	t.Helper()
	right := 0
	for i, p := range testenv.Must(model.NewSession().ClassifyRows(unseen.Values)) {
		if model.Label(p, true) == unseen.Labels[i] {
			right++
		}
	}
	if right < len(unseen.Labels)*3/5 {
		t.Errorf("%d of %d unseen samples are right", right, len(unseen.Labels))
	}
}

func checkRefusesNaN(t *testing.T, model *infer.Model, spec string) {
	t.Helper()
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		spoilt := stripes(1)
		spoilt.Values[5] = float32(bad)
		if _, err := trainOn(t, spoilt, spec, 1); err == nil {
			t.Errorf("training took %v", bad)
		}
		predictions := testenv.Must(model.NewSession().ClassifyRows(spoilt.Values[:2*side*side]))
		if predictions[0].Err() == nil || predictions[0].Known || predictions[1].Err() != nil {
			t.Errorf("a row with %v and a sound one gave %v", bad, predictions)
		}
	}
}
