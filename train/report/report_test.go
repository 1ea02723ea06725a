package report

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/internal/roster"
	"facerec/internal/testenv"
	"facerec/preprocess"
	"facerec/train"
)

// textOf parses a page as a browser does, and returns its text with that of its charts.
// It fails the test if the page could run or fetch anything.
func textOf(t *testing.T, p *Page) string {
	t.Helper()
	var written bytes.Buffer
	if err := p.Write(&written); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for node := range testenv.Must(html.Parse(&written)).Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data + "|")
		} else if slices.Contains([]string{"script", "link", "a", "u"}, node.Data) {
			t.Errorf("the page has the element %s", node.Data)
		}
		for _, attribute := range node.Attr {
			if strings.HasPrefix(attribute.Key, "on") || attribute.Key == "src" && !strings.HasPrefix(attribute.Val, "data:image/") || strings.Contains(attribute.Val, "ZgotmplZ") {
				t.Errorf("the page has %s=%q", attribute.Key, attribute.Val)
			}
			if encoded, isChart := strings.CutPrefix(attribute.Val, "data:image/svg+xml;base64,"); isChart {
				chart := xml.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
				for token, err := chart.Token(); !errors.Is(err, io.EOF); token, err = chart.Token() {
					if label, isText := testenv.Must(token, err).(xml.CharData); isText {
						text.WriteString("chart:" + string(label) + "|")
					}
				}
			}
		}
	}
	return text.String()
}

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

// evaluationOf has four tests of each class. The first class's last two are taken for the second.
func evaluationOf(classes ...string) *train.Evaluation {
	e := &train.Evaluation{Classes: classes, Data: new(train.Dataset)}
	r := train.Result{Name: "<u>pipe</u>", Accuracy: 0.75, Splits: []float64{0.75}, Features: kernel.NewMatrix(4*len(classes), 2)}
	for sample := range r.Features.Rows {
		p := train.Prediction{Sample: sample, Truth: sample / 4, Class: sample / 4}
		if sample == 2 || sample == 3 {
			p.Class, p.Margin = 1, float32(sample)
		}
		copy(r.Features.Row(sample), []float32{float32(p.Truth), float32(sample%4) / 9})
		r.Predictions, e.Data.Labels = append(r.Predictions, p), append(e.Data.Labels, classes[p.Truth])
		e.Data.Paths = append(e.Data.Paths, "sample.png")
	}
	e.Results = []train.Result{r}
	return e
}

func TestEvaluationCountsRight(t *testing.T) {
	e := evaluationOf("oak", "elm")
	text := textOf(t, Evaluation(t.Context(), "wood", e))
	expect(t, text, "75.00%", "|oak|4|50.0%|100.0%|elm (2)|", "|elm|4|100.0%|66.7%|", "|oak|2|2|", "oak → elm|sample.png", "chart:elm|")
	e.Data.Paths = nil
	expect(t, textOf(t, Evaluation(t.Context(), "wood", e)), "|4|oak|elm|3.00|\n|3|oak|elm|2.00|")
}

func TestClassNamesStayText(t *testing.T) {
	names := []string{`<script>a()</script>`, `" onload="a()`, `</text><u>&amp;`, "{{.}}", `$\frac$`, "李"}
	text := textOf(t, Evaluation(t.Context(), "<u>data", evaluationOf(append(names, "a\x1b[2J\u202e\xff")...)))
	expect(t, text, names...)
	expect(t, text, "<u>data", "chart:<u>pipe</u>", "chart:</text><u>&amp;", "chart:a\ufffd[2J\ufffd\ufffd")
}

func TestManyClassesGetAPictureForAMatrix(t *testing.T) {
	var classes []string
	for i := range mostNamed + 1 {
		classes = append(classes, fmt.Sprint("c", i))
	}
	c := confusionOf(classes, evaluationOf(classes...).Results[0].Predictions)
	if got := new(Page).confusionPanel(c); got.Matrix != nil || len(got.Tiles) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestEachSampleIsShownOnce(t *testing.T) {
	all := []train.Prediction{{Sample: 1, Class: 1, Margin: 1}, {Sample: 2}, {Sample: 1, Class: 2, Margin: 5}, {Sample: 3, Class: 1, Margin: 2}}
	if got := worstMistakes(all); !reflect.DeepEqual(got, all[2:]) {
		t.Errorf("got %v", got)
	}
}

func TestDoor(t *testing.T) {
	for _, strangers := range []int{0, 200} {
		trial := roster.TrialResult{Members: 5}
		for i, rate := range DoorRates() {
			trial.Tallies = append(trial.Tallies, roster.Tally{Rate: rate, Threshold: float32(i) / 100, Probes: 100, Missed: i, Strangers: strangers, LetIn: strangers / (i + 2), Absentees: 100})
		}
		text := textOf(t, Door("staff", trial, trial.Tallies[23]))
		expect(t, text, "23.00%", "|1 in 1000 (in use)|0.230|23 of 100 (23.00%)|", "|1 in 10|", "chart:members missed (%)")
		if strings.Contains(text, "chart:strangers|") != (strangers > 0) {
			t.Errorf("the curve of %d strangers is wrongly there, or missing", strangers)
		}
	}
}

func trained(t *testing.T, spec string) *infer.Model {
	data := testenv.Must(train.Load(testenv.Sample("faces/visitors"), ""))
	result := testenv.Must(train.Train(t.Context(), data, testenv.Must(train.ParsePipeline(spec)), train.Options{Subject: train.Things}))
	return testenv.Must(infer.New(result.Model))
}

func TestModelsShowWhatTheyLearnt(t *testing.T) {
	for spec, want := range map[string][]string{
		"resize:23x28,pca:9,lda:2,svm:c=1":                       {"Eigenfaces of stage 1", "mean", "Fisherfaces of stage 2", "chart:variance kept (%)", "9 of 9"},
		"resize:46x56,median,wavelet:2,2dpca:4,dbn:8:epochs=2":   {"median, 46x56", "diagonal|level 2", "approximation|level 2, kept", "RBM filters", "4 of 4"},
		"resize:20x24,tantriggs:both,lbp,rbm:8:epochs=1,svm:c=1": {"plane 2 of 20x24x2", "lbp, 118 values", "RBM filters"},
	} {
		expect(t, textOf(t, Model("m", trained(t, spec), nil)), want...)
	}
}

// With every component that its lines or its training set have, a picture comes back exactly.
func TestReconstructionsEndAtThePicture(t *testing.T) {
	for spec, components := range map[string]int{"resize:8x12,pca:27,svm:c=1": 27, "resize:8x12,2dpca:8,svm:c=1": 8} {
		model := trained(t, spec)
		input := testenv.Must(inputOf(model, testenv.Must(preprocess.DecodeFile(testenv.Sample("faces/visitors/s32/2.png")))))
		for i, v := range new(Page).trace(model.Spec.Stages, input)[0].rebuilt(components) {
			if math.Abs(float64(v-input.Data[i])) > 0.5 {
				t.Fatalf("%s: pixel %d is %v, want %v", spec, i, v, input.Data[i])
			}
		}
	}
}
