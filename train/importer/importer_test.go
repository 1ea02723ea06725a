package importer_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"facerec/internal/hint"
	"facerec/internal/testenv"
	"facerec/internal/testenv/doormodel"
	"facerec/modelfmt"
	"facerec/train/importer"
	"facerec/train/onnx"
)

// source reads a small network of the repository, or one of the test data if its name starts with "models/".
func source(t *testing.T, name string) *importer.Source {
	t.Helper()
	if name == "" {
		return nil
	}
	path := testenv.Sample("networks/" + name + ".onnx")
	if strings.HasPrefix(name, "models/") {
		if path = testenv.Shared(t, name); testing.Short() {
			t.Skip("real networks take too long for -short")
		}
	}
	graph, err := onnx.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return &importer.Source{Name: filepath.Base(path), Graph: graph}
}

func build(t *testing.T, options importer.Options) *modelfmt.Model {
	t.Helper()
	model, err := importer.Build(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestScalingIsChosenAndDecidesTheIdentity(t *testing.T) {
	embedder := source(t, "fisherfaces")
	chosen := build(t, importer.Options{Embedder: embedder})
	if !strings.HasPrefix(chosen.Training["scaling"], "symmetric") {
		t.Errorf("the scaling is %s", chosen.Training["scaling"])
	}
	spelled := *importer.ScalingNamed("symmetric")
	spelled.Name = "custom"
	renamed := &importer.Source{Name: "another name", Graph: embedder.Graph}
	if same := build(t, importer.Options{Embedder: renamed, Scaling: &spelled}); same.Embedding.ID != chosen.Embedding.ID {
		t.Error("the same network and conventions have another identity")
	}
	if other := build(t, importer.Options{Embedder: embedder, Scaling: importer.ScalingNamed("imagenet")}); other.Embedding.ID == chosen.Embedding.ID {
		t.Error("another scaling has the same identity")
	}
}

func TestColoursFollowTheirChannelsUnderBGR(t *testing.T) {
	scaling := &importer.Scaling{Mean: [3]float32{10, 20, 30}, Deviation: [3]float32{1, 2, 4}}
	options := importer.Options{Features: source(t, "liveness-constant"), Layer: "t0", Scaling: scaling}
	rgb := build(t, options)
	options.BGR = true
	bgr := build(t, options)
	answers, err := onnx.Answers(&bgr.Stages[0], [][]float32{make([]float32, 3*80*80)})
	if got := answers[0][0]; err != nil || math.Abs(float64(got[0]+7.5))+math.Abs(float64(got[2]+10)) > 1e-3 {
		t.Errorf("black becomes %v (%v), want -7.5 for blue first and -10 for red last", got, err)
	}
	if rgb.Embedding.ID == bgr.Embedding.ID || bgr.Embedding.Impostors != nil {
		t.Errorf("features have the embedding %+v as RGB and %+v as BGR", rgb.Embedding, bgr.Embedding)
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ detector, embedder, liveness, want string }{
		{"", "", "", "no network"},
		{"", "untrained", "", "cannot tell the sample faces apart"},
		{"", "classifier", "", "gives 10 values"},
		{"fisherfaces", "", "", "not a YuNet"},
		{"", "fisherfaces", "liveness-constant", "takes a detector"},
		{"", doormodel.Detector, "", "is a face detector"},
		{"", doormodel.Liveness, "", "gives 3 values"},
		{doormodel.Detector, "", doormodel.Detector, "is a face detector"},
		{doormodel.Detector, "", "untrained", "gives 32 values"},
		{doormodel.Detector, "", "liveness-constant", "does not depend on its input"},
		{doormodel.Detector, "", "liveness-credulous", "16 of 16 grey prints for living faces"},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := importer.Build(t.Context(), importer.Options{Detector: source(t, test.detector), Embedder: source(t, test.embedder), Liveness: source(t, test.liveness)})
			if err == nil || !strings.Contains(err.Error(), test.want) || hint.Of(err) == "" {
				t.Errorf("got %v, with the hint %q", err, hint.Of(err))
			}
		})
	}
}

func TestLivenessEndsInOneSoftmax(t *testing.T) {
	const brightness = 100
	picture, live := slices.Repeat([]float32{brightness}, 3*80*80), math.Exp(0.05*brightness-6)
	for _, ending := range []string{"logits", "softmax", "quotient"} {
		model := build(t, importer.Options{Detector: source(t, doormodel.Detector), Liveness: source(t, "liveness-"+ending)})
		answers, err := onnx.Answers(model.Liveness, [][]float32{picture})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := float64(answers[0][0][1]), live/(live+2); math.Abs(got-want) > 1e-3 {
			t.Errorf("with %s, live has the probability %v, want %v", ending, got, want)
		}
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := importer.Build(ctx, importer.Options{Embedder: source(t, "fisherfaces")}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMobileFaceNet(t *testing.T) {
	model := build(t, importer.Options{Detector: source(t, doormodel.Detector), Embedder: source(t, doormodel.Embedder)})
	if !strings.HasPrefix(model.Training["scaling"], "imagenet") {
		t.Errorf("the scaling is %s", model.Training["scaling"])
	}
	door := doormodel.Open(t)
	if model.Embedding.ID != door.Spec.Embedding.ID {
		t.Error("adding liveness changed the identity")
	}
	if alone := build(t, importer.Options{Embedder: source(t, doormodel.Embedder), Scaling: importer.ScalingNamed("imagenet")}); alone.Embedding.Impostors.Mean < door.Spec.Embedding.Impostors.Mean+0.03 {
		t.Errorf("without a detector, strangers are expected at %+v, as if crops were sure to be aligned", alone.Embedding.Impostors)
	}
	// On LFW, one pair of different people in 100,000 passes 0.46 to 0.48.
	if threshold := door.Threshold(1, 0); threshold < 0.46 || threshold > 0.54 {
		t.Errorf("the threshold is %v", threshold)
	}
}
