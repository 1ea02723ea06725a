package infer

import (
	"math"
	"math/cmplx"

	"facerec/preprocess"
)

// The detector's scores, in rising order.
const (
	// candidateScore earns a close look.
	candidateScore = 0.2
	// likelyScore earns close looks from other sides too.
	likelyScore = 0.5
	// faceScore in a close look makes a face.
	faceScore = 0.8
	// A picture has many places that are faintly like a face, or like a small one. Those need doubtedScore.
	doubtedScore = 0.85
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
	settledShift = 4
	// wellShown is a width in the detector's pixels, about that in a close look.
	wellShown = 56
	// A tilted face needs several looks, as the detector sees only a part of a tilt.
	maxLooks = 5
)

// refine detects a candidate again: upright, centred, at a size that suits the detector, and in pixels
// from the full frame. That places the landmarks much better. What is no face gets a score of zero.
func (f *faceState) refine(frame *preprocess.Frame, candidate detection, mayTurn bool) (best detection, turned bool, err error) {
	best, err = f.settle(frame, candidate)
	if candidate.shown >= wellShown && candidate.score >= uprightScore && best.score < uprightScore {
		return candidate, false, err // the black beyond a frame's edge has confused the close look
	}
	for turn := 1i; mayTurn && candidate.score >= likelyScore && turn != 1 && best.score < uprightScore && err == nil; turn *= 1i {
		guess := candidate
		guess.hadRoom = false
		for i, p := range alignedLandmarks {
			guess.landmarks[i] = pointAt(candidate.centre.complex() + turn*(p-faceCentre)*complex(math.Sqrt(float64(candidate.area()))/faceSide, 0))
		}
		if guess, err = f.settle(frame, guess); guess.score >= uprightScore {
			best, turned = guess, true
		}
	}
	switch doubted := candidate.score < likelyScore || candidate.shown < wellShown/2; {
	case best.score < faceScore && candidate.score >= sureScore:
		best = candidate
	case best.score < doubtedScore && doubted && candidate.score < sureScore:
		best = detection{}
	}
	return best, turned, err
}

// settle takes close looks until two agree, and returns their mean. Every other one is mirrored, so
// that their errors differ. A candidate that the search showed well saves one look.
func (f *faceState) settle(frame *preprocess.Frame, last detection) (detection, error) {
	for look := range maxLooks {
		next, err := f.lookCloser(frame, &last, look%2 == 0)
		switch {
		case err != nil, look == 0 && next.score < likelyScore:
			return next, err
		case look > 0 && next.score < faceScore:
			return last, nil
		case (look > 0 || last.hadRoom && last.shown >= wellShown) && min(last.score, next.score) >= faceScore && shift(&last, &next) <= settledShift:
			next.blend(&last, 0.5)
			return next, nil
		}
		last = next
	}
	return last, nil
}

// shift is the mean distance between two detections' landmarks, in the aligned square.
func shift(from, to *detection) float64 {
	var sum float64
	for i, p := range from.landmarks {
		sum += cmplx.Abs(p.complex() - to.landmarks[i].complex())
	}
	return sum / float64(len(from.landmarks)) / fromAligned(from.landmarks).scale()
}

func (f *faceState) lookCloser(frame *preprocess.Frame, d *detection, mirrored bool) (detection, error) {
	toFrame := fromAligned(d.landmarks).view(faceCentre, 1/closeUpZoom, closeUpSide, closeUpSide)
	seen, err := f.detectThrough(f.closeUp, frame, toFrame, closeUpSide, mirrored)
	for i := range seen {
		if seen[i].overlap(d) > 0.3 {
			return seen[i], nil
		}
	}
	return detection{}, err
}

// detectThrough detects in a square view of a frame, and returns places in the frame.
func (f *faceState) detectThrough(runner detector, frame *preprocess.Frame, toFrame similarity, side int, mirrored bool) ([]detection, error) {
	picture, m, right := f.planes(3, side, side), toFrame.affine(), float32(side-1)
	if mirrored {
		m = preprocess.Affine{-m[0], m[1], m[2] + right*m[0], -m[3], m[4], m[5] + right*m[3]}
	}
	frame.WarpTo(picture, m)
	seen, err := f.detect(runner, picture)
	step := float32(toFrame.scale())
	for i := range seen {
		d := &seen[i]
		if mirrored {
			d.move(func(p Point) Point { return Point{right - p.X, p.Y} }, 1, 1)
			l := &d.landmarks
			l[0], l[1], l[3], l[4] = l[1], l[0], l[4], l[3]
		}
		d.move(func(p Point) Point { return pointAt(toFrame.apply(p.complex())) }, step, step)
		if sideways := math.Abs(imag(toFrame.turn)) > math.Abs(real(toFrame.turn)); sideways {
			d.w, d.h = d.h, d.w
		}
	}
	return seen, err
}
