package onnx_test

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"facerec/infer/network"
	"facerec/internal/hint"
	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/onnx"
)

// sized is what testdata/make.py feeds a graph that leaves its size open.
var sized = onnx.Options{Height: 12, Width: 16}

func compile(data []byte, options onnx.Options) (*modelfmt.Stage, error) {
	graph, err := onnx.Read(data, nil)
	if err != nil {
		return nil, err
	}
	return graph.Compile(options)
}

var cases fs.FS = testenv.Must(zip.OpenReader("testdata/cases.zip"))

func graphNamed(name string) []byte { return testenv.Must(fs.ReadFile(cases, name+".onnx")) }

func picture(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32((i%251*(i%251) + 37*i) % 251)
	}
	return values
}

// checkAnswer runs a stage twice, so that it also meets memory that a run has used.
func checkAnswer(t *testing.T, stage *modelfmt.Stage, name string, h, w int) {
	t.Helper()
	net := testenv.Must(network.Load(stage))
	c, _, _ := net.InputShape()
	runner := net.NewRunner()
	testenv.Must(runner.Run(picture(c*h*w + 1)[1:], h, w))
	got := slices.Concat(testenv.Must(runner.Run(picture(c*h*w), h, w))...)
	data := testenv.Must(fs.ReadFile(cases, name+".f32"))
	want := make([]float32, len(data)/4)
	if testenv.Must(binary.Decode(data, binary.LittleEndian, want)); len(got) != len(want) {
		t.Fatalf("%d values, want %d", len(got), len(want))
	}
	tolerance := 1e-4 * float64(max(slices.Max(want), -slices.Min(want)))
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("value %d of %d is %v, want %v", i, len(want), got[i], want[i])
		}
	}
}

func TestOperatorsAgreeWithONNXRuntime(t *testing.T) {
	files := testenv.Must(fs.Glob(cases, "*.onnx"))
	if len(files) < 100 {
		t.Fatalf("only %d cases", len(files))
	}
	for _, file := range files {
		name := strings.TrimSuffix(file, ".onnx")
		t.Run(name, func(t *testing.T) {
			stage, err := compile(graphNamed(name), sized)
			if err != nil {
				t.Fatal(err)
			}
			checkAnswer(t, stage, name, int(stage.Numbers["height"]), int(stage.Numbers["width"]))
		})
	}
}

func TestFolding(t *testing.T) {
	for name, want := range map[string]string{
		"arcface":        "conv affine conv conv conv affine conv conv dense",
		"keras":          "conv dense softmax",
		"alexnet":        "conv lrn pool conv dense dense softmax",
		"conv-after-pad": "conv conv transpose",
	} {
		var kinds []string
		for _, part := range testenv.Must(compile(graphNamed(name), sized)).Parts {
			kinds = append(kinds, part.Kind)
		}
		if got := strings.Join(kinds, " "); got != want {
			t.Errorf("%s has the layers %q, want %q", name, got, want)
		}
	}
}

func TestOtherSizes(t *testing.T) {
	stage := testenv.Must(compile(graphNamed("pyramid"), onnx.Options{Height: 32, Width: 8, Multiple: 4}))
	checkAnswer(t, stage, "pyramid", 12, 16)
	runner := testenv.Must(network.Load(stage)).NewRunner()
	for _, size := range [][2]int{{12, 15}, {0, 0}, {-4, -4}, {1 << 14, 1 << 14}} {
		if _, err := runner.Run(nil, size[0], size[1]); err == nil {
			t.Errorf("a picture of %v was accepted", size)
		}
	}
	input := picture(3 * 32 * 32)
	varying := func() {
		for _, side := range []int{32, 8, 16} {
			testenv.Must(runner.Run(input[:3*side*side], side, side))
		}
	}
	if n := testing.AllocsPerRun(3, varying); n > 0 {
		t.Errorf("a warm runner allocates %v times", n)
	}
}

func TestScalingAndOrder(t *testing.T) {
	mean, deviation := [3]float32{10, 20, 30}, [3]float32{2, 4, 8}
	stage := testenv.Must(compile(graphNamed("input-scaled-alone"), onnx.Options{BGR: true}))
	input := picture(3 * 9 * 8)
	got := testenv.Must(onnx.Answers(onnx.Scaled(stage, mean, deviation), [][]float32{input}))[0][0]
	for i, v := range got {
		c := i / 72
		want := ((input[(2-c)*72+i%72]-mean[c])/deviation[c] - 127.5) / 128
		if math.Abs(float64(v-want)) > 1e-5 {
			t.Fatalf("value %d is %v, want %v", i, v, want)
		}
	}
}

