package infer

import (
	"errors"
	"fmt"
	"image"

	"facerec/infer/network"
	"facerec/internal/kernel"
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

// faceNets are the networks that a model has beside its stages. Either may be nil.
type faceNets struct{ detector, liveness *network.Network }

// faceState is a session's memory for them.
type faceState struct {
	// A runner lays out its memory anew for each size, so the fixed size of close looks has its own.
	scanner, closeUp detector
	liveness         *network.Runner

	pixels            []float32
	cells, candidates []detection
	found             []Face
}

func loadFaceNets(spec *modelfmt.Model) (*faceNets, error) {
	nets := new(faceNets)
	var err error
	if spec.Detector != nil {
		if nets.detector, err = loadDetector(spec.Detector); err != nil {
			return nil, modelfmt.Invalid(fmt.Errorf("detector: %w", err))
		}
	}
	if spec.Liveness != nil {
		if nets.liveness, err = loadLiveness(spec.Liveness); err != nil {
			return nil, modelfmt.Invalid(fmt.Errorf("liveness: %w", err))
		}
	}
	return nets, nil
}

func loadColourNetwork(stage *modelfmt.Stage) (*network.Network, error) {
	net, err := network.Load(stage)
	if err != nil {
		return nil, err
	}
	if channels, _, _ := net.InputShape(); channels != 3 {
		return nil, errors.New("it does not take colour pictures")
	}
	return net, nil
}

// planes returns a picture of undefined content, valid until the next call.
func (f *faceState) planes(c, h, w int) preprocess.Planes {
	return preprocess.Planes{C: c, H: h, W: w, Data: kernel.Reuse(&f.pixels, c*h*w)}
}

// HasDetector reports whether the model finds faces in whole pictures.
func (m *Model) HasDetector() bool { return m.faces.detector != nil }

// crop fills dst with a face as the first stage receives it.
func (s *Session) crop(dst preprocess.Planes, frame *preprocess.Frame, face Face) {
	if s.model.HasDetector() {
		frame.WarpTo(dst, Alignment(face.Landmarks, dst.W, dst.H))
	} else {
		frame.ResizeTo(dst)
	}
}
