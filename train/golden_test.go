package train

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"facerec/infer"
	"facerec/internal/testenv"
	"facerec/modelfmt"
)

var addGoldens = flag.Bool("add-goldens", false, "write the golden models that are missing")

// Together these have every kind of stage that training makes. A released file is never written again.
var goldenPipelines = map[string]string{
	"v1-patterns": "grey,median,equalize,tantriggs:both,lbp:1:2:grid=1x2:last=2,standardize,whiten:6:rest=16,unit,pca:5,stretch:16,svm:c=10",
	"v1-wavelets": "resize:12x12,wavelet:1:db2:all,2dpca:3,sammon:3,mcdfc:folds=2",
	"v1-pcanet":   "resize:8x8,pcanet:2:filter=3,dbn:8",
	"v1-arccos":   "lbp:fold:codes=ri,pca:4,stretch:inf,svm:c=10",
	"v1-poly":     "clbp,pca:4,svm:kernel=poly:degree=2:multi=ovr:c=10",
	"v1-hybrid":   "resize:8x8,hbpnn:3",
	"v1-radial":   "resize:8x8,hrbfnn",
}

type goldenAnswers struct {
	Scores      []float32
	Predictions []infer.Prediction
}

func answersOf(model *modelfmt.Model) goldenAnswers {
	rows := stripes(2).Values[:stripeKinds*side*side]
	return goldenAnswers{scoresOf(model, rows), testenv.Must(testenv.Must(infer.New(model)).NewSession().ClassifyRows(rows))}
}

func TestGoldenModelsGiveTheirRecordedAnswers(t *testing.T) {
	for name, spec := range goldenPipelines {
		path := filepath.Join("testdata", "golden", name)
		if _, err := os.Stat(path + ".model"); *addGoldens && errors.Is(err, fs.ErrNotExist) {
			model := testenv.Must(trainOn(t, stripes(1), reshapeToUse+spec, 1))
			if err := errors.Join(modelfmt.Save(path+".model", model), os.WriteFile(path+".json", testenv.Must(json.Marshal(answersOf(model))), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		var want goldenAnswers
		if err := json.Unmarshal(testenv.Must(os.ReadFile(path+".json")), &want); err != nil {
			t.Fatal(err)
		}
		got := answersOf(testenv.Must(modelfmt.Load(path + ".model")))
		near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 2e-3 }
		for i, score := range got.Scores {
			if !near(score, want.Scores[i]) {
				t.Errorf("%s: score %d is %v, want %v", name, i, score, want.Scores[i])
			}
		}
		for i, p := range got.Predictions {
			if w := want.Predictions[i]; p.Class != w.Class || p.Known != w.Known || !near(p.Score, w.Score) {
				t.Errorf("%s: row %d gives %v, want %v", name, i, p, w)
			}
		}
	}
}
