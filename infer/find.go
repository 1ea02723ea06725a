package infer

import (
	"cmp"
	"image"
	"math"
	"math/cmplx"
	"slices"

	"facerec/internal/hint"
	"facerec/preprocess"
)

// Sizes in the detector's pixels.
const (
	// The detector is reliable from smallestFace up to largestFace.
	smallestFace, largestFace = 16, 320
	// usualSide is the longer side of a picture in the usual pass.
	usualSide = 320
	// A large picture is searched in tiles, which see tileMargin beyond the part that they answer for.
	tileSide, tileMargin = 640, 48
	// Each further pass is this much smaller, and so finds the faces that a tile's edge may have cut.
	pyramidStep = 4
	// A close look shows the aligned square, closeUpZoom times its size, in a picture of closeUpSide.
	closeUpSide, closeUpZoom = 96, 0.67
)

const (
	// candidateScore earns a close look, and faceScore in that look makes a face. What had sureScore
	// before stays a face, as the close look can fail on a crop that cuts into the eyebrows.
	candidateScore, faceScore, sureScore = 0.5, 0.8, 0.88
	// MaxFaces is the most faces that one picture may seem to hold.
	MaxFaces = 4096
)

// Find returns the faces in a frame that are at least minFace pixels wide, the largest first. The
// result is valid until the next Find or FindOnce.
//
// A minFace of 0 searches down to 32 pixels, or to a 60th of the side of a square of the frame's area
// if that is more, and keeps smaller faces that turn up. Where it finds none, it searches for half that size.
func (s *Session) Find(frame *preprocess.Frame, minFace int) ([]Face, error) {
	w, h := frame.Size()
	scale := scaleFor(frame, minFace, math.Sqrt(float64(w)*float64(h))/60)
	faces, err := s.search(frame, minFace, scale, 0)
	if len(faces) == 0 && err == nil {
		// A face that the frame cuts off shows best when small, with room around it.
		faces, err = s.search(frame, minFace, min(2, closeUpSide/float64(max(w, h))), 0.25)
	}
	if len(faces) == 0 && err == nil && minFace == 0 {
		faces, err = s.search(frame, minFace, 2*scale, 0)
	}
	return faces, err
}

// FindOnce is Find for video, with no second try on an empty frame. A minFace of 0 searches down to
// 32 pixels, or to a 20th of the longer side if that is more, so that frames of any size cost the same.
func (s *Session) FindOnce(frame *preprocess.Frame, minFace int) ([]Face, error) {
	w, h := frame.Size()
	return s.search(frame, minFace, scaleFor(frame, minFace, float64(max(w, h))*smallestFace/usualSide), 0)
}

// scaleFor returns the scale at which the smallest face that is wanted just shows.
func scaleFor(frame *preprocess.Frame, minFace int, byDefault float64) float64 {
	if minFace > 0 {
		return smallestFace / float64(max(minFace, smallestFace/2))
	}
	w, h := frame.Size()
	return max(smallestFace/max(32, byDefault), min(1, usualSide/float64(max(w, h))))
}

// search looks at a frame, with a border of some share of its size, at one scale and as many smaller
// ones as its largest possible face needs.
func (s *Session) search(frame *preprocess.Frame, minFace int, scale, border float64) ([]Face, error) {
	f := &s.faces
	w, h := frame.Size()
	whole := image.Rect(0, 0, w, h)
	if !s.model.HasDetector() {
		f.found = append(f.found[:0], Face{Box: whole, Score: 1})
		return f.found, nil
	}
	if f.scanner == nil {
		f.scanner, f.closeUp = s.model.faces.detector.NewRunner(), s.model.faces.detector.NewRunner()
	}
	// Where only large faces are wanted, a few more pixels cost next to nothing, and show them better.
	scale = max(scale, min(1, closeUpSide/float64(max(w, h))))
	region := whole.Inset(-int(border * float64(min(w, h))))
	f.candidates = f.candidates[:0]
	for ; ; scale /= pyramidStep {
		if err := f.scan(frame, region, scale); err != nil {
			return nil, err
		}
		if float64(min(w, h))*scale <= largestFace && float64(max(w, h))*scale <= tileSide {
			break
		}
	}
	return f.confirm(frame, minFace)
}

// tile is a stretch of one axis of a frame.
type tile struct {
	from, to int
	// The tile answers for the faces whose centres lie between these.
	ownFrom, ownTo float32
}

// tileAt returns tile i of the n that cover an axis.
func tileAt(i, n, from, to int, scale float64) tile {
	edge := func(i int) float64 { return float64(from) + float64(to-from)*float64(i)/float64(n) }
	t := tile{from, to, -math.MaxFloat32, math.MaxFloat32}
	// Neighbours share a little, as they don't quite agree on where a face's centre is.
	if i > 0 {
		t.from, t.ownFrom = int(edge(i)-tileMargin/scale), float32(edge(i)-smallestFace/scale)
	}
	if i < n-1 {
		t.to, t.ownTo = int(edge(i+1)+tileMargin/scale), float32(edge(i+1)+smallestFace/scale)
	}
	return t
}

