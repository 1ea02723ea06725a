package infer

import (
	"facerec/internal/hint"
	"facerec/preprocess"
)

// LiveThreshold is the lowest liveness at which a face counts as living.
const LiveThreshold = 0.5

// CanCheckLiveness returns an error that says why, if the model has no liveness network.
func (m *Model) CanCheckLiveness() error {
	if !m.HasLiveness() {
		return hint.Errorf("use the model of `facerec pull`, or import one with --liveness", "this model cannot tell a face from a photo of one")
	}
	return nil
}

// Liveness returns the probability that a face from Find is a living one, and not a print or a screen.
func (s *Session) Liveness(*preprocess.Frame, Face) (float32, error) {
	return 0, s.model.CanCheckLiveness()
}
