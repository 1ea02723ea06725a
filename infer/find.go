package infer

import (
	"cmp"
	"image"
	"math"
	"slices"

	"facerec/internal/hint"
	"facerec/preprocess"
)

// Sizes in the detector's pixels.
const (
	// The detector notices faces up to largestFace, and most from smallestFace.
	smallestFace, largestFace = 40.0 / 3, 320
	// usualSide is the longer side of a video frame, and leastSide that of any picture that is as large.
	usualSide, leastSide = 256, 128
	// A large picture is searched in tiles, which see tileMargin beyond the part that they answer for.
	tileSide, tileMargin = 640, 48
	// Each further pass is this much smaller, and so finds the faces that a tile's edge may have cut.
	pyramidStep = 4
	// afarSide is the size of the looks that a frame gets when nothing is found in it.
	afarSide = 128
)

// A picture that seems to hold a distant crowd, or nobody, is searched again at closerScale times the scale.
const crowd, closerScale = 3, 1.8

// roomy is the distance from a face's centre to the picture's edge, in sizes of the face, that shows its outline.
const roomy = 0.6

// MaxFaces is the most faces that one picture may seem to hold.
const MaxFaces = 4096

// Find returns the faces in a frame that are at least minFace pixels wide, the largest first. The
// result is valid until the next Find or FindOnce.
//
// A minFace of 0 searches down to 40 pixels, or to a 60th of the side of a square of the frame's area
// if that is more, and keeps smaller faces that turn up.
func (s *Session) Find(frame *preprocess.Frame, minFace int) ([]Face, error) {
	if !s.model.HasDetector() {
		return s.faces.whole(frame), nil
	}
	f := s.finder()
	w, h := frame.Size()
	scale := scaleFor(frame, minFace, math.Sqrt(float64(w)*float64(h))/60)
	if err := f.search(frame, scale); err != nil {
		return nil, err
	}
	if !mayHideMore(f.candidates, scale) {
		if faces, err := f.confirm(frame, minFace); len(faces) > 0 || err != nil {
			return faces, err
		}
	}
	faces, err := f.find(frame, minFace, min(closerScale*scale, 2))
	if len(faces) == 0 && err == nil {
		return f.findFromAfar(frame, minFace)
	}
	return faces, err
}

// mayHideMore reports whether the candidates, the best first, are a crowd whose faces come near the
// smallest that the scale shows.
func mayHideMore(candidates []detection, scale float64) bool {
	return len(candidates) >= crowd && candidates[crowd-1].score >= likelyScore &&
		slices.ContainsFunc(candidates, func(d detection) bool { return d.score >= likelyScore && float64(d.w)*scale < 2*smallestFace })
}

// FindOnce is Find for video, with no second try on an empty frame. A minFace of 0 searches down to
// 40 pixels, or to a 20th of the longer side if that is more, so that frames of any size cost the same.
func (s *Session) FindOnce(frame *preprocess.Frame, minFace int) ([]Face, error) {
	if !s.model.HasDetector() {
		return s.faces.whole(frame), nil
	}
	w, h := frame.Size()
	return s.finder().find(frame, minFace, scaleFor(frame, minFace, float64(max(w, h))*smallestFace/usualSide))
}

// whole returns the one face that a model without a detector sees.
func (f *faceState) whole(frame *preprocess.Frame) []Face {
	f.found = append(f.found[:0], Face{Box: image.Rectangle{Max: image.Pt(frame.Size())}, Score: 1})
	return f.found
}

func (s *Session) finder() *faceState {
	f := &s.faces
	if f.scanner == nil {
		f.scanner, f.closeUp = s.model.faces.detector.NewRunner(), s.model.faces.detector.NewRunner()
	}
	return f
}

// scaleFor returns the scale at which the smallest face that is wanted just shows.
// Where only large faces are wanted, a few more pixels cost next to nothing, and show them better.
func scaleFor(frame *preprocess.Frame, minFace int, byDefault float64) float64 {
	w, h := frame.Size()
	wanted := max(40, byDefault)
	if minFace > 0 {
		wanted = float64(max(minFace, 8))
	}
	return max(smallestFace/wanted, min(1, leastSide/float64(max(w, h))))
}

func (f *faceState) find(frame *preprocess.Frame, minFace int, scale float64) ([]Face, error) {
	if err := f.search(frame, scale); err != nil {
		return nil, err
	}
	return f.confirm(frame, minFace)
}

// search sets the candidates to those at one scale, and at as many smaller ones as the frame's largest
// possible face needs.
func (f *faceState) search(frame *preprocess.Frame, scale float64) error {
	w, h := frame.Size()
	f.candidates = f.candidates[:0]
	for ; ; scale /= pyramidStep {
		if err := f.scan(frame, scale); err != nil {
			return err
		}
		if float64(min(w, h))*scale <= largestFace && float64(max(w, h))*scale <= tileSide {
			f.candidates = distinct(f.candidates)
			return nil
		}
	}
}

// findFromAfar looks at the whole frame, small and with room around it, which shows a face that the
// frame cuts off. It also turns the frame, for a photo that has lost its orientation.
func (f *faceState) findFromAfar(frame *preprocess.Frame, minFace int) ([]Face, error) {
	w, h := frame.Size()
	middle, step := complex(float64(w-1)/2, float64(h-1)/2), max(0.5, 1.25*float64(max(w, h))/afarSide)
	f.candidates = f.candidates[:0]
	for _, turn := range [4]complex128{1, 1i, -1i, -1} {
		seen, err := f.detectThrough(f.scanner, frame, similarity{turn, middle}.view(0, step, afarSide, afarSide), afarSide, false)
		if err != nil {
			return nil, err
		}
		f.candidates = distinct(append(f.candidates, seen...))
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
func tileAt(i, n, size int, scale float64) tile {
	edge := func(i int) float64 { return float64(size) * float64(i) / float64(n) }
	t := tile{0, size, -math.MaxFloat32, math.MaxFloat32}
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

// scan adds the candidates at one scale.
func (f *faceState) scan(frame *preprocess.Frame, scale float64) error {
	count := func(size int) int {
		return max(1, int(math.Ceil((float64(size)*scale-2*tileMargin)/(tileSide-2*tileMargin))))
	}
	w, h := frame.Size()
	columns, rows := count(w), count(h)
	for i := range rows * columns {
		across, down := tileAt(i%columns, columns, w, scale), tileAt(i/columns, rows, h, scale)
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
		d.hadRoom = min(d.centre.X, float32(w)-d.centre.X) >= roomy*d.w && min(d.centre.Y, float32(h)-d.centre.Y) >= roomy*d.h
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
	confirmed, upright := f.candidates[:0], false
	for _, d := range f.candidates {
		if d.w < 0.7*float32(minFace) {
			continue
		}
		// One face that stands upright shows that the picture does.
		d, turned, err := f.refine(frame, d, !upright)
		if err != nil {
			return nil, err
		}
		upright = upright || !turned && d.score >= uprightScore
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
