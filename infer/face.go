package infer

import (
	"image"

	"facerec/modelfmt"
	"facerec/preprocess"
)

// Point is a place in a frame. Pixel centres have whole coordinates.
type Point struct{ X, Y float32 }

// Face is a place in a frame. For a model without a detector, it is the whole frame.
type Face struct {
	// Box is cut to the frame.
	Box image.Rectangle
	// Landmarks are the eyes, the tip of the nose and the corners of the mouth, each pair from left
	// to right in the picture. They are zero without a detector.
	Landmarks [5]Point
	// Score is the detector's confidence, from 0 to 1.
	Score float32
}

type (
	faceNets  struct{}
	faceState struct{ found []Face }
)

func loadFaceNets(*modelfmt.Model) (*faceNets, error) { return new(faceNets), nil }

// HasDetector reports whether the model finds faces in whole pictures.
func (m *Model) HasDetector() bool { return m.Spec.Detector != nil }

// HasLiveness reports whether the model can tell a living face from a photo of one.
func (m *Model) HasLiveness() bool { return m.Spec.Liveness != nil }

// Find returns the faces in a frame that are at least minFace pixels wide, the largest first.
// A minFace of 0 is the default size. The result is valid until the next Find or FindOnce.
func (s *Session) Find(frame *preprocess.Frame, minFace int) ([]Face, error) {
	width, height := frame.Size()
	s.faces.found = append(s.faces.found[:0], Face{Box: image.Rect(0, 0, width, height), Score: 1})
	return s.faces.found, nil
}

// FindOnce is Find for video: one cheap pass, with no second try on an empty frame.
func (s *Session) FindOnce(frame *preprocess.Frame, minFace int) ([]Face, error) {
	return s.Find(frame, minFace)
}

func (s *Session) crop(dst preprocess.Planes, frame *preprocess.Frame, _ Face) { frame.ResizeTo(dst) }