func TestSoftmaxIsAdded(t *testing.T) {
	stage := testenv.Must(compile(graphNamed("Gemm"), onnx.Options{Softmax: true}))
	var sum float64
	for _, p := range testenv.Must(onnx.Answers(stage, [][]float32{picture(216)}))[0][0] {
		sum += math.Abs(float64(p))
	}
	if math.Abs(sum-1) > 1e-5 {
		t.Errorf("the probabilities sum to %v", sum)
	}
}

func TestFeaturesAreCutBeforeTheClassifier(t *testing.T) {
	for name, want := range map[string]struct {
		size int
		cut  bool
	}{"lenet": {12, true}, "alexnet": {9, true}, "keras": {80, true}, "arcface": {32, false}, "mobilenet": {16, false}} {
		graph := testenv.Must(onnx.Read(graphNamed(name), nil))
		layer, cut := graph.Features()
		net := testenv.Must(network.Load(testenv.Must(graph.Compile(onnx.Options{Outputs: []string{layer}}))))
		_, h, w := net.InputShape()
		if size := testenv.Must(net.OutputSizes(h, w))[0]; size != want.size || cut != want.cut {
			t.Errorf("%s gives %d features, cut %v; want %+v", name, size, cut, want)
		}
	}
}

func TestWeightsInAnotherFile(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, testenv.Must(fs.Sub(cases, "external"))); err != nil {
		t.Fatal(err)
	}
	path, dataPath := filepath.Join(folder, "arcface.onnx"), filepath.Join(folder, "arcface.data")
	graph := testenv.Must(onnx.ReadFile(path))
	checkAnswer(t, testenv.Must(graph.Compile(sized)), "arcface", 9, 8)

	data := testenv.Must(os.ReadFile(dataPath))
	data[100]++
	if err := os.WriteFile(dataPath, data, 0o600); err != nil || testenv.Must(onnx.ReadFile(path)).Hash == graph.Hash {
		t.Errorf("other weights have the same hash (%v)", err)
	}
	if err := os.Truncate(dataPath, 100); err != nil {
		t.Fatal(err)
	}
	_, err := onnx.ReadFile(path)
	checkRefusal(t, err, "too short")
	outside := strings.ReplaceAll(string(graphNamed("external/arcface")), "arcface.data", "../face.data")
	_, err = onnx.Read([]byte(outside), os.DirFS(folder))
	checkRefusal(t, err, "not beside it")
}

func checkRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || hint.Of(err) == "" {
		t.Errorf("got %v with the hint %q, want %q and a hint", err, hint.Of(err), want)
	}
}

func TestRefusals(t *testing.T) {
	for name, want := range map[string]string{
		"operators":     `unsupported operator "ConvTranspose", "Cos"`,
		"domain":        `unsupported operator "com.example.Relu"`,
		"cubic":         `Resize node "t0": unsupported: resizing in mode "cubic"`,
		"attention":     `MatMul node "t1": unsupported`,
		"table":         "not a picture's",
		"channels":      "do not fit 3 channels",
		"stride":        "out of range",
		"missing":       `nothing before it computes "nowhere"`,
		"cycle":         `nothing before it computes "t0"`,
		"no-inputs":     "malformed",
		"nan":           "NaN",
		"infinite":      "infinite",
		"constant-bomb": "far larger than its file",
		"memory-bomb":   "too large",
		"work-bomb":     "too large",
		"endless":       "more than 32768 operations",
		"huge-input":    "too large",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := compile(graphNamed("refuse/"+name), sized)
			checkRefusal(t, err, want)
		})
	}
	for data, want := range map[string]string{
		"":                                      "not an ONNX network",
		"<!DOCTYPE html><title>Sign in</title>": "not an ONNX network",
		"\x3a\x85\x80\x80\x01\x2a\x80\x80\x80\x01" + strings.Repeat("\x10\x01", 1<<21): "more than 524288 nodes",
		"PK\x03\x04archive/data.pkl":                 "a PyTorch checkpoint",
		"version https://git-lfs.github.com/spec/v1": "Git LFS pointer",
		string(graphNamed("arcface")[:5000]):         "cut short",
		strings.Repeat("\x3a\x02\x0a\x00", 1<<19):    "more than 524288 nodes",
	} {
		_, err := compile([]byte(data), sized)
		checkRefusal(t, err, want)
	}
	_, err := compile(graphNamed("lenet"), onnx.Options{Outputs: []string{"fc9"}})
	checkRefusal(t, err, `no tensor named "fc9"`)
}

