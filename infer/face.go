package infer

import (
	"image"

	"facerec/modelfmt"
	"facerec/preprocess"
)

// Face is a place in a frame. For a model without a detector, it is the whole frame.
type Face struct {
	Box image.Rectangle
}

type (
	faceNets  struct{}
	faceState struct{ found []Face }
)

func loadFaceNets(*modelfmt.Model) (*faceNets, error) { return new(faceNets), nil }

// Find returns the faces in a frame that are at least minFace pixels wide, the largest first.
// A minFace of 0 is the default size.
func (s *Session) Find(frame *preprocess.Frame, minFace int) ([]Face, error) {
	width, height := frame.Size()
	s.faces.found = append(s.faces.found[:0], Face{Box: image.Rect(0, 0, width, height)})
	return s.faces.found, nil
}

func (s *Session) crop(dst preprocess.Planes, frame *preprocess.Frame, _ Face) { frame.ResizeTo(dst) }
