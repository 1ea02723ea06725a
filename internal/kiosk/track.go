package kiosk

import (
	"image"
	"slices"
	"time"

	"facerec/infer"
)

const (
	trackGap   = 1500 * time.Millisecond // how long a face that the detector lost still holds its place
	minOverlap = 0.3
	maxFaces   = 16 // followed in one frame, the largest first
)

// track is a box followed from frame to frame. Who stands in it is checked by embedding.
type track struct {
	box     image.Rectangle
	seen    time.Time
	behind  time.Time // when it was last seen with a larger face
	visitor *visitor
	looked  time.Time // when it was last embedded, or found too poor for that
	waiting time.Time // when it was first found too poor, with no visitor yet
	patch   patch     // its pixels at that look
}

type tracker struct {
	tracks  []*track
	visible []*track // one for each face of the latest frame, in its order
}

// follow gives each face the track that overlaps it most, or a new one.
func (t *tracker) follow(faces []infer.Face, now time.Time) {
	t.tracks = slices.DeleteFunc(t.tracks, func(old *track) bool { return now.Sub(old.seen) > trackGap })
	clear(t.visible)
	t.visible = t.visible[:0]
	for _, face := range faces[:min(len(faces), maxFaces)] {
		var best *track
		bestOverlap := minOverlap
		for _, old := range t.tracks {
			if o := overlap(old.box, face.Box); o >= bestOverlap && !slices.Contains(t.visible, old) {
				best, bestOverlap = old, o
			}
		}
		if best == nil {
			best = new(track)
			t.tracks = append(t.tracks, best)
		}
		best.box, best.seen = face.Box, now
		if len(t.visible) > 0 {
			best.behind = now
		}
		t.visible = append(t.visible, best)
	}
}

// nearest returns the track of the largest face, unless a nearer person has only just turned away.
func (t *tracker) nearest() *track {
	if len(t.visible) == 0 {
		return nil
	}
	front := t.visible[0]
	for _, lost := range t.tracks {
		if area(lost.box) <= area(front.box) || slices.Contains(t.visible, lost) {
			continue
		}
		seenTogether := !front.behind.Before(lost.seen)
		farBehind := area(lost.box) > 2*area(front.box) && !lost.box.Overlaps(front.box)
		if seenTogether || farBehind {
			return nil
		}
	}
	return front
}

func area(r image.Rectangle) float64 { return float64(r.Dx()) * float64(r.Dy()) }

// overlap is the intersection over the union.
func overlap(a, b image.Rectangle) float64 {
	shared := area(a.Intersect(b))
	return shared / (area(a) + area(b) - shared)
}
