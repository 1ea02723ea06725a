package onnx_test

import (
	"image"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/onnx"
)

// tinted matches picture in testdata/real.py.
func tinted(name string, side int) []float32 {
	file := testenv.Must(os.Open(testenv.Sample("faces/train/" + name)))
	defer file.Close()
	grey := testenv.Must(png.Decode(file)).(*image.Gray)
	var planes []float32
	for _, gain := range []float32{1, 0.875, 0.75} {
		for i := range side * side {
			planes = append(planes, gain*float32(grey.GrayAt(i%side*grey.Rect.Dx()/side, i/side*grey.Rect.Dy()/side).Y))
		}
	}
	return planes
}

// cosine compares want with evenly spaced values of got, which are all of them where the lengths are equal.
func cosine(got, want []float32) float64 {
	step := 1
	if len(got) > len(want) {
		step = len(got)/128 | 1
	}
	var ab, aa, bb float64
	for i, v := range want {
		a, b := float64(got[i*step]), float64(v)
		ab, aa, bb = ab+a*b, aa+a*a, bb+b*b
	}
	return ab / math.Sqrt(aa*bb)
}

func sfaceShaped(t *testing.T) string {
	script, path := testenv.Shared(t, "tools/sface-shaped.py"), filepath.Join(t.TempDir(), "sface.onnx")
	python := testenv.Program(t, "python3")
	if exec.Command(python, "-c", "import onnx").Run() != nil {
		t.Skip("needs python3 with the onnx package")
	}
	if output, err := exec.Command(python, script, path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

func TestRealNetworksAgreeWithONNXRuntime(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short; `make test-networks` runs it on every kind of processor")
	}
	oracle := testenv.Oracle[map[string][][]float32](t, "real.json")
	for role, file := range map[string]string{
		"detector": "face_detection_yunet_2023mar.onnx", "embedder": "mobilefacenet.onnx", "liveness": "MiniFASNetV2.onnx", "sface": "",
	} {
		t.Run(role, func(t *testing.T) {
			path := testenv.Shared(t, "models/"+file)
			if role == "sface" {
				path = sfaceShaped(t)
			}
			stage := testenv.Must(testenv.Must(onnx.ReadFile(path)).Compile(onnx.Options{BGR: role == "detector" || role == "liveness"}))
			if role == "embedder" {
				stage = onnx.Scaled(stage, [3]float32{123.675, 116.28, 103.53}, [3]float32{58.395, 57.12, 57.375})
			}
			side := int(stage.Numbers["width"])
			stage = testenv.Must(onnx.Compact(stage, [][]float32{tinted("s05/1.png", side), tinted("s06/1.png", side)}))
			worst := 2.0
			for key, want := range oracle {
				if face, ok := strings.CutPrefix(key, role+" "); ok {
					for i, got := range testenv.Must(onnx.Answers(stage, [][]float32{tinted(face, side)}))[0] {
						worst = min(worst, cosine(got, want[i]))
					}
				}
			}
			if t.Logf("the worst cosine is %.5f", worst); !(worst >= 0.999 && worst < 1.001) {
				t.Fail()
			}
		})
	}
}

func weightTypes(stage *modelfmt.Stage) (types []modelfmt.Type) {
	for _, part := range stage.Parts {
		types = append(types, part.Tensors["weights"].Type)
	}
	return types
}

func TestCompact(t *testing.T) {
	exact, samples := testenv.Must(compile(graphNamed("sface"), sized)), [][]float32{picture(3 * 16 * 16)}
	compact := testenv.Must(onnx.Compact(exact, samples))
	if !slices.Contains(weightTypes(compact), modelfmt.Int8) || slices.Contains(weightTypes(exact), modelfmt.Int8) {
		t.Errorf("the weights went from %v to %v", weightTypes(exact), weightTypes(compact))
	}

	// One huge weight, on an input that is always zero, leaves 8 bits nothing for the others.
	last := len(exact.Parts) - 1
	before, dense := exact.Parts[last-1].Tensors, exact.Parts[last].Tensors
	for _, change := range []struct {
		tensors map[string]*modelfmt.Tensor
		name    string
		edit    func(values []float32)
	}{
		{before, "weights", func(v []float32) { clear(v[:64]) }},
		{before, "bias", func(v []float32) { v[0] = 0 }},
		{dense, "weights", func(v []float32) {
			for row := range slices.Chunk(v, 256) {
				row[0] = 20
			}
		}},
	} {
		values := change.tensors[change.name].Floats()
		change.edit(values)
		change.tensors[change.name] = modelfmt.NewTensor(modelfmt.Float32, values, change.tensors[change.name].Shape...)
	}
	compact = testenv.Must(onnx.Compact(exact, samples))
	if c := cosine(testenv.Must(onnx.Answers(compact, samples))[0][0], testenv.Must(onnx.Answers(exact, samples))[0][0]); c < 0.9995 {
		t.Errorf("the cosine is %v with the weights %v", c, weightTypes(compact))
	}
}
