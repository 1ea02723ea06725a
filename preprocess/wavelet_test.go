package preprocess

import (
	"slices"
	"testing"

	"facerec/internal/testenv"
)

func TestWaveletsMatchPyWavelets(t *testing.T) {
	oracle := testenv.Oracle[struct {
		Width, Height int
		Picture       []float32
		Cases         [MaxWavelet][][4][]float32
	}](t, "wavelet.json")
	near := func(a, b float32) bool { return max(a-b, b-a) < 2e-3 }
	for i, levels := range oracle.Cases {
		if len(levels) == 0 {
			t.Fatalf("db%d has no case", i+1)
		}
		for level, bands := range Wavelet(i+1).Decompose(Planes{1, oracle.Height, oracle.Width, oracle.Picture}, len(levels)) {
			for band, got := range bands {
				if want := levels[level][band]; !slices.EqualFunc(got.Data, want, near) {
					t.Errorf("db%d, level %d, band %d:\n got %v\nwant %v", i+1, level+1, band, got.Data, want)
				}
			}
		}
	}
}
