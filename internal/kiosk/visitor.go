package kiosk

import (
	"math"
	"slices"
	"time"

	"facerec/infer"
	"facerec/internal/kernel"
)

const (
	window = 5 // the latest tries, which decide
	quorum = 3 // how many of them must agree
	// A face that matches, but not yet well enough, is denied only after this many tries in a visit.
	longestDoubt = 2 * window

	budget        = 30                     // tries between cooldowns
	tryInterval   = 250 * time.Millisecond // after a failed try, once the first window is full
	firstCooldown = 10 * time.Second       // and twice as long each time
	longCooldown  = 80 * time.Second

	visitGap    = 2 * time.Second  // a visit ends when its face has been away this long
	memory      = 30 * time.Second // spent tries outlast the visit or the cooldown by this long
	maxVisitors = 64
)

// vote is the outcome of one try.
type vote struct {
	Match
	live bool
}

// visitor is a person as told by their embeddings, wherever in the frame they stand.
// It outlives a failed visit, so that stepping out and back in buys no more tries.
type visitor struct {
	likeness []float32 // a running mean of unit length; nil until a frame is good enough to embed
	seen     time.Time
	tries    int
	nextTry  time.Time
	spoofed  bool
	edition  int64 // of the gallery on which the tries were spent
	visit
}

type visit struct {
	number  int64
	cast    int
	votes   []vote
	told    []Kind
	granted string // the name under which the door opened
	named   bool   // the latest look still matched that name
	score   float32
}

// mayTry reports whether a look at this time would count towards a grant.
func (v *visitor) mayTry(now time.Time) bool { return v.granted == "" && !now.Before(v.nextTry) }

// follow renews the budget of someone who spent it while waiting to be enrolled.
func (v *visitor) follow(match Match) {
	if v.tries == 0 || match.Name != "" && match.Edition != v.edition && !v.spoofed {
		v.tries, v.nextTry, v.edition = 0, time.Time{}, match.Edition
	}
}

// try spends a try, and returns the event that it brings about, if any.
func (v *visitor) try(now time.Time, latest vote) (Event, bool) {
	v.tries++
	v.cast++
	v.votes = append(v.votes[max(0, len(v.votes)-window+1):], latest)
	kind, score := v.verdict(latest)
	switch {
	case kind == Granted:
		v.granted, v.named = latest.Name, true
	case v.tries%budget == 0:
		v.nextTry, v.votes = now.Add(cooldown(v.tries/budget)), nil
	case len(v.votes) == window && (latest.Name == "" || !latest.live):
		v.nextTry = now.Add(tryInterval)
	}
	v.spoofed = v.spoofed || kind == Spoof
	return v.tell(kind, score)
}

func cooldown(round int) time.Duration { return min(firstCooldown<<min(round-1, 8), longCooldown) }

func (v *visitor) coolingDown(now time.Time) bool { return v.nextTry.Sub(now) > tryInterval }

// verdict judges the window. A grant always rests on the latest frame, so nobody inherits another's votes.
func (v *visitor) verdict(latest vote) (kind Kind, score float32) {
	var matches, agree, rivals, spoofs int
	var sum float32
	for _, past := range v.votes {
		if past.Name != "" {
			matches++
		}
		switch {
		case !past.live:
			spoofs++
		case past.Name == "":
		case past.Name == latest.Name:
			agree++
			sum += past.Score
		default:
			rivals++
		}
	}
	alive := spoofs <= 1
	if v.spoofed {
		alive = spoofs == 0 && len(v.votes) == window
	}
	promising := latest.live && latest.Name != "" && rivals == 0
	switch {
	case promising && agree >= quorum && alive:
		return Granted, sum / float32(agree)
	case !latest.live && spoofs >= quorum:
		return Spoof, latest.Score
	case promising, len(v.votes) < window, slices.Contains(v.told, Spoof):
	case matches < quorum, v.cast >= longestDoubt:
		return Denied, latest.Score
	}
	return "", 0
}

// refuse denies a visit that cannot be judged, unless it has had an event.
func (v *visit) refuse() (Event, bool) {
	if len(v.told) > 0 {
		return Event{}, false
	}
	return v.tell(Denied, 0)
}

// tell makes the event of a kind, unless the visit has had it.
func (v *visit) tell(kind Kind, score float32) (Event, bool) {
	if kind == "" || slices.Contains(v.told, kind) {
		return Event{}, false
	}
	v.told, v.score = append(v.told, kind), float32(math.Round(float64(score)*1e4)/1e4)
	return Event{Kind: kind, Label: v.label(), Score: v.score, Track: v.number}, true
}

// state is the visit's latest event, or "".
func (v *visit) state() Kind {
	if len(v.told) == 0 {
		return ""
	}
	return v.told[len(v.told)-1]
}

func (v *visit) label() string {
	switch {
	case v.named:
		return v.granted
	case v.state() == Spoof:
		return infer.Spoof
	}
	return infer.Unknown
}

// resemble moves the likeness towards an embedding, so that it follows a change of pose or light.
func (v *visitor) resemble(embedding []float32) {
	if v.likeness == nil {
		v.likeness = slices.Clone(embedding)
		return
	}
	const inertia = 3
	for i, value := range embedding {
		v.likeness[i] = inertia*v.likeness[i] + value
	}
	infer.Normalize(v.likeness)
}

// forgotten reports whether there is no longer a reason to hold the visitor's likeness.
func (v *visitor) forgotten(now time.Time) bool {
	if v.granted != "" || v.likeness == nil {
		return now.Sub(v.seen) > visitGap
	}
	return now.Sub(v.seen) > memory && now.Sub(v.nextTry) > memory
}

// visitors are the people at the door, and those who failed lately. They live in memory only.
type visitors struct {
	all    []*visitor
	visits int64
}

func (vs *visitors) expire(now time.Time) {
	vs.all = slices.DeleteFunc(vs.all, func(v *visitor) bool { return v.forgotten(now) })
}

// recall returns the visitor whom an embedding shows, or nil. Name is its match in the gallery, if any.
func (vs *visitors) recall(embedding []float32, name string, samePerson float32) *visitor {
	var best *visitor
	for _, v := range vs.all {
		if name != "" && v.granted != "" {
			if v.granted == name {
				return v
			}
			continue
		}
		if v.likeness == nil {
			continue
		}
		if similarity := kernel.Dot(v.likeness, embedding); similarity >= samePerson {
			best, samePerson = v, similarity
		}
	}
	return best
}

// add makes room by dropping whoever has spent least, so that a flood of faces cannot flush out a cooldown.
func (vs *visitors) add(now time.Time) *visitor {
	if len(vs.all) == maxVisitors {
		worth := func(v *visitor) int {
			if now.Sub(v.seen) <= visitGap {
				return v.tries + budget
			}
			return v.tries
		}
		least := slices.MinFunc(vs.all, func(a, b *visitor) int { return worth(a) - worth(b) })
		vs.all = slices.DeleteFunc(vs.all, func(v *visitor) bool { return v == least })
	}
	v := new(visitor)
	vs.all = append(vs.all, v)
	vs.see(v, now)
	return v
}

// see notes that a visitor is present, which starts a visit if they were not.
func (vs *visitors) see(v *visitor, now time.Time) {
	if v.number == 0 || now.Sub(v.seen) > visitGap {
		vs.visits++
		v.visit = visit{number: vs.visits}
	}
	v.seen = now
}
