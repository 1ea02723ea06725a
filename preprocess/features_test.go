package preprocess

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"facerec/internal/testenv"
)

// featureOracle returns the picture and the results of testdata/features.py.
func featureOracle(t *testing.T) (Planes, map[string][]float32) {
	t.Helper()
	want := testenv.Oracle[map[string][]float32](t, "features.json")
	return Planes{C: 1, H: 30, W: 40, Data: want["picture"]}, want
}

func TestFiltersAgreeWithSciPyAndOpenCV(t *testing.T) {
	src, want := featureOracle(t)
	var f Filters
	for name, apply := range map[string]func(dst, src Planes){
		"median3":   func(dst, src Planes) { f.Median(dst, src, 3) },
		"median5":   func(dst, src Planes) { f.Median(dst, src, 5) },
		"equalize":  f.Equalize,
		"tantriggs": f.TanTriggs,
	} {
		dst := Planes{C: 1, H: src.H, W: src.W, Data: make([]float32, len(src.Data))}
		apply(dst, src)
		for i, v := range dst.Data {
			if math.Abs(float64(v-want[name][i])) > 0.1 {
				t.Fatalf("%s: pixel %d is %v, want %v", name, i, v, want[name][i])
			}
		}
	}
}

func describe(src Planes, l LBP) []float32 {
	dst := make([]float32, src.C*l.PlaneLen())
	new(Patterns).Describe(dst, src, l)
	return dst
}

func TestPatternsAgreeWithScikitImage(t *testing.T) {
	src, want := featureOracle(t)
	for name, l := range map[string]LBP{
		"all":       {Radii: []int{1}, Points: 8, Columns: 1, Rows: 1, Codes: AllCodes},
		"riu16":     {Radii: []int{3}, Points: 16, Columns: 1, Rows: 1, Codes: UniformRotations},
		"leftHalf":  {Radii: []int{2}, Points: 8, Columns: 2, Rows: 1, Codes: UniformRotations},
		"completed": {Radii: []int{2}, Points: 8, Columns: 1, Rows: 1, Codes: UniformRotations, Completed: true},
	} {
		pixels, moved := float64(len(src.Data)/l.Columns), 0.0
		for bin, root := range describe(src, l)[:len(want[name])] {
			moved += math.Abs(float64(root*root)*pixels-float64(want[name][bin])) / 2
		}
		// Rounding settles near ties differently.
		if moved > 0.01*pixels {
			t.Errorf("%s: %.0f of %.0f pixels are in other bins", name, moved, pixels)
		}
	}
}

func TestPatternsIgnoreBrightnessAndContrast(t *testing.T) {
	src, _ := featureOracle(t)
	l := LBP{Radii: []int{1, 4}, Points: 8, Columns: 3, Rows: 2, Codes: Uniform}
	dim := Planes{C: 1, H: src.H, W: src.W}
	for _, v := range src.Data {
		dim.Data = append(dim.Data, 16+v/2)
	}
	if d := distance(describe(src, l), describe(dim, l)); d > 0.05 {
		t.Errorf("the descriptions are %v apart", d)
	}
}

func TestFoldedPatternsIgnoreMirroring(t *testing.T) {
	src, _ := featureOracle(t)
	mirrored := Planes{C: 1, H: src.H, W: src.W, Data: slices.Clone(src.Data)}
	for row := range slices.Chunk(mirrored.Data, src.W) {
		slices.Reverse(row)
	}
	for _, folded := range []bool{true, false} {
		l := LBP{Radii: []int{2}, Points: 8, Columns: 3, Rows: 2, Codes: Uniform, Folded: folded}
		if d := distance(describe(src, l), describe(mirrored, l)); d < 0.05 != folded {
			t.Errorf("folded is %v, and the descriptions are %v apart", folded, d)
		}
	}
}

func distance(x, y []float32) (squared float32) {
	for i, v := range x {
		squared += (v - y[i]) * (v - y[i])
	}
	return squared
}

func TestFlatPicturesGiveFiniteFeatures(t *testing.T) {
	flat := Planes{C: 3, H: 3, W: 3, Data: make([]float32, 27)}
	out, hues := Planes{C: 3, H: 3, W: 3, Data: make([]float32, 27)}, make([]float32, HueLen)
	new(Filters).TanTriggs(out, flat)
	Hues(hues, flat)
	patterns := describe(flat, LBP{Radii: []int{8}, Points: 16, Columns: 3, Rows: 3, Codes: UniformRotations, Completed: true})
	if slices.ContainsFunc(slices.Concat(out.Data, hues, patterns), func(v float32) bool { return !(v >= 0 && v <= 255) }) {
		t.Error("a feature is out of range")
	}
}

func BenchmarkCompletedPatterns(b *testing.B) {
	src := Planes{C: 1, H: 200, W: 200, Data: make([]float32, 200*200)}
	for i := range src.Data {
		src.Data[i] = float32(rand.IntN(256))
	}
	l := LBP{Radii: []int{1, 2, 3, 4, 6, 8}, Points: 16, Columns: 1, Rows: 1, Codes: UniformRotations, Completed: true}
	dst, p := make([]float32, l.PlaneLen()), new(Patterns)
	for b.Loop() {
		p.Describe(dst, src, l)
	}
}
