package kiosk

import (
	"cmp"
	"image"
	"time"

	"facerec/infer"
	"facerec/preprocess"
)

// Recognizer is what the door needs of the networks and the gallery. One goroutine calls it.
type Recognizer interface {
	// Find returns the faces that are at least minWidth pixels wide, the largest first.
	Find(frame *preprocess.Frame, minWidth int) ([]infer.Face, error)
	// Embed returns a unit vector that is valid until the next call, or nil for a face too poor to judge.
	Embed(frame *preprocess.Frame, face infer.Face) ([]float32, error)
	// Live reports whether the face is not a photo.
	Live(frame *preprocess.Frame, face infer.Face) (bool, error)
	// Match searches the gallery as it is now, as strictly as if it had times as many people.
	Match(embedding []float32, times int) (Match, error)
	// SamePerson is the similarity from which two embeddings show one person.
	SamePerson() float32
}

// Match is the nearest person's score, and their name if that is high enough.
type Match struct {
	Name  string
	Score float32
	// Edition changes when the gallery does.
	Edition int64
}

const (
	emptySearch = time.Second            // between searches of a still scene without faces
	stillSearch = 250 * time.Millisecond // and of one with faces

	// A decided face is embedded again to see that it is still the same: soon if its pixels change.
	recheck        = time.Second
	changedRecheck = 125 * time.Millisecond

	patience = 2 * time.Second // with a face that is never good enough to judge, before it is denied
)

// judge turns frames into decisions. It has no clock of its own, so a file always gives the same events.
type judge struct {
	recognizer Recognizer
	minFace    int
	overdue    func() bool // the frame in hand has become too old to vote

	size     image.Point
	gate     motionGate
	searched time.Time
	tracker  tracker
	visitors visitors
	patch    patch
	eager    bool // a decision is under way, and wants the very next frame

	searches, embeddings int64
}

// DefaultMinFace suits someone within about 1.2 m of a camera with an ordinary lens.
func DefaultMinFace(size image.Point) int { return max(40, min(size.X, size.Y)/8) }

// step takes the next frame, and returns the event that it brings about, if any.
func (j *judge) step(frame *preprocess.Frame, now time.Time) (Event, bool, error) {
	if size := image.Pt(frame.Size()); size != j.size {
		j.size, j.tracker, j.searched = size, tracker{}, time.Time{}
	}
	interval := emptySearch
	if len(j.tracker.tracks) > 0 {
		interval = stillSearch
	}
	j.visitors.expire(now)
	if !j.gate.moved(frame) && !j.eager && now.Sub(j.searched) < interval {
		return Event{}, false, nil
	}
	j.gate.settle()
	j.searched, j.eager = now, false
	j.searches++
	faces, err := j.recognizer.Find(frame, cmp.Or(j.minFace, DefaultMinFace(j.size)))
	if err != nil {
		return Event{}, false, err
	}
	j.tracker.follow(faces, now)
	for _, t := range j.tracker.visible {
		if t.visitor != nil {
			j.visitors.see(t.visitor, now)
		}
	}
	front := j.tracker.nearest()
	if front == nil || !j.worthALook(front, frame, now) {
		return Event{}, false, nil
	}
	return j.look(front, frame, faces[0], now)
}

func (j *judge) worthALook(t *track, frame *preprocess.Frame, now time.Time) bool {
	j.patch.take(frame, t.box)
	since := now.Sub(t.looked)
	return t.visitor == nil || t.visitor.mayTry(now) || since >= recheck || since >= changedRecheck && j.patch.differs(&t.patch)
}

// look finds out who stands in a track, and lets the frame vote if they have a try to spend.
func (j *judge) look(t *track, frame *preprocess.Frame, face infer.Face, now time.Time) (Event, bool, error) {
	t.looked, t.patch = now, j.patch
	embedding, err := j.recognizer.Embed(frame, face)
	if err != nil {
		return Event{}, false, err
	}
	if embedding == nil {
		event, decided := j.waitForBetter(t, now)
		return event, decided, nil
	}
	j.embeddings++
	match, err := j.recognizer.Match(embedding, 1)
	if err != nil {
		return Event{}, false, err
	}
	v := j.identify(t, embedding, match.Name, now)
	if v.granted != "" {
		v.named = match.Name == v.granted
	}
	v.follow(match)
	if !v.mayTry(now) {
		if !v.coolingDown(now) {
			return Event{}, false, nil
		}
		event, decided := v.refuse()
		return event, decided, nil
	}
	// Each further quorum of tries is another chance for a stranger, as a larger gallery would be.
	if times := 1 + v.tries/quorum; times > 1 && match.Name != "" {
		if match, err = j.recognizer.Match(embedding, times); err != nil {
			return Event{}, false, err
		}
	}
	live, err := j.recognizer.Live(frame, face)
	if err != nil {
		return Event{}, false, err
	}
	if j.overdue() {
		return Event{}, false, errOverdue
	}
	event, decided := v.try(now, vote{match, live})
	j.eager = v.mayTry(now)
	return event, decided, nil
}

// identify gives the track to the visitor whom the embedding shows, who need not be the one that had it.
func (j *judge) identify(t *track, embedding []float32, name string, now time.Time) *visitor {
	v := j.visitors.recall(embedding, name, j.recognizer.SamePerson())
	switch {
	case v != nil:
	case t.visitor != nil && t.visitor.likeness == nil:
		v = t.visitor
	default:
		v = j.visitors.add(now)
	}
	j.visitors.see(v, now)
	v.resemble(embedding)
	t.visitor = v
	return v
}

// waitForBetter handles a frame too poor to judge, which costs no try.
func (j *judge) waitForBetter(t *track, now time.Time) (Event, bool) {
	if t.visitor != nil {
		t.visitor.named = false
		return Event{}, false
	}
	if t.waiting.IsZero() {
		t.waiting = now
	}
	if now.Sub(t.waiting) < patience {
		j.eager = true
		return Event{}, false
	}
	t.visitor = j.visitors.add(now)
	return t.visitor.refuse()
}

// sightings describes the faces of the latest search.
func (j *judge) sightings() []Sighting {
	all := make([]Sighting, len(j.tracker.visible))
	for i, t := range j.tracker.visible {
		all[i] = Sighting{Box: t.box, Label: infer.Unknown}
		if v := t.visitor; v != nil {
			all[i] = Sighting{Box: t.box, Label: v.label(), Score: v.score, State: v.state(), Track: v.number}
		}
	}
	return all
}
