package infer

import (
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// typical tells a cropped face from any other picture, by a chain that gives one score.
type typical struct {
	score     *Chain
	threshold float32
}

func loadTypical(spec *modelfmt.Stage, in Shape) (*typical, error) {
	score, _, _, err := fittedChain(spec.Parts, in)
	if err != nil {
		return nil, err
	}
	return &typical{score, float32(spec.Numbers["threshold"])}, nil
}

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
	out, err := t.score.Run(&s.work, in)
	if err != nil {
		return err
	}
	if out.Data[0] >= t.threshold {
		return nil
	}
	return hint.Errorf("crop it to the face as the training pictures are, or use the model from `facerec pull`, which finds faces in any photo",
		"it looks nothing like the cropped faces that this model was trained on")
}
