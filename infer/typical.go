package infer

import (
	"errors"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// typical tells a cropped face from any other picture, by how its outline correlates with the mean
// outline of the training pictures.
type typical struct {
	outline   *Chain
	mean      []float32
	threshold float32
}

func loadTypical(spec *modelfmt.Stage, in Shape) (*typical, error) {
	outline, out, _, err := fittedChain(spec.Parts, in)
	if err != nil {
		return nil, err
	}
	f := &modelfmt.Fields{Stage: spec}
	t := &typical{outline, f.Tensor("mean", out.Len()).Floats(), float32(f.Float("threshold"))}
	if f.Err != nil {
		return nil, modelfmt.Invalid(f.Err)
	}
	return t, nil
}

// ErrUnlikeTraining is the cause of the error from Session.Typical.
var ErrUnlikeTraining = errors.New("it looks nothing like the cropped faces that this model was trained on")

// Typical refuses a picture that a model of cropped faces can't judge, such as a whole room. A model
// with a detector accepts any.
func (s *Session) Typical(frame *preprocess.Frame) error {
	t := s.model.typical
	if t == nil {
		return nil
	}
	in, err := s.Input(frame, Face{})
	if err != nil {
		return err
	}
	out, err := t.outline.Run(&s.work, in)
	if err != nil {
		return err
	}
	if Contrast(out.Data); len(out.Data) == len(t.mean) && kernel.Dot(out.Data, t.mean) >= t.threshold {
		return nil
	}
	return hint.Errorf("crop it to the face as the training pictures are, or use the model from `facerec pull`, which finds faces in any photo", "%w", ErrUnlikeTraining)
}

// Contrast shifts x to a mean of zero and scales it to unit length, so that dot products are correlations.
func Contrast(x []float32) {
	var sum float64
	for _, v := range x {
		sum += float64(v)
	}
	mean := float32(sum / float64(len(x)))
	for i := range x {
		x[i] -= mean
	}
	Normalize(x)
}