func TestOversizedFileIsNotRead(t *testing.T) {
	file := testenv.Must(os.Create(filepath.Join(t.TempDir(), "large.onnx")))
	defer file.Close()
	if err := file.Truncate(onnx.MaxBytes + 1); err != nil {
		t.Fatal(err)
	}
	_, err := onnx.ReadFile(file.Name())
	checkRefusal(t, err, "too large")
}

func TestLargeDamagedFileCostsNoMemory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "zeros.onnx")
	if err := errors.Join(os.WriteFile(path, graphNamed("arcface"), 0o600), os.Truncate(path, onnx.MaxBytes)); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := onnx.ReadFile(path)
	runtime.ReadMemStats(&after)
	if checkRefusal(t, err, "damaged"); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("refusing it took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestDeadChannelsLeaveNoTinyWeights(t *testing.T) {
	layer := testenv.Must(compile(graphNamed("conv-dead-channel"), sized)).Parts[0]
	if got := layer.Tensors["weights"].Floats(); !slices.Equal(got, []float32{1, 2, 3, 0, 0, 0}) {
		t.Errorf("the weights are %v", got)
	}
}

// runIfSmall checks that whatever loads also runs, and gives as many values as it promised.
func runIfSmall(t *testing.T, stage *modelfmt.Stage) {
	net, err := network.Load(stage)
	if err != nil {
		return
	}
	c, h, w := net.InputShape()
	if sizes := testenv.Must(net.OutputSizes(h, w)); h*w <= 1<<12 && slices.Max(sizes) <= 1<<16 {
		for i, output := range testenv.Must(net.NewRunner().Run(picture(c*h*w), h, w)) {
			if len(output) != sizes[i] {
				t.Errorf("output %d has %d values, not %d", i, len(output), sizes[i])
			}
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, file := range testenv.Must(fs.Glob(cases, "*.onnx")) {
		f.Add(testenv.Must(fs.ReadFile(cases, file)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		graph, err := onnx.Read(data, nil)
		if err != nil {
			return
		}
		graph.Features()
		if stage, err := graph.Compile(sized); err == nil {
			runIfSmall(t, stage)
		}
	})
}

// Each setting of each compiled layer is replaced in turn, as a crafted model file might have it.
func TestCraftedLayersAreRefusedOrRun(t *testing.T) {
	files := testenv.Must(fs.Glob(cases, "*.onnx"))
	if testing.Short() {
		files = []string{"pyramid.onnx", "shuffle.onnx"}
	}
	for _, file := range files {
		stage := testenv.Must(compile(testenv.Must(fs.ReadFile(cases, file)), sized))
		for _, part := range append(stage.Parts[max(0, len(stage.Parts)-4):], *stage) {
			for _, v := range []int{-1, 0, 1, 2, 7, math.MaxInt32} {
				for name, old := range part.Numbers {
					part.Numbers[name] = float64(v)
					runIfSmall(t, stage)
					part.Numbers[name] = old
				}
				for name, old := range part.Lists {
					for _, list := range [][]int{nil, append([]int{v}, old[1:]...), append(slices.Clone(old[1:]), v), append(slices.Clone(old), v)} {
						part.Lists[name] = list
						runIfSmall(t, stage)
					}
					part.Lists[name] = old
				}
			}
			for name, old := range part.Tensors {
				delete(part.Tensors, name)
				runIfSmall(t, stage)
				for _, shape := range [][]int{{1}, {1, 1}, {1, 1, 1}, {1, 1, 1, 1}} {
					part.Tensors[name] = modelfmt.NewTensor(modelfmt.Int8, []float32{1}, shape...)
					runIfSmall(t, stage)
				}
				part.Tensors[name] = old
			}
		}
	}
}
