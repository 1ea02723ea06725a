package infer

import (
	"math"
	"math/cmplx"

	"facerec/infer/network"
	"facerec/preprocess"
)

// The detector's scores, in rising order.
const (
	// candidateScore earns a close look.
	candidateScore = 0.5
	// faceScore in a close look makes a face.
	faceScore = 0.8
	// What has sureScore from afar is a face anyway: a close look can fail on a crop that cuts into the eyebrows.
	sureScore = 0.88
	// A face on its side or on its head gets wrong landmarks, and stays below uprightScore.
	uprightScore = 0.905
)

const (
	// A close look shows the aligned square, closeUpZoom times its size, in a picture of closeUpSide.
	closeUpSide, closeUpZoom = 96, 0.67
	// In the aligned square, a face has this centre, and a box with the area of a square of faceSide.
	faceCentre, faceSide = 56 + 62i, 100
	// settledShift is the mean shift of landmarks, in the aligned square, that is not worth another look.
	settledShift = 3
)

// refine detects a candidate again: upright, centred, at a size that suits the detector, and in pixels
// from the full frame. That places the landmarks much better. What is no face gets a score of zero.
func (f *faceState) refine(frame *preprocess.Frame, candidate detection) (detection, error) {
	best, err := f.settle(frame, candidate)
	for turn := 1i; turn != 1 && best.score < uprightScore && err == nil; turn *= 1i {
		turned := candidate
		for i, p := range alignedLandmarks {
			turned.landmarks[i] = pointAt(candidate.centre.complex() + turn*(p-faceCentre)*complex(math.Sqrt(float64(candidate.area()))/faceSide, 0))
		}
		if turned, err = f.settle(frame, turned); turned.score >= uprightScore {
			best = turned
		}
	}
	if best.score < faceScore && candidate.score >= sureScore {
		best = candidate
	}
	return best, err
}

// settle takes a close look, and a second where the landmarks moved far.
func (f *faceState) settle(frame *preprocess.Frame, d detection) (detection, error) {
	first, err := f.lookCloser(frame, &d)
	if err != nil || first.score == 0 {
		return first, err
	}
	var moved float64
	for i, p := range first.landmarks {
		moved += cmplx.Abs(p.complex()-d.landmarks[i].complex()) / 5
	}
	if moved <= settledShift*fromAligned(d.landmarks).scale() {
		return first, nil
	}
	second, err := f.lookCloser(frame, &first)
	if second.score < faceScore {
		return first, err
	}
	return second, err
}

func (f *faceState) lookCloser(frame *preprocess.Frame, d *detection) (detection, error) {
	toFrame := fromAligned(d.landmarks).view(faceCentre, 1/closeUpZoom, closeUpSide, closeUpSide)
	seen, err := f.detectThrough(f.closeUp, frame, toFrame, closeUpSide)
	for i := range seen {
		if seen[i].overlap(d) > 0.3 {
			return seen[i], nil
		}
	}
	return detection{}, err
}

// detectThrough detects in a square view of a frame, and returns places in the frame.
func (f *faceState) detectThrough(runner *network.Runner, frame *preprocess.Frame, toFrame similarity, side int) ([]detection, error) {
	picture := f.planes(3, side, side)
	frame.WarpTo(picture, toFrame.affine())
	seen, err := f.detect(runner, picture)
	step := float32(toFrame.scale())
	for i := range seen {
		d := &seen[i]
		d.move(func(p Point) Point { return pointAt(toFrame.apply(p.complex())) }, step, step)
		if sideways := math.Abs(imag(toFrame.turn)) > math.Abs(real(toFrame.turn)); sideways {
			d.w, d.h = d.h, d.w
		}
	}
	return seen, err
}