func (t tile) owns(v float32) bool { return v >= t.ownFrom && v <= t.ownTo }

// scan adds the candidates in a region at one scale.
func (f *faceState) scan(frame *preprocess.Frame, region image.Rectangle, scale float64) error {
	count := func(size int) int {
		return max(1, int(math.Ceil((float64(size)*scale-2*tileMargin)/(tileSide-2*tileMargin))))
	}
	columns, rows := count(region.Dx()), count(region.Dy())
	for i := range rows * columns {
		across := tileAt(i%columns, columns, region.Min.X, region.Max.X, scale)
		down := tileAt(i/columns, rows, region.Min.Y, region.Max.Y, scale)
		if err := f.scanTile(frame, across, down, scale); err != nil {
			return err
		}
		if len(f.candidates) > 2*MaxFaces { // a face may show at two scales
			return hint.Errorf("raise --min-face, or cut the picture into parts", "the picture seems to hold more than %d faces", MaxFaces)
		}
	}
	return nil
}

func (f *faceState) scanTile(frame *preprocess.Frame, across, down tile, scale float64) error {
	region := image.Rect(across.from, down.from, across.to, down.to)
	scaled := func(size int) int { return max(1, int(float64(size)*scale+0.5)) }
	padded := func(size int) int { return (size + detectorMultiple - 1) / detectorMultiple * detectorMultiple }
	w, h := scaled(region.Dx()), scaled(region.Dy())
	picture := f.planes(3, padded(h), padded(w))
	frame.ResizeRegionTo(picture, w, h, region)
	seen, err := f.detect(f.scanner, picture)
	stepX, stepY := float32(region.Dx())/float32(w), float32(region.Dy())/float32(h)
	for _, d := range seen {
		d.move(func(p Point) Point {
			return Point{float32(region.Min.X) + (p.X+0.5)*stepX - 0.5, float32(region.Min.Y) + (p.Y+0.5)*stepY - 0.5}
		}, stepX, stepY)
		if across.owns(d.centre.X) && down.owns(d.centre.Y) {
			f.candidates = append(f.candidates, d)
		}
	}
	return err
}

// confirm keeps the candidates that still look like faces from close up.
func (f *faceState) confirm(frame *preprocess.Frame, minFace int) ([]Face, error) {
	confirmed := f.candidates[:0]
	for _, d := range distinct(f.candidates) {
		if d.w < 0.7*float32(minFace) {
			continue
		}
		// A second look pays where the first was far off.
		moved, err := f.lookCloser(frame, &d)
		if err == nil && moved > settledShift {
			_, err = f.lookCloser(frame, &d)
		}
		if err != nil {
			return nil, err
		}
		if d.score >= faceScore && d.w >= float32(minFace) {
			confirmed = append(confirmed, d)
		}
	}
	w, h := frame.Size()
	f.found = f.found[:0]
	for _, d := range distinct(confirmed) {
		edge := func(at float32, size int) int { return int(min(max(at+0.5, 0), float32(size))) }
		box := image.Rect(edge(d.centre.X-d.w/2, w), edge(d.centre.Y-d.h/2, h), edge(d.centre.X+d.w/2, w), edge(d.centre.Y+d.h/2, h))
		if !box.Empty() {
			f.found = append(f.found, Face{box, d.landmarks, d.score})
		}
	}
	slices.SortStableFunc(f.found, func(a, b Face) int { return cmp.Compare(b.Box.Dx()*b.Box.Dy(), a.Box.Dx()*a.Box.Dy()) })
	return f.found, nil
}

// settledShift is the mean shift of landmarks, in pixels of the aligned square, that is not worth another look.
const settledShift = 3

// lookCloser detects a face again, upright, centred and at a size that suits the detector, in pixels
// from the full frame. It returns how far the landmarks moved. What is no face gets a score of zero.
func (f *faceState) lookCloser(frame *preprocess.Frame, d *detection) (moved float64, err error) {
	const faceCentre = 56 + 62i
	aligned := fromAligned(d.landmarks)
	toFrame := aligned.view(faceCentre, 1/closeUpZoom, closeUpSide, closeUpSide)
	picture := f.planes(3, closeUpSide, closeUpSide)
	frame.WarpTo(picture, toFrame.affine())
	seen, err := f.detect(f.closeUp, picture)
	sure := d.score >= sureScore
	if !sure {
		d.score = 0
	}
	for _, again := range seen {
		step := float32(toFrame.scale())
		again.move(func(p Point) Point { return pointAt(toFrame.apply(p.complex())) }, step, step)
		if again.overlap(d) > 0.3 && (!sure || again.score >= faceScore) {
			for i, p := range again.landmarks {
				moved += cmplx.Abs(p.complex()-d.landmarks[i].complex()) / 5
			}
			*d = again
			return moved / aligned.scale(), nil
		}
	}
	return 0, err
}
