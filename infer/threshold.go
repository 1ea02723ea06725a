package infer

import (
	"math"

	"facerec/internal/hint"
)

// CanIdentify returns an error that says why, if the model cannot tell members from strangers.
func (m *Model) CanIdentify() error {
	if err := m.CanEmbed(); err != nil {
		return err
	}
	if m.Spec.Embedding.Impostors == nil {
		return hint.Errorf("use a face model, from `facerec pull` or `facerec train --preset face`", "this model has no threshold for telling people apart")
	}
	return nil
}

// Threshold returns the lowest cosine that earns a name in a gallery of so many people, so that at
// most the given share of strangers gets one. A rate of 0 is the model's own. No cosine reaches the
// threshold of a model that cannot identify, or of a rate outside 0 to 1.
func (m *Model) Threshold(people int, strangerRate float64) float32 {
	if m.CanIdentify() != nil || !(strangerRate >= 0 && strangerRate < 1) {
		return float32(math.Inf(1))
	}
	impostors := m.Spec.Embedding.Impostors
	if strangerRate == 0 {
		strangerRate = impostors.Rate
	}
	pairRate := strangerRate * min(1/float64(max(people, 1)), impostors.PairRate/impostors.Rate)
	return float32(math.Tanh(impostors.Mean + impostors.Deviation*math.Sqrt2*math.Erfcinv(2*pairRate)))
}
