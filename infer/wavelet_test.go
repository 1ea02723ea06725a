package infer

import (
	"slices"
	"testing"

	"facerec/internal/testenv"
	"facerec/modelfmt"
)

func TestWaveletStagesMatchPyWavelets(t *testing.T) {
	oracle := testenv.Oracle[map[string][]float32](t, "wavelet.json")
	for name, stage := range map[string]modelfmt.Stage{
		"all":    {Kind: "wavelet", Numbers: map[string]float64{"moments": 2, "levels": 3}, Lists: map[string][]int{"bands": {0, 1, 2, 3}}},
		"energy": {Kind: "wavelet", Numbers: map[string]float64{"moments": 2, "levels": 3, "energy": 1}},
	} {
		chain, err := NewChain([]modelfmt.Stage{stage})
		if err != nil {
			t.Fatal(err)
		}
		got, err := chain.Run(new(Workspace), Batch{Shape{2, 9, 8}, 2, slices.Repeat(oracle["picture"], 2)})
		want := slices.Repeat(oracle[name], 2)
		if err != nil || !slices.EqualFunc(got.Data, want, func(a, b float32) bool { return max(a-b, b-a) < 0.05 }) {
			t.Errorf("%s: %v\n got %v\nwant %v", name, err, got.Data, want)
		}
	}
}
