package infer

import (
	"fmt"
	"math"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// Session runs a model on one goroutine. Slices that it returns are valid until its next call.
type Session struct {
	model       *Model
	work        Workspace
	faces       faceState
	predictions []Prediction
}

// NewSession returns a session with its own scratch memory.
func (m *Model) NewSession() *Session { return &Session{model: m} }

// Prediction is a classifier's answer.
type Prediction struct {
	// Class is the classifier's choice, as an index into the model's classes.
	Class int
	// Score says how much the input resembles that class, up to 1.
	Score float32
	// Known reports whether the score reaches the model's threshold.
	Known bool
}

// Label returns a prediction's class name, or Unknown. With closedSet it is always a class name.
func (m *Model) Label(p Prediction, closedSet bool) string {
	if !p.Known && !closedSet {
		return Unknown
	}
	return m.Spec.Classes[p.Class]
}

// Input returns a face from Find as the first stage receives it.
func (s *Session) Input(frame *preprocess.Frame, face Face) (Batch, error) {
	if s.model.Spec.Input.Kind != modelfmt.Picture {
		return Batch{}, hint.Errorf("give it table rows, with `facerec classify`", "this model was trained on a table, not on pictures")
	}
	s.work.Reset()
	width, height := frame.Size()
	in := s.work.batch(InputShape(s.model.Spec.Input, width, height), 1)
	s.crop(in.Planes(0), frame, face)
	return in, nil
}

// Embed returns the embedding of a face from Find, at unit length.
func (s *Session) Embed(frame *preprocess.Frame, face Face) ([]float32, error) {
	in, err := s.Input(frame, face)
	if err != nil {
		return nil, err
	}
	return s.embed(in)
}

// EmbedRow returns the embedding of a table row, at unit length.
func (s *Session) EmbedRow(row []float32) ([]float32, error) {
	s.work.Reset()
	in := s.work.batch(Vector(len(row)), 1)
	copy(in.Data, row)
	return s.embed(in)
}

func (s *Session) embed(in Batch) ([]float32, error) {
	if err := s.model.CanEmbed(); err != nil {
		return nil, err
	}
	out, err := s.model.toEmbedding.Run(&s.work, in)
	if err != nil {
		return nil, err
	}
	if out.Len() != s.model.embeddingLen || !allFinite(in.Data) || !allFinite(out.Data) {
		return nil, errNotFinite()
	}
	Normalize(out.Data)
	return out.Data, nil
}

// Classify returns the class of a face from Find.
func (s *Session) Classify(frame *preprocess.Frame, face Face) (Prediction, error) {
	in, err := s.Input(frame, face)
	if err != nil {
		return Prediction{}, err
	}
	s.predictions = s.predictions[:0]
	if err := s.classify(in); err != nil {
		return Prediction{}, err
	}
	return s.predictions[0], s.predictions[0].Err()
}

// ClassifyRows returns the classes of table rows, which lie back to back in values. Check each
// prediction's Err: a row can be too large for arithmetic without spoiling the others.
func (s *Session) ClassifyRows(values []float32) ([]Prediction, error) {
	input := s.model.Spec.Input
	if input.Kind != modelfmt.Table || len(values)%input.Channels != 0 {
		return nil, fmt.Errorf("%d values are no whole rows for this model", len(values))
	}
	rows, block := Batch{Vector(input.Channels), len(values) / input.Channels, values}, max(1, s.model.blockRows)
	s.predictions = s.predictions[:0]
	for from := 0; from < rows.N; from += block {
		s.work.Reset()
		if err := s.classify(rows.Slice(from, min(from+block, rows.N))); err != nil {
			return nil, err
		}
	}
	return s.predictions, nil
}

func (s *Session) classify(in Batch) error {
	m := s.model
	if err := m.CanClassify(); err != nil {
		return err
	}
	features, err := m.toKnown.Run(&s.work, in)
	if err != nil {
		return err
	}
	scores, err := m.toScores.Run(&s.work, features)
	if err != nil {
		return err
	}
	if features, err = m.known.aside.Run(&s.work, features); err != nil {
		return err
	}
	if features.Len() != m.known.Prototypes.RowLen() || scores.Len() != len(m.Spec.Classes) {
		return modelfmt.Invalid(fmt.Errorf("its classes or prototypes do not fit a picture of %v", in.Shape))
	}
	scratch := s.work.floats(features.Len())
	for i := range in.N {
		x, classScores := features.Row(i), scores.Row(i)
		p := Prediction{Class: ArgMax(classScores), Score: float32(math.NaN())}
		// Filters that only compare pixels would hide a NaN, so the input is checked too.
		if allFinite(in.Row(i)) && allFinite(x) && finite(classScores[p.Class]) {
			p.Score = m.known.score(x, p.Class, scratch)
			p.Known = float64(p.Score) >= m.known.Threshold
		}
		s.predictions = append(s.predictions, p)
	}
	return nil
}

// Err is not nil where the input overflowed the arithmetic, so that the prediction means nothing.
func (p Prediction) Err() error {
	if !finite(p.Score) {
		return errNotFinite()
	}
	return nil
}

func finite(v float32) bool { return math.Abs(float64(v)) <= math.MaxFloat32 }

func allFinite(x []float32) bool { return finite(kernel.Dot(x, x)) }

func errNotFinite() error {
	return hint.Errorf("check that the input has the units of the training data", "the model's output is not a finite number")
}
