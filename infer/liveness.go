package infer

import (
	"errors"
	"image"
	"math"

	"facerec/infer/network"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// LiveThreshold is the lowest liveness at which a face counts as living.
const LiveThreshold = 0.5

// The liveness network is Minivision's MiniFASNet or has its conventions: it sees the face's box
// enlarged by livenessContext, and gives probabilities, of which liveClass is that of a living face.
const livenessContext, liveClass = 2.7, 1

func loadLiveness(stage *modelfmt.Stage) (*network.Network, error) {
	net, err := loadColourNetwork(stage)
	if err != nil {
		return nil, err
	}
	_, h, w := net.InputShape()
	sizes, err := net.OutputSizes(h, w)
	if err == nil && sizes[0] <= liveClass {
		err = errors.New("it has no output for living faces")
	}
	return net, err
}

// HasLiveness reports whether the model can tell a living face from a photo of one.
func (m *Model) HasLiveness() bool { return m.faces.liveness != nil }

// CanCheckLiveness returns an error that says why, if the model has no liveness network.
func (m *Model) CanCheckLiveness() error {
	if !m.HasLiveness() {
		return hint.Errorf("use the model of `facerec pull`, or import one with --liveness", "this model cannot tell a face from a photo of one")
	}
	return nil
}

// Liveness returns the probability that a face from Find is a living one, and not a print or a screen.
func (s *Session) Liveness(frame *preprocess.Frame, face Face) (float32, error) {
	if err := s.model.CanCheckLiveness(); err != nil || face.Box.Empty() {
		return 0, err
	}
	f, net := &s.faces, s.model.faces.liveness
	if f.liveness == nil {
		f.liveness = net.NewRunner()
	}
	picture := f.planes(net.InputShape())
	// Averaging would remove the fine texture that the network goes by.
	frame.SampleTo(picture, surroundings(frame, face.Box, picture))
	out, err := f.liveness.Run(picture.Data, picture.H, picture.W)
	if err != nil {
		return 0, err
	}
	if !finite(out[0][liveClass]) {
		return 0, errNotFinite()
	}
	return out[0][liveClass], nil
}

// surroundings maps a picture onto the enlarged box. As in the network's training, that is square, and
// is shrunk and moved to stay within the frame.
func surroundings(frame *preprocess.Frame, box image.Rectangle, picture preprocess.Planes) preprocess.Affine {
	w, h := frame.Size()
	side := min(int(livenessContext*math.Sqrt(float64(box.Dx())*float64(box.Dy()))), w, h)
	x := min(max((box.Min.X+box.Max.X-side)/2, 0), w-side)
	y := min(max((box.Min.Y+box.Max.Y-side)/2, 0), h-side)
	stepX, stepY := float32(side)/float32(picture.W), float32(side)/float32(picture.H)
	return preprocess.Affine{stepX, 0, float32(x) + (stepX-1)/2, 0, stepY, float32(y) + (stepY-1)/2}
}
